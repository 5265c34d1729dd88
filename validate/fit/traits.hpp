// The ways in which kernels differ, by which an explanation says where an event counts.
#pragma once

#include <string_view>
#include <vector>

#include "catkit/validate/observations/observations.hpp"

namespace catkit {

/// One way in which kernels differ, such as their width: per row a value, or "" if it does not apply.
using Trait = std::vector<std::string_view>;

/// A recording names its kernels' parameters. In a CSV table, the parts of the names stand in for them.
/// The values point into `observations`.
std::vector<Trait> traits_of(const Observations& observations);

}  // namespace catkit
