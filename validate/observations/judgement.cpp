#include "catkit/validate/observations/judgement.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include "catkit/base/text.hpp"
#include "catkit/validate/observations/overhead.hpp"
#include "catkit/validate/observations/tuning.hpp"

namespace catkit {
namespace {

bool is_settled(const JudgedRow& row) {
  return row.outcome == Outcome::agrees || row.outcome == Outcome::misses;
}

/// A loose tolerance is about what a core may do, and makes its counters no noisier.
double counter_tolerance(const FitTarget& target) {
  return std::min(target.quantity->tolerance.relative, Tolerance().relative);
}

/// Per row, the sum of the terms' sizes, and what the recording says of their readings.
struct RowNoise {
  double gross = 0;
  double cancelled = 0;
  double spread = 0;
  Status status = Status::counted;
};

/// A table gives no spreads, so the counters' noise is estimated from the rows. Where large terms cancel on a
/// control, their noise does not, and its tolerance grows by that. Noise falls on both sides, so a bias,
/// which falls on one, gets only what exact events need.
void estimate_noise(double relative, std::span<JudgedRow> rows, std::span<RowNoise> noise) {
  double count = 0;
  double squares = 0;
  double controls = 0;
  double high = 0;
  double low = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double bound = relative * noise[i].gross;
    if (!(bound > rows[i].allowed / 2 && std::abs(rows[i].difference()) <= bound)) continue;
    const double off = rows[i].difference() / noise[i].gross;
    ++count;
    squares += off * off;
    if (rows[i].exercised()) continue;
    ++controls;
    (off > 0 ? high : low) += std::abs(off);
  }
  const double deviation = count > 0 ? std::sqrt(squares / count) : 0;
  const double scatter = tuning::sigmas * deviation;
  const double exact = tuning::finest_share * relative;
  const bool unbiased = std::abs(high - low) + deviation * std::sqrt(controls) < exact * controls;
  const double share =
      unbiased && high + low > 0
          ? std::clamp(2 * scatter * std::min(high, low) / std::max(high, low), exact, relative)
          : exact;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!rows[i].exercised()) rows[i].allowed += share * noise[i].cancelled;
    if (noise[i].gross > 0) noise[i].spread += scatter * noise[i].gross;
  }
}

/// Subtracts the cost of a run, and finds how far each row could be off.
void model_table(const FitTarget& target, std::span<const WeightedColumn> terms, Judgement& result,
                 std::span<RowNoise> noise) {
  const double relative = counter_tolerance(target);
  auto& rows = result.rows;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double cancelled = noise[i].gross - std::abs(rows[i].measured);
    noise[i].cancelled = cancelled > 0 ? cancelled : 0;
    rows[i].allowed += relative * noise[i].cancelled;  // such a row says little of the overhead
  }
  const auto overhead = estimate_overhead(target, terms, rows);
  result.overhead = overhead.counts;
  result.jitter = overhead.jitter;
  result.overhead_shown = overhead.shown;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    rows[i].measured -= overhead.counts;
    rows[i].allowed = target.rows[i].allowed + overhead.jitter;
    noise[i].spread = overhead.doubt;
  }
  estimate_noise(relative, rows, noise);
}

Outcome row_outcome(const JudgedRow& row, const RowNoise& noise) {
  if (std::isnan(row.measured)) return Outcome::missing;
  if (noise.status == Status::counted) return outcome_of(row.difference(), row.allowed, noise.spread);
  if (noise.status == Status::scaled) return Outcome::scaled;
  if (noise.spread == 0) return Outcome::unstable;  // by how much is not known
  const double doubt = tuning::sigmas * noise.spread;
  const auto outcome = outcome_of(row.difference(), row.allowed, doubt);
  const bool far_inside = std::abs(row.difference()) + noise.spread <= row.allowed;
  return outcome == Outcome::agrees && !far_inside ? Outcome::vague : outcome;
}

