#include "catkit/validate/observations/judgement.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace catkit {
namespace {

/// Fills in the row's measured value and outcome. `values` is scratch space, one per event.
void judge_row(JudgedRow& row, const Formula& formula, std::span<const ObservedEvent* const> events,
               std::vector<double>& values) {
  row.measured = not_known;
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
  if (doubt != Outcome::agrees) return;
  const double difference = measured - row.expected;
  if (outcome_of(difference, row.allowed) == Outcome::agrees) return;
  double spread = 0;
  for (std::size_t i = 0; i < events.size(); ++i) {
    const double value = values[i];
    values[i] += events[i]->spread(row.row);
    spread += std::abs(formula.evaluate(values) - measured);
    values[i] = value;
  }
  row.outcome = outcome_of(difference, row.allowed, spread);
}

bool is_settled(const JudgedRow& row) {
  return row.outcome == Outcome::agrees || row.outcome == Outcome::misses;
}

/// If a term fires only on edges, and another weight fits them all, those rows count as core. Vendors
/// disagree on what counts there, but not on the weight of an event.
void expose_wrong_weight(const ObservedEvent& event, double weight, std::vector<JudgedRow>& rows) {
  std::vector<JudgedRow*> firing;
  for (auto& row : rows) {
    if (!(std::abs(weight * event.values[row.row]) > row.allowed)) continue;
    if (row.core || row.outcome != Outcome::misses) return;
    firing.push_back(&row);
  }
  if (firing.empty()) return;
  const double change = (firing[0]->expected - firing[0]->measured) / event.values[firing[0]->row];
  const auto is_mended = [&](const JudgedRow* row) {
    return std::abs(row->measured + change * event.values[row->row] - row->expected) <= row->allowed;
  };
  // A term that is better left out counts work on which vendors disagree.
  if (std::abs((weight + change) * event.values[firing[0]->row]) <= firing[0]->allowed) return;
  if (!std::ranges::all_of(firing, is_mended)) return;
  for (auto* row : firing) row->core = true;
}

/// A recording's runs are sized for the floor, and its slopes leave out the cost of measuring. A table's are
/// not.
bool has_assumed_floor(const Observations& observations, const ObservedQuantity& quantity) {
  return observations.source == Origin::imported && !quantity.absolute;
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
                  .core = edge_of(kernels[i].edges, quantity) == nullptr};
    judge_row(row, formula, events, values);
    if (is_settled(row)) settled[kernels[i].original] = true;
    result.rows.push_back(row);
  }
  std::erase_if(result.rows,
                [&](const auto& row) { return !is_settled(row) && settled[kernels[row.row].original]; });
  for (const auto& term : formula.terms().value_or(std::vector<Term>{})) {
    if (const auto* event = find_event(observations, term.name))
      expose_wrong_weight(*event, term.weight, result.rows);
  }

  for (const auto& row : result.rows) {
    if (!row.core) continue;
    ++(row.outcome == Outcome::agrees ? result.agreed : is_settled(row) ? result.missed : result.unsettled);
    if (!is_settled(row) || !row.exercised()) continue;
    if (row.outcome == Outcome::agrees) ++result.exercised;
    result.error = std::max(result.error.value_or(0), std::abs(row.measured - row.expected) / row.expected);
  }
  return result;
}

std::vector<std::string> kernels_where(const Observations& observations, const Judgement& judgement,
                                       std::initializer_list<Outcome> outcomes, bool core) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const auto& row : judgement.rows) {
    const auto& name = observations.kernels[row.row].name;
    if (row.core == core && std::ranges::count(outcomes, row.outcome) > 0 && seen.insert(name).second)
      names.push_back(name);
  }
  return names;
}

Recounted recounted(const Observations& observations, const ObservedQuantity& quantity,
                    std::span<const Term> terms) {
  Recounted result;
  for (const auto& recount : observations.recounts) {
    if (recount.quantity != quantity.name || !std::ranges::is_permutation(recount.terms, terms)) continue;
    result.together = recount.together && result.together.value_or(true);
    result.missed |= (recount.together || recount.error) && !recount.agrees;
  }
  return result;
}

