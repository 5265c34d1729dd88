// The search of raw codes on this machine's counters, with mixes of the suite's kernels as its probes.
#pragma once

#include "catkit/components/perf/sysfs_pmu.hpp"
#include "catkit/harness/run/runner.hpp"
#include "catkit/harness/sources/counters/counted_group.hpp"

namespace catkit {

struct RawEvents {
  std::vector<RecordedEvent> events;  ///< those worth measuring in full
  std::vector<std::string> caveats;   ///< what the search did not reach
  bool finished = false;
};

RawEvents find_raw_events(const SysfsPmu& pmu, std::span<const Runnable> kernels, const GroupLimits& limits,
                          const RunOptions& options);

}  // namespace catkit
