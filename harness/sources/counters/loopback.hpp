// Counting on a loopback interface that other programs share.
#pragma once

#include "catkit/harness/sources/counters/planner.hpp"

namespace catkit {

/// The readings of the groups, from `read`. Those of loopback's events are taken between two silences of
/// `run_ns` or more, and must repeat exactly. Throws Unavailable if that never happens.
std::vector<Reading> read_undisturbed(std::span<const EventGroup> groups, double run_ns,
                                      const std::function<std::vector<Reading>()>& read);

}  // namespace catkit
