// Reading the likely cause of a wrong count from the pattern of its misses.
#pragma once

#include <string>
#include <vector>

#include "catkit/validate/observations/judgement.hpp"

namespace catkit {

/// `better` is a formula that misses fewer kernels, or empty. The result is empty if no pattern shows.
std::string likely_cause(const Observations& observations, const ObservedQuantity& quantity,
                         const Formula& formula, const Judgement& judgement, const std::vector<Term>& better);

}  // namespace catkit
