// The raw sweep on this machine's counters, with mixes of the suite's kernels as its probes.
#pragma once

#include <vector>

#include "catkit/components/perf/sysfs_pmu.hpp"
#include "catkit/harness/run/run.hpp"

namespace catkit {

/// The raw events worth measuring in full. What the search did not reach becomes a caveat of the recording.
std::vector<RecordedEvent> search_raw_codes(Run& run, const SysfsPmu& pmu);

}  // namespace catkit
