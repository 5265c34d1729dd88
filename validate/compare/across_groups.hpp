// Comparing groups. Different PMUs may well differ, so only a node that strayed from its kind is odd.
#pragma once

#include "catkit/validate/compare/comparison.hpp"

namespace catkit {

/// `groups` have been fitted, and the largest come first.
std::vector<Difference> compare_groups(std::span<const NodeGroup> groups);

}  // namespace catkit
