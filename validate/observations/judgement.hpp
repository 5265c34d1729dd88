// Judging a formula against a quantity, row by row. The fit and the check share this, so they cannot
// disagree.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "catkit/validate/observations/observations.hpp"

namespace catkit {

enum class Outcome : std::uint8_t {
  agrees,    ///< within tolerance
  misses,    ///< outside it, on readings that can be trusted
  unstable,  ///< a reading is unstable, or its spread could account for the miss
  scaled,    ///< a reading was multiplexed
  missing,   ///< an event has no reading here
};

/// The rule for one row. `spread` is how far the formula's value could be off, judged by repeats.
inline Outcome outcome_of(double difference, double allowed, double spread = 0) {
  if (std::isnan(difference)) return Outcome::missing;
  const double excess = std::abs(difference) - allowed;
  return excess <= 0 ? Outcome::agrees : excess <= spread ? Outcome::unstable : Outcome::misses;
}

struct JudgedRow {
  std::size_t row = 0;  ///< an index into Observations::kernels
  double expected = 0;
  double measured = 0;  ///< NaN if the outcome is `missing`
  double allowed = 0;   ///< the largest difference that is within tolerance
  Outcome outcome = Outcome::missing;
  bool core = true;  ///< an edge row decides no verdict

  /// Whether a formula that always reads zero would miss this row.
  [[nodiscard]] bool exercised() const { return expected > allowed; }
};

struct Judgement {
  /// Every row with an expectation, but for an unusable one of which a repeat was usable.
  std::vector<JudgedRow> rows;
  std::vector<std::string> absent;  ///< the formula's events that the observations lack

  // The rest is about core rows only.
  std::size_t agreed = 0;
  std::size_t missed = 0;
  std::size_t unsettled = 0;  ///< unstable, scaled or missing
  std::size_t exercised = 0;  ///< rows that agree, and expect more than the noise floor
  /// The largest relative error on a row that expects more than the noise floor, misses included.
  std::optional<double> error;

  /// Within tolerance on every core row, and not merely because nothing was expected.
  [[nodiscard]] bool holds() const { return missed == 0 && unsettled == 0 && exercised > 0; }
};

Judgement judge(const Observations& observations, const ObservedQuantity& quantity, const Formula& formula);

/// The distinct names of the core kernels, or else the edge kernels, with one of these outcomes.
std::vector<std::string> kernels_where(const Observations& observations, const Judgement& judgement,
                                       std::initializer_list<Outcome> outcomes, bool core = true);

/// Why the kernels are too few to test a formula that was given, not fitted. Empty if they are enough.
std::string too_few_kernels(const Observations& observations, const Formula& formula,
                            const Judgement& judgement);

/// Why agreeing with a table proves little: its counts are small, and the formula needs the noise floor.
/// Empty if it is not so, or if the user gave the floor.
std::string low_signal(const Observations& observations, const ObservedQuantity& quantity,
                       const Judgement& judgement);

/// A table of whole runs includes what measuring them cost. This is the most that could pass for that cost:
/// the tolerated share of the smallest count. Nothing if the floor is higher, or the user gave it.
std::optional<double> possible_overhead(const Observations& observations, const ObservedQuantity& quantity);
/// Whether the misses are all within `overhead`, and touch most controls, as a cost of every run would.
bool misses_by_overhead(const Judgement& judgement, double overhead);
std::string overhead_advice(double overhead);

/// What came of counting a formula's events as one group, over all recordings that did.
struct Recounted {
  std::optional<bool> together;  ///< as in Preset
  bool missed = false;

  static constexpr const char* miss = "outside the tolerance when its events were counted together";
  static constexpr const char* apart = "its events cannot be counted together";
};
Recounted recounted(const Observations& observations, const ObservedQuantity& quantity,
                    std::span<const Term> terms);

/// The events outside the formula that were not read, or read no more than a few stray counts.
std::vector<std::string> never_fired(const Observations& observations, const ObservedQuantity& quantity,
                                     const Formula& formula);

/// One for each of the formula's events that read zero on every row judged.
std::vector<std::string> untested_term_caveats(const Observations& observations, const Formula& formula,
                                               const Judgement& judgement);

/// Whether the event is a clock, and the quantity is not. A clock keeps step with work only while the core's
/// speed holds, so a weight that fits it is that speed and no property of the event.
bool only_keeps_time(const RecordedEvent& event, const Quantity& quantity);

/// What a few stray counts could add to a reading on this row.
double noise_floor(const Observations& observations, const ObservedQuantity& quantity, std::size_t row);

/// The largest difference from the expectation that is within tolerance on this row. Never zero.
double allowance(const Observations& observations, const ObservedQuantity& quantity, std::size_t row);

}  // namespace catkit
