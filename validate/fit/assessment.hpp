// Where a formula stands. cat-fit and cat-check both take their verdicts from this, so they cannot disagree.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catkit/validate/fit/evidence.hpp"

namespace catkit {

/// A formula holds if it has no flaw and no gap. Each of those says what would decide it.
struct Assessment {
  Judgement judgement;
  double bits = 0;                 ///< of evidence, up to `most_bits`
  std::vector<std::string> flaws;  ///< what speaks against it
  std::vector<std::string> gaps;   ///< what has not been shown
  std::vector<std::string> caveats;
  std::optional<bool> together;  ///< as in Preset
  /// Its lowest value on a kernel with no expectation, if that is below zero by more than noise.
  std::optional<JudgedRow> negative;

  static constexpr double most_bits = 100;
};

/// The observations must have each event. `searched` is as for weigh_evidence().
Assessment assess_formula(const FitTarget& target, const Formula& formula, std::size_t searched = 0);

/// One for each kind of edge kernel that the formula gets wrong, such as "misses x87".
std::vector<std::string> edge_caveats(const Observations& observations, const Quantity& quantity,
                                      const Judgement& judgement);

/// "23 bits"
std::string evidence_text(double bits);

/// In a table, the events outside `used` that were not read, or read no more than stray counts.
std::vector<std::string> never_fired(const FitTarget& target, std::span<const std::string> used);

/// A line on each event whose counter wrapped.
std::vector<std::string> wrapped_counters(const Observations& observations,
                                          std::span<const std::string> events);

/// Whether the event is a clock, and the quantity is not. A clock keeps step with work only while the core's
/// speed holds, so a weight that fits it is that speed and no property of the event.
bool only_keeps_time(const RecordedEvent& event, const Quantity& quantity);

}  // namespace catkit
