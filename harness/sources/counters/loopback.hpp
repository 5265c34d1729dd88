// Keeps other programs' traffic out of what kernels count on loopback.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "catkit/harness/run/run.hpp"
#include "catkit/harness/sources/counters/planner.hpp"

namespace catkit {

/// If a kernel uses loopback, finds out whether a child can have a network of its own, and records that.
void choose_network(Run& run);

/// Moves this process, once, to a network namespace that has only loopback. Throws Unavailable.
void enter_private_network();

/// The readings of the groups, from `read`. Where loopback is counted and shared, they are taken between two
/// silences of `run_ns` or more, and must repeat exactly. Throws Unavailable if that never happens.
std::vector<Reading> read_undisturbed(const Run& run, std::span<const EventGroup> groups, double run_ns,
                                      const std::function<std::vector<Reading>()>& read);

}  // namespace catkit
