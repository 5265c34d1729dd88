// The first pass of a sweep, which drops the events that count nothing on any kernel.
#pragma once

#include "catkit/harness/run/runner.hpp"
#include "catkit/harness/sources/counters/counted_group.hpp"

namespace catkit {

/// Gives the candidates that count, and adds the others to the recording's dropped events.
std::vector<RecordedEvent> screen_out_silent(std::span<const RecordedEvent> candidates,
                                             const KernelRunner& runner, const GroupLimits& limits,
                                             Recording& recording);

}  // namespace catkit
