// Reads live counters around every kernel, group after group.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "catkit/harness/run/run.hpp"

namespace catkit {

struct Candidates {
  std::vector<RecordedEvent> named;     ///< always recorded
  std::vector<RecordedEvent> screened;  ///< recorded if they count on any kernel
};

/// One reading: indices into the recording's kernels and events.
using Cell = std::pair<std::size_t, std::size_t>;

/// Measures each twice more, and keeps the median of the steady readings.
void measure_again(Run& run, const std::set<Cell>& cells);

/// Adds the candidates to the recording, with their readings on every kernel. A reading that is unstable,
/// though its event seldom is, is measured again.
void sweep(Run& run, const Candidates& candidates);

/// Measures the kernels that `earlier`, an interrupted run of the same kernels, did not reach.
void resume_sweep(Run& run, const Recording& earlier);

/// Each group of events counted on the held-out kernels, or on all if none is held out.
/// Nothing for one that does not fit on the PMU. A kernel's memory is built once for all of them.
std::vector<std::optional<Recording>> count_together(Run& run,
                                                     std::span<const std::vector<std::string>> groups);

}  // namespace catkit
