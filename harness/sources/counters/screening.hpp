// The first pass of a sweep, which drops the events that count nothing on any kernel.
#pragma once

#include <span>
#include <vector>

#include "catkit/harness/run/run.hpp"

namespace catkit {

/// Gives the candidates that count, and adds the others to the recording's dropped events.
std::vector<RecordedEvent> screen_out_silent(Run& run, std::span<const RecordedEvent> candidates);

}  // namespace catkit
