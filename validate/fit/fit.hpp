// The fit: for each quantity, the simplest formula over events that explains it.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/validate/observations/observations.hpp"

namespace catkit {

enum class Verdict { verified, approximate, not_expressible, undetermined };

std::string_view name_of(Verdict verdict);

/// What the kernels said of the shipped formula.
struct ShippedVerdict {
  enum class Outcome { confirmed, refuted, undecided };

  ShippedFormula formula;
  Outcome outcome = Outcome::undecided;
  std::vector<std::string> refuted_by;  ///< core kernels
};

std::string_view name_of(ShippedVerdict::Outcome outcome);

struct Fit {
  std::string quantity;
  std::string preset;
  Verdict verdict = Verdict::undetermined;
  /// Empty if it is not expressible. An undetermined fit has the terms that suit the kernels so far, if any.
  std::vector<Term> terms;
  std::optional<double> error;  ///< the largest relative error on a core kernel, outliers included
  double bits = 0;              ///< of evidence, as in Assessment
  double overhead = 0;          ///< the cost of each run in a table, which was subtracted
  int kernels = 0;              ///< how many core kernels it was judged on
  std::vector<std::vector<Term>> alternatives;
  std::vector<std::string> undetermined;  ///< events whose weight the data cannot fix
  std::vector<std::string> outliers;      ///< core kernels that were set aside
  std::vector<std::string> untried;  ///< where there is no formula, the events that gave no usable readings
  std::vector<std::string> caveats;
  std::string reason;                     ///< why the verdict is not "verified"
  std::optional<bool> together;           ///< as in Preset
  std::optional<ShippedVerdict> shipped;  ///< unset if no table has a formula for it
  /// The few readings, by kernel and event, that speak against a formula which would otherwise be chosen.
  std::set<std::pair<std::string, std::string>> deciding;
};

Fit fit_quantity(const Observations& observations, const ObservedQuantity& quantity);
/// One fit for each quantity that was requested.
std::vector<Fit> fit_observations(const Observations& observations);
std::vector<Fit> fit_recording(const Recording& recording);

/// Whether any verdict is other than "undetermined".
bool decides_any(std::span<const Fit> fits);

}  // namespace catkit
