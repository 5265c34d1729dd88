// The ways in which kernels differ, by which an explanation says where an event counts.
#pragma once

#include <string_view>
#include <vector>

#include "catkit/validate/observations/observations.hpp"

namespace catkit {

/// One way in which kernels differ, such as their width.
struct Trait {
  std::vector<std::string_view> names;  ///< of its values. The first is "", for a kernel that has none.
  std::vector<std::size_t> values;      ///< per row, into `names`
};

/// A recording names its kernels' parameters. In a CSV table, the parts of the names stand in for them.
/// The names point into `observations`.
std::vector<Trait> traits_of(const Observations& observations);

}  // namespace catkit