std::vector<std::string> never_fired(const Observations& observations, const ObservedQuantity& quantity,
                                     const Formula& formula) {
  std::vector<std::string> names;
  for (const auto& event : observations.events) {
    bool fired = std::ranges::count(formula.names(), event.name) > 0;
    for (std::size_t row = 0; row < event.values.size() && !fired; ++row) {
      fired = !std::isnan(quantity.expected[row]) &&
              std::abs(event.values[row]) > noise_floor(observations, quantity, row);
    }
    if (!fired) names.push_back(event.name);
  }
  return names;
}

std::vector<std::string> untested_term_caveats(const Observations& observations, const Formula& formula,
                                               const Judgement& judgement) {
  std::vector<std::string> caveats;
  for (const auto& name : formula.names()) {
    const auto& values = find_event(observations, name)->values;
    if (std::ranges::all_of(judgement.rows, [&](const JudgedRow& row) { return values[row.row] == 0; }))
      caveats.push_back(name + " never fired, so its weight is untested");
  }
  return caveats;
}

bool only_keeps_time(const RecordedEvent& event, const Quantity& quantity) {
  const auto is_clock = [](std::string_view generic) {
    return generic == "cpu-clock" || generic == "task-clock" || generic == "ref-cycles" ||
           generic == "bus-cycles";
  };
  return is_clock(event.generic) && !is_clock(quantity.generic);
}

std::string too_few_kernels(const Observations& observations, const Formula& formula,
                            const Judgement& judgement) {
  std::set<std::size_t> distinct;
  for (const auto& row : judgement.rows) {
    if (row.core) distinct.insert(observations.kernels[row.row].original);
  }
  if (distinct.size() <= formula.names().size())
    return "it has as many terms as there are distinct kernels, which proves nothing";
  // A control on which every term is silent says nothing of the weights.
  distinct.clear();
  std::size_t firing = 0;
  for (const auto& name : formula.names()) {
    const auto& values = find_event(observations, name)->values;
    bool fires = false;
    for (const auto& row : judgement.rows) {
      if (!row.core || values[row.row] <= row.allowed) continue;
      fires = true;
      distinct.insert(observations.kernels[row.row].original);
    }
    if (fires) ++firing;
  }
  return distinct.size() < firing ? "its events fire on too few distinct kernels to tell their weights apart"
                                  : "";
}

std::string low_signal(const Observations& observations, const ObservedQuantity& quantity,
                       const Judgement& judgement) {
  if (!has_assumed_floor(observations, quantity)) return "";
  // Both are in noise floors.
  double signal = 0;
  double leaning = 0;
  for (const auto& row : judgement.rows) {
    if (!row.core || row.outcome != Outcome::agrees) continue;
    const double floor = noise_floor(observations, quantity, row.row);
    if (floor <= 0) return "";
    signal = std::max(signal, row.expected / floor);
    leaning = std::max(leaning, 1 - (row.allowed - std::abs(row.measured - row.expected)) / floor);
  }
  if (20 * leaning <= signal) return "";
  return fmt::format(
      "it agrees only within the noise floor, and no count is over {:.0f} times that; "
      "measure longer runs",
      std::ceil(signal));
}

std::optional<double> possible_overhead(const Observations& observations, const ObservedQuantity& quantity) {
  if (!has_assumed_floor(observations, quantity)) return std::nullopt;
  std::optional<double> least;
  for (const double expected : quantity.expected) {
    if (expected > 0) least = std::min(least.value_or(expected), expected);
  }
  const double overhead = std::floor(least.value_or(0) * std::min(quantity.tolerance.relative, 0.01));
  return overhead > quantity.tolerance.floor ? std::optional(overhead) : std::nullopt;
}

bool misses_by_overhead(const Judgement& judgement, double overhead) {
  int controls = 0;
  int touched = 0;
  for (const auto& row : judgement.rows) {
    const bool missed = row.outcome == Outcome::misses;
    if (missed && std::abs(row.measured - row.expected) > overhead + row.allowed) return false;
    if (row.expected == 0) ++controls;
    if (row.expected == 0 && missed) ++touched;
  }
  return 4 * touched > 3 * controls;
}

std::string overhead_advice(double overhead) {
  return fmt::format(
      "it fits if up to {0:.0f} counts of each run are the cost of measuring; if so, give --abs-tol {0:.0f}",
      overhead);
}

}  // namespace catkit
