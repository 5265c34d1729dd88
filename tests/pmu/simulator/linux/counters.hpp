// Which counter each event gets, by the rules of x86_schedule_events in Linux's arch/x86/events/core.c.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "catkit/tests/pmu/simulator/model/model.hpp"

namespace catkit::simulator {

/// A counter for each event, or nothing if they do not fit together.
std::optional<std::vector<int>> assign_counters(const Core& core, std::span<const Encoding> events);

/// Whether the event also takes the counter after its own.
bool takes_pair(const Core& core, Encoding event);

}  // namespace catkit::simulator
