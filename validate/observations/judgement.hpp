// The judge: whether a formula gave the true count, row by row. The fit, the check, the explanations and the
// page share it. A reading is the true count, plus the cost of a run, plus noise.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catkit/validate/observations/observations.hpp"

namespace catkit {

enum class Outcome : std::uint8_t {
  agrees,    ///< within tolerance
  misses,    ///< outside it, by more than noise explains
  unstable,  ///< outside it, but noise could account for that
  scaled,    ///< a reading was multiplexed
  vague,     ///< within tolerance, but too noisy to count as evidence
  missing,   ///< an event has no reading here
};

/// The rule for one row. `spread` is how far the formula's value could be off.
inline Outcome outcome_of(double difference, double allowed, double spread = 0) {
  if (std::isnan(difference)) return Outcome::missing;
  const double excess = std::abs(difference) - allowed;
  return excess <= 0 ? Outcome::agrees : excess <= spread ? Outcome::unstable : Outcome::misses;
}

struct JudgedRow {
  std::size_t row = 0;  ///< an index into Observations::kernels
  double expected = 0;
  double measured = 0;  ///< less the overhead; NaN if the outcome is `missing`
  double allowed = 0;   ///< the largest difference that is within tolerance. Never zero.
  float share = 1;      ///< of one run, which repeats divide among them
  Outcome outcome = Outcome::missing;
  bool core = true;  ///< an edge row decides no verdict

  /// Whether a formula that always reads zero would miss this row.
  [[nodiscard]] bool exercised() const { return expected > allowed; }
  [[nodiscard]] double difference() const { return measured - expected; }
};

/// A quantity on some rows, ready for many formulas to be judged against it.
struct FitTarget {
  const Observations* observations = nullptr;
  const ObservedQuantity* quantity = nullptr;
  std::vector<JudgedRow> rows;
  std::vector<std::size_t> probes;  ///< into `rows`: those that the overhead is estimated on
  std::size_t runs = 0;             ///< the core rows, with repeats counted once
  std::size_t kernels = 0;          ///< the distinct kernels among them
  double typical = 0;               ///< the median count of a kernel that exercises it
  /// What the expectations may include for the cost of a run. Not 0 where they are an event's readings.
  double own_overhead = 0;

  [[nodiscard]] bool imported() const { return observations->source == Origin::imported; }
  [[nodiscard]] const ObservedKernel& kernel(const JudgedRow& row) const {
    return observations->kernels[row.row];
  }
};

/// On those of `rows`, or of all rows, that have an expectation.
FitTarget make_target(const Observations& observations, const ObservedQuantity& quantity,
                      std::span<const std::size_t> rows);
FitTarget make_target(const Observations& observations, const ObservedQuantity& quantity);

struct WeightedColumn {
  const ObservedEvent* event = nullptr;
  double weight = 0;
};

/// The observations must have each event.
std::vector<WeightedColumn> columns_of(const Observations& observations, std::span<const Term> terms);

struct Judgement {
  std::vector<JudgedRow> rows;  ///< those of the target
  double overhead = 0;          ///< the constant cost of a run
  double jitter = 0;            ///< how much that varies, even where the costs of the terms cancel
  bool overhead_shown = true;   ///< if not, the rows cannot tell it from a fault of the formula

  // The rest is about core rows only. An unusable row of which a repeat was usable is not among them.
  std::size_t agreed = 0;
  std::size_t missed = 0;
  std::size_t unsettled = 0;  ///< unstable or scaled
  std::size_t skipped = 0;    ///< vague or missing
  std::size_t exercised = 0;  ///< rows that agree, and expect more than the noise floor
  /// The largest relative error, misses included. That on a missed control is relative to a typical count.
  std::optional<double> error;
};

Judgement judge(const FitTarget& target, std::span<const WeightedColumn> terms);
/// An event that the observations lack has no reading on any row.
Judgement judge(const Observations& observations, const ObservedQuantity& quantity, const Formula& formula);

/// The distinct names of the core kernels, or else the edge kernels, with one of these outcomes.
std::vector<std::string> kernels_where(const Observations& observations, const Judgement& judgement,
                                       std::initializer_list<Outcome> outcomes, bool core = true);

/// Whether a formula can rest on this reading. An unstable one can if it is well within `allowed`.
bool is_usable(const ObservedEvent& event, std::size_t row, double allowed = 0);

}  // namespace catkit
