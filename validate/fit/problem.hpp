// What the search works on: a target and candidate events over chosen rows, and how good a formula is there.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "catkit/validate/observations/observations.hpp"

namespace catkit {

inline constexpr std::size_t most_terms = 12;

struct Problem {
  struct Row {
    std::size_t index = 0;  ///< into Observations::kernels
    double target = 0;
    double allowed = 0;
    std::size_t original = 0;  ///< as in ObservedKernel
    std::size_t family = 0;    ///< equal for the rows of one family
    double share = 1;          ///< of one piece of evidence, which repeats divide among them
  };

  std::vector<Row> rows;
  std::vector<const ObservedEvent*> events;
  std::string generic;  ///< as in Quantity
};

/// `rows` must each have an expectation.
Problem make_problem(const Observations& observations, const ObservedQuantity& quantity,
                     std::span<const std::size_t> rows, std::vector<const ObservedEvent*> events);

/// Whether the event has a reading here that a formula can rest on.
bool is_usable(const ObservedEvent& event, std::size_t row);

struct WeightedEvent {
  std::size_t event = 0;  ///< into Problem::events
  double weight = 0;

  auto operator<=>(const WeightedEvent&) const = default;  // NOLINT(modernize-use-nullptr): the 0 is implicit
};

/// A formula, and what a problem's rows say of it.
struct Candidate {
  /// Why agreeing with the rows would still prove nothing.
  enum class Doubt {
    none,
    odd_weight,   ///< a weight is no simple fraction
    patch,        ///< a term does no more than mend a few rows
    few_kernels,  ///< too few kernels for so many terms
    chance,       ///< the same, and with weights that look like nothing but a fit to them
  };

  std::vector<WeightedEvent> terms;
  std::vector<std::size_t> misses;  ///< into Problem::rows
  std::size_t unsettled = 0;        ///< rows without usable readings
  Doubt doubt = Doubt::none;
  std::vector<std::size_t> local;  ///< events whose weight only one family shows
  /// The bits that it takes to write down the formula and the rows that it misses.
  double cost = 0;
  /// The number of terms. One with an intricate weight counts thrice: it likely stands for several plain
  /// ones.
  double length = 0;
  /// What decides between formulas that are otherwise equal; less is better.
  std::vector<double> ties;

  [[nodiscard]] bool exact() const { return misses.empty() && unsettled == 0; }
  [[nodiscard]] bool proven() const { return exact() && doubt == Doubt::none; }
  /// Exact with simple weights, so that more kernels might prove it.
  [[nodiscard]] bool plausible() const;
};

Candidate assess(const Problem& problem, std::vector<WeightedEvent> terms);

/// By name, the smallest weights first and those that subtract last.
std::vector<Term> terms_of(const Problem& problem, const Candidate& candidate);

/// A total order: proven formulas by length, then the others by cost.
bool is_better(const Candidate& a, const Candidate& b);

}  // namespace catkit
