#include "catkit/harness/run/slope.hpp"

#include <algorithm>
#include <cmath>

namespace catkit {
namespace {

constexpr int least_repeats = 3;
constexpr int most_repeats = 9;
constexpr int attempts_per_run = 6;

double median(std::vector<double> values) {
  const auto middle = values.begin() + static_cast<long>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace

// A kernel that yields the CPU is descheduled in every run, so the last such run has to do.
bool run_with_retries(const CountedRun& run, std::uint64_t iterations, std::span<double> counts) {
  for (int attempt = 1; attempt <= 2 * attempts_per_run; ++attempt) {
    const auto outcome = run(iterations, counts);
    if (outcome == RunOutcome::clean || (outcome == RunOutcome::descheduled && attempt >= attempts_per_run))
      return true;
  }
  return false;
}

Reading slope_of(const Repeats& repeats, const Lengths& lengths, Stability needed) {
  std::array<double, 3> middles{};
  double scatter = 0;  // the largest median absolute deviation
  for (std::size_t length = 0; length < 3; ++length) {
    middles[length] = median(repeats[length]);
    auto deviations = repeats[length];
    for (auto& value : deviations) value = std::abs(value - middles[length]);
    scatter = std::max(scatter, median(deviations));
  }
  const double rise = middles[2] - middles[0];
  const double bend = std::abs(middles[0] + middles[2] - 2 * middles[1]);
  const double doubt = std::max(bend, 3 * scatter / std::sqrt(static_cast<double>(repeats[0].size())));
  // What is left to chance, as a misprediction is, scatters by the root of its count on a quiet machine too.
  // Larger counts than a run has mispredictions get no such allowance.
  const double chance = needed.discrete ? 3 * std::sqrt(std::min(middles[2], 40'000.0)) : 0;
  // More iterations cannot count less, so a fall beyond the noise is a disturbance too.
  const bool stable = doubt <= std::max(needed.share * rise + needed.counts, std::min(chance, rise / 10)) &&
                      rise >= -needed.counts;
  const double resolution = resolution_of(lengths);
  return {rise * resolution, doubt * resolution, stable ? Status::counted : Status::unstable};
}

Lengths run_lengths(double iteration_ns, double shortest_ns, std::uint64_t least_span) {
  const auto shortest = static_cast<std::uint64_t>(std::max(2.0, std::ceil(shortest_ns / iteration_ns)));
  // Even steps, so that a kernel which alternates between two paths takes each equally often.
  const auto step = 2 * std::max<std::uint64_t>({shortest / 5, (least_span + 3) / 4, 1});
  return {shortest, shortest + step, shortest + 2 * step};
}

std::vector<Reading> SlopeMeter::measure(const CountedRun& run, const Lengths& lengths, double good_enough) {
  const auto events = unsettled_.size();
  std::vector<Repeats> repeats(events);
  std::vector<double> counts(events);
  std::vector<Reading> readings(events);
  std::vector<bool> unstable(events);
  for (int repeat = 1; repeat <= most_repeats; ++repeat) {
    for (std::size_t turn = 0; turn < 3; ++turn) {
      // Each length takes each place in a round once in three, which cancels a steady drift.
      const auto length = (turn + repeat) % 3;
      if (!run_with_retries(run, lengths[length], counts)) return std::vector<Reading>(events);
      for (std::size_t event = 0; event < events; ++event) repeats[event][length].push_back(counts[event]);
    }
    if (repeat < least_repeats || repeat % 2 == 0) continue;
    bool again = false;
    for (std::size_t event = 0; event < events; ++event) {
      readings[event] = slope_of(repeats[event], lengths);
      const bool vague = readings[event].status == Status::unstable && readings[event].spread >= good_enough;
      unstable[event] = vague || (exact_only_ && unstable[event]);
      const bool hopeless = unsettled_[event] >= 2 + kernels_ / 16;
      again = again || (vague && !hopeless);
    }
    if (!again) break;
  }
  ++kernels_;
  for (std::size_t event = 0; event < events; ++event) unsettled_[event] += unstable[event] ? 1 : 0;
  return readings;
}

}  // namespace catkit
