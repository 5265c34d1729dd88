// The steps of a comparison besides those that judge readings and presets.
#pragma once

#include "catkit/validate/compare/comparison.hpp"

namespace catkit {

/// Tables hold counts of whole runs, so the same kernel has other counts where it ran a little longer. This
/// gives one identity to rows that have one name and did the same work at nearly the same length, and scales
/// their readings to the first such row's length. Uses up NodeKernel::work.
void match_run_lengths(std::span<Node* const> tables);

/// CPUs, topology, settings, which kernels ran, and for which presets.
void compare_machines(NodeList nodes, std::vector<Difference>& differences);

/// Caches and rates, as timing found them.
void compare_timings(NodeList nodes, std::vector<Difference>& differences);

/// `nodes` are one group. A node that is alone in it is not listed.
std::vector<UncomparedNode> uncompared_nodes(NodeList nodes);

/// Different PMUs may well differ, so only a node that strayed from its kind is odd. `groups` have been
/// fitted, and the largest come first.
std::vector<Difference> compare_groups(std::span<const NodeGroup> groups);

}  // namespace catkit
