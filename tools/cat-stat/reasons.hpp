// Why an event that opened has no number at the end.
#pragma once

#include <span>
#include <string>

#include "catkit/harness/engine/selection.hpp"

namespace catkit {

/// From the values of the native events that it needs. Empty if the status says all that is known.
std::string why_no_number(const Selection& selection, std::size_t event, std::span<const Value> natives);

}  // namespace catkit
