// Comparing presets: the typical node's formulas are judged on every node, and only a few nodes are searched.
#pragma once

#include "catkit/validate/compare/comparison.hpp"

namespace catkit {

/// "verified: A + 2*B"
std::string outcome_text(const Fit& fit);

/// If most of the hosts that can judge do not bear out one of the group's formulas, those of them that are
/// among `candidates`.
std::vector<const Node*> dissenting_nodes(const NodeGroup& group, NodeList candidates);

/// The first of `candidates` on which the group's formulas have the fewest wild or unsteady rows.
const Node* steadiest_node(const NodeGroup& group, NodeList candidates);

/// Fills in `group.holds_on`, and adds to the differences, which must hold those of events already.
void compare_presets(NodeGroup& group, const LoadOptions& options);

}  // namespace catkit
