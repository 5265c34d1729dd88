// Choosing a quantity's formula: which of those that the search finds does best on all the kernels.
#pragma once

#include <vector>

#include "catkit/validate/fit/problem.hpp"

namespace catkit {

struct Choice {
  std::vector<Candidate> ranked;  ///< the chosen formula first; empty if the search found none
  /// As short as a proven choice, and held back by just a few readings.
  std::vector<Candidate> near_misses;
};

/// Searches the core kernels that are not held out, and assesses what it finds on all of the problem's rows.
Choice choose_formula(const Problem& problem);

}  // namespace catkit