/// A usable repeat stands in for an unusable one. Repeats that disagree show an unstable counter, which could
/// also have spoilt a run that was not repeated.
void compare_repeats(const FitTarget& target, std::vector<JudgedRow>& rows) {
  if (std::ranges::none_of(rows, [](auto& row) { return row.share < 1 && row.outcome != Outcome::agrees; }))
    return;
  std::vector<bool> agrees(target.observations->kernels.size());
  auto settled = agrees;
  for (const auto& row : rows) {
    if (row.outcome == Outcome::agrees) agrees[target.kernel(row).original] = true;
    if (is_settled(row)) settled[target.kernel(row).original] = true;
  }
  double instability = 0;
  for (auto& row : rows) {
    const auto run = target.kernel(row).original;
    if (row.outcome == Outcome::misses && agrees[run]) {
      row.outcome = Outcome::unstable;
      instability = std::max(instability, std::abs(row.difference()) / row.allowed);
    } else if (!is_settled(row) && settled[run] && (row.outcome != Outcome::unstable || !target.imported())) {
      row.measured = not_known;
      row.outcome = Outcome::missing;
      row.share = 0;
    }
  }
  for (auto& row : rows) {
    if (row.outcome == Outcome::misses && row.share == 1)
      row.outcome = outcome_of(row.difference(), row.allowed, instability * row.allowed);
  }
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
  const double change = -firing[0]->difference() / event.values[firing[0]->row];
  const auto is_mended = [&](const JudgedRow* row) {
    return std::abs(row->difference() + change * event.values[row->row]) <= row->allowed;
  };
  // A term that is better left out counts work on which vendors disagree.
  if (std::abs((weight + change) * event.values[firing[0]->row]) <= firing[0]->allowed) return;
  if (!std::ranges::all_of(firing, is_mended)) return;
  for (auto* row : firing) row->core = true;
}

void tally(const FitTarget& target, Judgement& result) {
  double error = -1;
  for (const auto& row : result.rows) {
    if (!row.core || row.share == 0) continue;
    if (row.outcome == Outcome::agrees) {
      ++result.agreed;
      if (row.exercised()) ++result.exercised;
    } else {
      ++(row.outcome == Outcome::misses ? result.missed
         : row.outcome < Outcome::vague ? result.unsettled
                                        : result.skipped);
    }
    const double off = std::abs(row.difference());
    const double count = row.exercised() ? row.expected : off > row.allowed ? target.typical : 0;
    if (count > 0 && off > error * count) error = off / count;
  }
  if (error >= 0) result.error = error;
}

/// A formula that is no weighted sum, as if it were one event.
ObservedEvent evaluated(const Observations& observations, const Formula& formula) {
  ObservedEvent result;
  std::vector<const ObservedEvent*> events;
  for (const auto& name : formula.names()) events.push_back(find_event(observations, name));
  std::vector<double> values(events.size());
  for (std::size_t row = 0; row < observations.kernels.size(); ++row) {
    for (std::size_t i = 0; i < events.size(); ++i)
      values[i] = events[i] == nullptr ? not_known : events[i]->values[row];
    const double value = formula.evaluate(values);
    result.values.push_back(std::isfinite(value) ? value : not_known);
    auto& spread = result.spreads.emplace_back();
    auto& status = result.statuses.emplace_back(Status::counted);
    for (std::size_t i = 0; i < events.size() && std::isfinite(value); ++i) {
      values[i] += events[i]->spread(row);
      spread += std::abs(formula.evaluate(values) - value);
      values[i] = events[i]->values[row];
      if (status != Status::scaled && events[i]->status(row) != Status::counted)
        status = events[i]->status(row);
    }
  }
  find_range(result);
  return result;
}

/// Stray counts grow with a run. Stray misses are a share of its accesses. And a table's control may read as
/// much as an exact event may be off, on an average kernel that runs as long.
void allow_for_strays(FitTarget& target, double counts_per_length) {
  const auto& strays = target.quantity->strays;
  std::vector<const ObservedQuantity*> accesses;
  if (strays)
    accesses =
        transformed(strays->per, [&](auto& name) { return find_quantity(*target.observations, name); });
  std::erase(accesses, nullptr);
  const double rate = tuning::finest_share * counter_tolerance(target) * counts_per_length;
  for (auto& row : target.rows) {
    if (row.expected == 0) row.allowed = std::max(row.allowed, rate * target.kernel(row).length);
    if (!strays) continue;
    double made = row.expected;
    for (const auto* other : accesses) made = std::fmax(made, other->expected[row.row]);
    // A table's control that does not say how many accesses it makes is taken to be a run like the others.
    row.allowed =
        std::max(row.allowed, strays->rate * (made == 0 && target.imported() ? target.typical : made));
  }
}

}  // namespace

