// Events that the kernels cannot tell apart, so that agreeing with them says nothing of each one's weight.
#pragma once

#include <string>
#include <vector>

#include "catkit/validate/observations/judgement.hpp"

namespace catkit {

/// The terms that matter on some core row, yet whose part the other terms could take over, within tolerance.
std::vector<std::string> confounded_terms(const Observations& observations, std::span<const Term> terms,
                                          const Judgement& judgement);

}  // namespace catkit
