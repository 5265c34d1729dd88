// Counts per iteration from runs of several lengths, on counters that may be noisy.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "catkit/harness/recording/recording.hpp"

namespace catkit {

/// The iterations of a kernel's runs: evenly spaced, shortest first.
using Lengths = std::array<std::uint64_t, 3>;

/// Lengths whose shortest takes `shortest_ns` or more, and whose longest has `least_span` more iterations.
Lengths run_lengths(double iteration_ns, double shortest_ns, std::uint64_t least_span = 0);

/// What one stray count in a run adds to a slope.
inline double resolution_of(const Lengths& lengths) {
  return 1.0 / static_cast<double>(lengths[2] - lengths[0]);
}

using Repeats = std::array<std::vector<double>, 3>;  ///< one event's counts at each length

/// A reading is stable if it is good to `share` of its value plus `counts` of a run.
struct Stability {
  double share = 0.01;
  double counts = 25;
  bool discrete = true;  ///< it counts events, which may also scatter as a Poisson variable does
};

/// The one rule for a count per iteration, and for whether it is stable.
Reading slope_of(const Repeats& repeats, const Lengths& lengths, Stability needed = {});

enum class RunOutcome {
  clean,
  descheduled,  ///< the counts are whole, but caches and predictors were disturbed
  not_counted,  ///< the group was off the PMU for some of the run
};

/// Makes one run and stores each event's count.
using CountedRun = std::function<RunOutcome(std::uint64_t iterations, std::span<double> counts)>;

/// Repeats a run that was disturbed. False if the group never stayed on the PMU.
bool run_with_retries(const CountedRun& run, std::uint64_t iterations, std::span<double> counts);

/// Measures one group of events, kernel after kernel.
class SlopeMeter {
 public:
  /// `exact_only`: no quantity has a loose tolerance, so an event with much noise is of no use.
  explicit SlopeMeter(std::size_t events, bool exact_only = false)
      : unsettled_(events), exact_only_(exact_only) {}

  /// Repeats are added while a reading is unstable, except for an event that they have seldom settled or,
  /// with `exact_only`, that often needs them. A spread within `good_enough` needs none.
  std::vector<Reading> measure(const CountedRun& run, const Lengths& lengths, double good_enough = 0);

 private:
  std::vector<int> unsettled_;  ///< per event, the kernels on which it stayed unstable
  bool exact_only_;
  int kernels_ = 0;
};

}  // namespace catkit
