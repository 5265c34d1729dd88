// The report: one HTML page that holds all it needs and asks the network for nothing.
#pragma once

#include <string>

#include "catkit/validate/compare/comparison.hpp"

namespace catkit {

/// `comparison` has at least one node.
std::string report_page(const Comparison& comparison);

}  // namespace catkit
