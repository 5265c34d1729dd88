// Choosing a quantity's formula: which events are candidates, and which of the formulas found does best on
// the kernels that the search did not see.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catkit/validate/fit/problem.hpp"
#include "catkit/validate/observations/judgement.hpp"

namespace catkit {

/// Every event, by what it did on the rows that have an expectation.
struct Screening {
  std::vector<const ObservedEvent*> candidates;
  std::vector<std::string> silent;
  std::vector<std::string> unusable;  ///< with no readings, or too few that are steady
  std::size_t clocks = 0;
};

struct JudgedFormula {
  std::vector<Term> terms;
  Judgement judgement;
  Candidate::Doubt doubt = Candidate::Doubt::none;
};

struct Choice {
  Screening events;
  std::optional<JudgedFormula> best;
  /// One with simple weights that is right on every core kernel, but rests on too few of them.
  std::optional<JudgedFormula> unproven;
  bool spanned = false;            ///< the kernels are few, and a sum with arbitrary weights fits them
  std::vector<std::string> local;  ///< its events whose weight only one family shows
  std::vector<std::vector<Term>> alternatives;  ///< as short, and right on the same core kernels
  std::vector<JudgedFormula> near_misses;       ///< as short, and held back by just a few readings
};

Choice choose_formula(const Observations& observations, const ObservedQuantity& quantity);

}  // namespace catkit
