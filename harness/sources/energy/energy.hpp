// The source "energy": the joules that kernels take, from runs that are long beside RAPL's updates.
#pragma once

#include <vector>

#include "catkit/harness/run/plan.hpp"

namespace catkit {

/// The events that were named, or else the packages' energy and, where it is metered, the memory's.
/// Throws Unavailable, with the reason, where there is no RAPL, or it is denied or stands still.
std::vector<RecordedEvent> energy_meters(const RunPlan& plan);

/// What a meter read while this process slept.
struct IdlePower {
  double watts = 0;
  double doubt = 0;
};

/// Picojoules per count on one of the recording's events: with idle power, and above it where that shows.
std::vector<Characteristic> energy_costs(RateTable table, const Recording& recording, std::size_t event,
                                         IdlePower idle);

}  // namespace catkit
