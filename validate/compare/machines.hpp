// Comparing what nodes are and how fast they ran, apart from what their counters read.
#pragma once

#include "catkit/validate/compare/difference.hpp"

namespace catkit {

/// CPUs, topology, settings, which kernels ran, and for which presets.
void compare_machines(NodeList nodes, std::vector<Difference>& differences);

/// Caches and rates, as timing found them.
void compare_timings(NodeList nodes, std::vector<Difference>& differences);

}  // namespace catkit
