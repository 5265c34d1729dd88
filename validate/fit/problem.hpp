// What the search works on: a target and candidate events, and how formulas rank there.
#pragma once

#include <cstddef>
#include <vector>

#include "catkit/validate/observations/judgement.hpp"

namespace catkit {

inline constexpr std::size_t most_terms = 12;

struct Problem : FitTarget {
  std::vector<const ObservedEvent*> events;
  bool intercept = false;  ///< whether the search fits one
};

/// Whether the rows of a table can tell the cost of a run from their counts.
bool shows_intercept(const FitTarget& target);

Problem make_problem(FitTarget target, std::vector<const ObservedEvent*> events);
/// The same on other rows, which are indices into Observations::kernels.
Problem on_rows(const Problem& problem, std::span<const std::size_t> rows);

struct WeightedEvent {
  std::size_t event = 0;  ///< into Problem::events
  double weight = 0;

  auto operator<=>(const WeightedEvent&) const = default;  // NOLINT(modernize-use-nullptr): the 0 is implicit
};

/// A formula, and what a problem's rows say of it.
struct Candidate {
  std::vector<WeightedEvent> terms;
  std::vector<std::size_t> faults;  ///< the core rows that it is outside the tolerance on, into Problem::rows
  std::size_t missed = 0;           ///< those of them that noise does not explain
  std::size_t edge_faults = 0;
  double worst = 0;     ///< as worst_share() gives
  bool simple = false;  ///< as has_simple_weights() gives
  bool chance = false;  ///< it costs more bits than it saves, even if each run is taken for a kernel
  bool sound = false;   ///< it would be proven, if each run were a kernel and it had no faults
  bool proven = false;
  /// It is proven, or agrees so closely that a longer formula is no better for being proven.
  bool holds = false;
  /// The bits that it takes to write down the formula and the rows that it does not explain.
  double cost = 0;
  std::size_t length = 0;  ///< the number of terms, where one with an intricate weight counts as three
  /// What decides between formulas that are otherwise equal; less is better.
  std::vector<double> ties;

  /// Whether it fits every row with plain weights, so that more kernels might prove it.
  [[nodiscard]] bool plausible() const {
    return faults.empty() && !chance && simple && length == terms.size();
  }
};

Candidate assess(const Problem& problem, std::vector<WeightedEvent> terms);

/// The smallest weights first, and those that subtract last.
std::vector<Term> terms_of(const Problem& problem, const Candidate& candidate);

/// A total order: formulas that hold by length, then the others by cost.
bool is_better(const Candidate& a, const Candidate& b);

}  // namespace catkit
