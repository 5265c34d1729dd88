#include "catkit/validate/fit/judgement.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace catkit {
namespace {

/// Fills in the row's measured value and outcome. `values` is scratch space, one per event.
void judge_row(JudgedRow& row, const Formula& formula, std::span<const ObservedEvent* const> events,
               std::vector<double>& values) {
  row.measured = std::numeric_limits<double>::quiet_NaN();
  auto doubt = Outcome::agrees;
  for (std::size_t i = 0; i < events.size(); ++i) {
    if (events[i] == nullptr || std::isnan(events[i]->values[row.row])) return;
    values[i] = events[i]->values[row.row];
    if (events[i]->status(row.row) == Status::scaled) doubt = Outcome::scaled;
    if (events[i]->status(row.row) == Status::unstable) doubt = Outcome::unstable;
  }
  const double measured = formula.evaluate(values);
  if (!std::isfinite(measured)) return;
  row.measured = measured;
  row.outcome = doubt;
  double excess = std::abs(measured - row.expected) - row.allowed;
  if (doubt != Outcome::agrees || excess <= 0) return;
  for (std::size_t i = 0; i < events.size(); ++i) {
    const double value = values[i];
    values[i] += events[i]->spread(row.row);
    excess -= std::abs(formula.evaluate(values) - measured);
    values[i] = value;
  }
  row.outcome = excess <= 0 ? Outcome::unstable : Outcome::misses;
}

bool is_settled(const JudgedRow& row) {
  return row.outcome == Outcome::agrees || row.outcome == Outcome::misses;
}

}  // namespace

double noise_floor(const Observations& observations, const ObservedQuantity& quantity, std::size_t row) {
  return quantity.absolute.value_or(quantity.tolerance.floor * observations.kernels[row].resolution);
}

double allowance(const Observations& observations, const ObservedQuantity& quantity, std::size_t row) {
  constexpr double rounding = 1e-9;  // even an exact source's slopes come from a division
  return (quantity.tolerance.relative + rounding) * std::abs(quantity.expected[row]) +
         std::max(noise_floor(observations, quantity, row), rounding);
}

const std::string* edge_of(const ObservedKernel& kernel, const Quantity& quantity) {
  const auto tag = std::ranges::find_first_of(kernel.edges, quantity.edges);
  return tag == kernel.edges.end() ? nullptr : &*tag;
}

Judgement judge(const Observations& observations, const ObservedQuantity& quantity, const Formula& formula) {
  Judgement result;
  std::vector<const ObservedEvent*> events;
  for (const auto& name : formula.names()) {
    events.push_back(find_event(observations, name));
    if (events.back() == nullptr) result.absent.push_back(name);
  }
  const auto& kernels = observations.kernels;
  std::vector<double> values(events.size());
  std::vector<bool> settled(kernels.size());
  result.rows.reserve(kernels.size());
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    if (std::isnan(quantity.expected[i])) continue;
    JudgedRow row{.row = i,
                  .expected = quantity.expected[i],
                  .allowed = allowance(observations, quantity, i),
                  .core = edge_of(kernels[i], quantity) == nullptr};
    judge_row(row, formula, events, values);
    if (is_settled(row)) settled[kernels[i].original] = true;
    result.rows.push_back(row);
  }
  std::erase_if(result.rows,
                [&](const auto& row) { return !is_settled(row) && settled[kernels[row.row].original]; });

  for (const auto& row : result.rows) {
    if (!row.core) continue;
    ++(row.outcome == Outcome::agrees ? result.agreed : is_settled(row) ? result.missed : result.unsettled);
    if (!is_settled(row) || !row.exercised()) continue;
    if (row.outcome == Outcome::agrees) ++result.exercised;
    result.error = std::max(result.error.value_or(0), std::abs(row.measured - row.expected) / row.expected);
  }
  return result;
}

}  // namespace catkit
