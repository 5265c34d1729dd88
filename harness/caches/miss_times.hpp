// Confirmation by time: a kernel cannot be faster than the misses that it declares allow.
#pragma once

#include "catkit/harness/caches/latency_scan.hpp"
#include "catkit/harness/kernel/kernel.hpp"
#include "catkit/harness/recording/recording.hpp"

namespace catkit {

/// The least that each kind of miss takes on one core, in nanoseconds. 0 where timing cannot tell.
struct MissTimes {
  std::array<double, 4> load{};  ///< a dependent load that has missed no level, L1, L2 and L3
  double walk = 0;               ///< what missing the whole TLB adds to it
  double misprediction = 0;
};

struct TimeVerdict {
  TimeCheck outcome = TimeCheck::cannot_tell;
  std::string reason;  ///< if it is too fast
};

/// Those of the caches and the TLB.
MissTimes miss_times_of(const LatencyScan& scan);

/// What a fair coin adds to the time of a loaded one, for each misprediction, on the core that calls this.
double time_misprediction(const std::string& assembler);

/// Whether check_time() would use the times of loads for this kernel, or that of a misprediction.
bool waits_for_loads(const Kernel& kernel, std::span<const Quantity> quantities);
bool mispredicts(const Kernel& kernel, std::span<const Quantity> quantities);

/// Nothing if the kernel declares no miss. `nanoseconds` and `hops` along its chain are per iteration.
std::optional<TimeVerdict> check_time(const Kernel& kernel, std::span<const Quantity> quantities,
                                      double nanoseconds, std::size_t hops, const MissTimes& times);

}  // namespace catkit
