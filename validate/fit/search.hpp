// The search for formulas: cheap ways first, thorough ones where those prove nothing.
#pragma once

#include <vector>

#include "catkit/validate/fit/problem.hpp"

namespace catkit {

/// The best formulas found, best first, each assessed on all of the problem's rows.
std::vector<Candidate> search_formulas(const Problem& problem);

/// Whether the longest formula can fit every core row, if its weights may be anything.
bool is_spanned(Problem problem);

/// Plain formulas that add to `start`, or alter it, so as to fit every row; best first.
std::vector<Candidate> extend_formula(const Problem& problem, const std::vector<WeightedEvent>& start);

}  // namespace catkit
