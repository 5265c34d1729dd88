#include "catkit/validate/observations/overhead.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "catkit/validate/observations/tuning.hpp"

namespace catkit {
namespace {

/// A formula's excess over the true count: a constant, and a bias in proportion to the count.
struct Excess {
  double constant = 0;
  double bias = 0;

  /// In tolerances.
  [[nodiscard]] double residual(const JudgedRow& row) const {
    return (row.difference() - constant - bias * row.expected) / row.allowed;
  }
  /// The bits that it takes to write the residual.
  [[nodiscard]] double bits(const JudgedRow& row) const {
    return std::log2(std::abs(residual(row)) + tuning::finest_share * tuning::finest_share);
  }
};

struct Range {
  double least = 0;
  double most = 0;

  void widen(double by) { (by < 0 ? least : most) += by; }
};

/// Of values with their weights; 0 if there are none.
double weighted_median(std::vector<std::pair<double, double>> values) {
  std::ranges::sort(values);
  double rest = 0;
  for (const auto& value : values) rest += value.second / 2;
  for (const auto& [value, weight] : values) {
    if ((rest -= weight) <= 0) return value;
  }
  return 0;
}

/// Least absolute deviations, for one part of the line while the other is held.
double best_constant(std::span<const JudgedRow> rows, double bias) {
  std::vector<std::pair<double, double>> values;
  values.reserve(rows.size());
  for (const auto& row : rows) values.emplace_back(row.difference() - bias * row.expected, 1 / row.allowed);
  return weighted_median(std::move(values));
}

double best_bias(std::span<const JudgedRow> rows, double constant) {
  std::vector<std::pair<double, double>> values;
  for (const auto& row : rows) {
    if (row.exercised())
      values.emplace_back((row.difference() - constant) / row.expected, row.expected / row.allowed);
  }
  return weighted_median(std::move(values));
}

/// The bits that one account of the rows saves over another, and the row that saves most.
std::pair<double, const JudgedRow*> saving(std::span<const JudgedRow> rows, Excess with, Excess without) {
  const auto saved = [&](const JudgedRow& row) { return without.bits(row) - with.bits(row); };
  double bits = 0;
  for (const auto& row : rows) bits += saved(row);
  return {bits, &*std::ranges::max_element(rows, {}, saved)};
}

/// The overhead of the terms, whatever their signs. A control bounds each event's.
double gross_overhead(std::span<const WeightedColumn> terms, std::span<const JudgedRow> rows) {
  double gross = 0;
  for (const auto& [event, weight] : terms) {
    double least = not_known;
    for (const auto& row : rows) {
      if (row.expected == 0) least = std::fmin(least, event->values[row.row]);
    }
    gross += std::fmax(0, std::abs(weight) * std::min(least, 2 * event->lowest));
  }
  return gross;
}

/// An overhead that is `tiny` beside a typical count may vary as such costs do, unless three controls show
/// that it does not. Of a larger one, the rows that it dominates must show how much it varies.
double jitter_of(std::span<const JudgedRow> rows, double counts, double gross, double tiny) {
  std::vector<std::pair<double, double>> deviations;
  int controls = 0;
  double widest = 0;
  for (const auto& row : rows) {
    const double off = std::abs(row.difference() - counts);
    if (row.allowed < gross) deviations.emplace_back(off, 1);
    if (row.expected != 0) continue;
    ++controls;
    widest = std::max(widest, off);
  }
  double least = tuning::overhead_jitter * std::min(gross, tiny);
  if (controls >= 3) least = std::min(least, 2 * tuning::sigmas * widest);
  const double scatter = 2 * tuning::sigmas * weighted_median(std::move(deviations));
  return std::clamp(scatter, least, 2 * tuning::overhead_jitter * gross);
}

/// If all runs have as many iterations, the loop's own work is a constant too. Their counts are then small
/// multiples of that number.
bool could_be_loop(const FitTarget& target, double size) {
  std::int64_t iterations = 0;
  for (const auto& row : target.rows)
    iterations = std::gcd(iterations, std::llround(std::min(row.expected, 1e18)));
  const auto step = static_cast<double>(iterations);
  return size >= (1 - tuning::scales_alike) * step && target.typical <= tuning::gross_factor / 2 * step;
}

/// Whether the kernels that exercise the quantity were run at two sizes or more, on average. Without a common
/// name, only a wide gap tells two sizes from two kernels that do more or less in each iteration.
bool has_two_sizes(const FitTarget& target) {
  std::map<std::size_t, const JudgedRow*> firsts;
  std::size_t others = 0;
  for (const auto& row : target.rows) {
    if (!row.exercised()) continue;
    const auto& first = *firsts.try_emplace(target.kernel(row).distinct, &row).first->second;
    const double ratio = std::max(row.expected / first.expected, first.expected / row.expected);
    if (ratio > (target.kernel(row).family == target.kernel(first).family ? 1 : tuning::gross_factor))
      ++others;
  }
  return others >= firsts.size();
}

}  // namespace

std::vector<std::size_t> overhead_probes(const FitTarget& target) {
  constexpr std::size_t most = 24;  // of controls, and of others
  std::vector<std::size_t> probes;
  for (const bool exercised : {false, true}) {
    std::vector<std::size_t> runs;
    for (std::size_t i = 0; i < target.rows.size(); ++i) {
      const auto& row = target.rows[i];
      if (row.exercised() == exercised && target.kernel(row).original == row.row) runs.push_back(i);
    }
    const auto smallest = exercised ? std::min(most / 2, runs.size()) : 0;
    std::ranges::partial_sort(runs, runs.begin() + static_cast<std::ptrdiff_t>(smallest), {},
                              [&](std::size_t i) { return target.rows[i].allowed; });
    for (std::size_t i = 0; i < runs.size(); i += i < smallest ? 1 : runs.size() / (most - smallest) + 1)
      probes.push_back(runs[i]);
  }
  return probes;
}

Overhead estimate_overhead(const FitTarget& target, std::span<const WeightedColumn> terms,
                           std::span<const JudgedRow> rows) {
  // No run costs an event much more than its lowest reading.
  Range possible{-2 * target.own_overhead, 0};
  Range usual{std::max(possible.least, -tuning::usual_overhead), 0};
  for (const auto& [event, weight] : terms) {
    const double limit = 2 * std::max(0.0, event->lowest);
    possible.widen(weight * limit);
    usual.widen(event->lowest < tuning::usual_overhead
                    ? weight * limit
                    : std::clamp(weight, -1.0, 1.0) * tuning::usual_overhead);
  }
  std::vector<JudgedRow> probes;
  for (const auto i : target.probes) {
    if (possible.least < possible.most && !std::isnan(rows[i].measured)) probes.push_back(rows[i]);
  }
  if (probes.empty()) return {};

  const double relative = target.quantity->tolerance.relative;
  const double slope = std::clamp(best_bias(probes, best_constant(probes, 0)), -relative, relative);
  const double counts = std::clamp(best_constant(probes, slope), possible.least, possible.most);
  const double size = std::abs(counts);
  const auto& strays = target.quantity->strays;
  const double floor = std::max(noise_floor(*target.observations, *target.quantity, 0),
                                strays ? strays->rate * target.typical : 0);
  const double idle = gross_overhead(terms, probes);
  const bool needed = std::ranges::any_of(rows, [&](const JudgedRow& row) {
    return std::abs(row.difference()) > row.allowed &&
           std::abs(row.difference()) <= row.allowed + 2 * std::max(size, idle);
  });
  if (!needed && size <= floor) return {};

  const double tiny = relative * target.typical;
  const double gross = std::max(size, std::min(idle, tiny));
  Overhead overhead{counts, true, jitter_of(probes, counts, gross, tiny), tuning::overhead_jitter * gross};
  const auto fits = [&](const JudgedRow& row) {
    return !(std::abs(row.difference() - counts) > row.allowed + overhead.jitter);
  };
  if (static_cast<double>(std::ranges::count_if(probes, fits)) <
      (1 - tuning::spare_share) * static_cast<double>(probes.size()))
    return {};

  // The rival account is a bias alone. A free constant always fits one row, so that row is no evidence,
  // unless it is a control that reads little.
  const Excess biased{0, best_bias(probes, 0)};
  const Excess line{counts, best_bias(probes, counts)};
  auto [bits, best] = saving(probes, line, biased);
  if (best->exercised() || size > tiny) bits -= biased.bits(*best) - line.bits(*best);
  if (bits > (needed ? tuning::mixed_term_bits : 2 * tuning::kernel_bits)) {
    overhead.shown = !needed || has_two_sizes(target) ||
                     (counts >= usual.least && counts <= usual.most && !could_be_loop(target, size));
    return overhead;
  }
  const auto fits_without = [&](const JudgedRow& row) {
    return !(std::abs(row.difference()) > row.allowed + overhead.jitter);
  };
  const bool cancels = 2 * size < gross;
  // A small overhead is likely enough to win a tie with a bias. A large one needs the bias to miss a row.
  const bool likely = size <= tuning::overhead_jitter * target.typical
                          ? saving(probes, {counts}, biased).first > -tuning::kernel_bits
                          : std::ranges::any_of(probes, [&](const JudgedRow& row) {
                              return std::abs(biased.residual(row)) > 1;
                            });
  if (needed && likely && !(cancels && std::ranges::all_of(rows, fits_without)) &&
      std::ranges::all_of(rows, fits)) {
    overhead.shown = false;
    return overhead;
  }
  overhead.counts = 0;
  return cancels ? overhead : Overhead{};
}

}  // namespace catkit