FitTarget make_target(const Observations& observations, const ObservedQuantity& quantity,
                      std::span<const std::size_t> rows) {
  constexpr double rounding = 1e-9;  // even an exact source's slopes come from a division
  FitTarget target{&observations, &quantity};
  target.rows.reserve(rows.size());
  std::vector<float> repeats(observations.kernels.size());
  std::vector<double> counts;
  double lengths = 0;
  for (const auto row : rows) {
    const auto& kernel = observations.kernels[row];
    const double expected = quantity.expected[row];
    if (std::isnan(expected)) continue;
    const double floor = noise_floor(observations, quantity, row);
    target.rows.push_back({.row = row,
                           .expected = expected,
                           .allowed = std::max(floor, rounding),
                           .core = edge_of(kernel.edges, quantity) == nullptr});
    ++repeats[kernel.original];
    if (expected <= floor) continue;
    counts.push_back(expected);
    lengths += kernel.length;
  }
  target.typical = median_of(counts);
  if (!quantity.absolute && may_be_pmu(observations.source))
    allow_for_strays(target, lengths > 0 ? std::reduce(counts.begin(), counts.end()) / lengths : 0);
  std::vector<bool> runs(repeats.size());
  auto kernels = runs;
  for (auto& row : target.rows) {
    if (row.core) runs[target.kernel(row).original] = kernels[target.kernel(row).distinct] = true;
    row.allowed += (quantity.tolerance.relative + rounding) * std::abs(row.expected);
    if (const auto& leeway = target.kernel(row).leeway; leeway.contains(quantity.name))
      row.allowed += leeway.at(quantity.name);
    row.share = 1 / repeats[target.kernel(row).original];
  }
  target.runs = std::ranges::count(runs, true);
  target.kernels = std::ranges::count(kernels, true);
  if (target.imported()) target.probes = overhead_probes(target);
  return target;
}

FitTarget make_target(const Observations& observations, const ObservedQuantity& quantity) {
  std::vector<std::size_t> rows(observations.kernels.size());
  std::iota(rows.begin(), rows.end(), 0);
  return make_target(observations, quantity, rows);
}

std::vector<WeightedColumn> columns_of(const Observations& observations, std::span<const Term> terms) {
  return transformed(terms, [&](const Term& term) {
    return WeightedColumn{find_event(observations, term.name), term.weight};
  });
}

Judgement judge(const FitTarget& target, std::span<const WeightedColumn> terms) {
  Judgement result{.rows = target.rows};
  auto& rows = result.rows;
  std::vector<RowNoise> noise(rows.size());
  for (const auto& [event, weight] : terms) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double part = weight * event->values[rows[i].row];
      rows[i].measured += part;
      noise[i].gross += std::abs(part);
      if (event->statuses.empty()) continue;
      noise[i].spread += std::abs(weight) * event->spreads[rows[i].row];
      const auto status = event->statuses[rows[i].row];
      if (noise[i].status != Status::scaled && status != Status::counted) noise[i].status = status;
    }
  }
  if (target.imported()) model_table(target, terms, result, noise);
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i].outcome = row_outcome(rows[i], noise[i]);
  compare_repeats(target, rows);
  for (const auto& [event, weight] : terms) expose_wrong_weight(*event, weight, rows);
  tally(target, result);
  return result;
}

Judgement judge(const Observations& observations, const ObservedQuantity& quantity, const Formula& formula) {
  const auto target = make_target(observations, quantity);
  const auto is_observed = [&](const std::string& name) { return find_event(observations, name) != nullptr; };
  if (const auto terms = formula.terms(); terms && std::ranges::all_of(formula.names(), is_observed))
    return judge(target, columns_of(observations, *terms));
  const auto column = evaluated(observations, formula);
  return judge(target, std::array{WeightedColumn{&column, 1}});
}

std::vector<std::string> kernels_where(const Observations& observations, const Judgement& judgement,
                                       std::initializer_list<Outcome> outcomes, bool core) {
  std::vector<std::string> names;
  std::set<std::string_view> seen;
  for (const auto& row : judgement.rows) {
    const auto& name = observations.kernels[row.row].name;
    if (row.core == core && row.share > 0 && std::ranges::count(outcomes, row.outcome) > 0 &&
        seen.insert(name).second)
      names.push_back(name);
  }
  return names;
}

bool is_usable(const ObservedEvent& event, std::size_t row, double allowed) {
  if (std::isnan(event.values[row])) return false;
  const double spread = event.spread(row);
  return event.status(row) == Status::counted ||
         (event.status(row) == Status::unstable && spread > 0 && 2 * spread <= allowed);
}

}  // namespace catkit
