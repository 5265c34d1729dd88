// The one measure of evidence, by minimum description length: the bits that a formula saves in describing the
// kernels' counts, less the bits that it takes to write the formula down.
#pragma once

#include <span>
#include <vector>

#include "catkit/validate/observations/judgement.hpp"

namespace catkit {

/// What the kernels say for a formula, or for one of its terms.
struct Witnesses {
  double firing = 0;   ///< the kernels that would miss without it. Counting stops once there are plenty.
  double silent = 0;   ///< those on which it rightly counts nothing
  double matched = 0;  ///< the bits of the counts that it got right
  double cost = 0;     ///< the bits of its events and weights
  bool alone = false;  ///< on some kernel no other term counts
  bool thin = false;   ///< the term was searched for, and could be there only to mend wild kernels

  /// The bits that say which kernels have any count.
  [[nodiscard]] double pattern() const;
  [[nodiscard]] double bits() const { return matched + pattern() - cost; }
};

struct Support {
  Witnesses formula;
  std::vector<Witnesses> terms;
  double lacking = 0;  ///< the further bits that would prove it; 0 if it is proven
};

/// What counts as one piece of evidence. Only kernels can prove a formula; runs rank those that miss.
enum class Piece { kernel, run };

/// Infinite if a verified formula cannot have this weight.
double weight_bits(double weight, const Quantity& quantity);

/// Whether a searched formula with these weights can be verified. Intricate weights can bring many sums of
/// events within tolerance, so they are believed only of a formula that agrees closely.
bool has_simple_weights(std::span<const WeightedColumn> terms, const Quantity& quantity,
                        const Judgement& judgement);

/// `searched` is the number of events that the terms were chosen from, or 0 for a formula that was given.
Support weigh_evidence(const FitTarget& target, std::span<const WeightedColumn> terms,
                       const Judgement& judgement, std::size_t searched, Piece piece);

/// The share of its tolerance that the formula uses at worst, where it agrees on a count.
double worst_share(const Judgement& judgement);

/// The share of the tolerance to which the rows test a formula. It is less where they agree closely.
double resolution_of(const Judgement& judgement);

/// Whether so few readings are lacking that the rest can speak for them.
bool is_complete(const Judgement& judgement);

}  // namespace catkit
