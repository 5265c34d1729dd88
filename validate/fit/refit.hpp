// From a set of events to a formula: IRLS with Cauchy weights, and then weights rounded to fractions.
#pragma once

#include <optional>
#include <span>

#include "catkit/validate/fit/gram.hpp"

namespace catkit {

/// `scales` are from row_scales(). Terms that make no difference are dropped; nothing if that leaves none,
/// or more than `most_terms`.
std::optional<Candidate> refit(const Problem& problem, const Proposal& proposal,
                               std::span<const double> scales);

}  // namespace catkit
