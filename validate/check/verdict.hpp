// The verdict on a preset: whether its formula gave the true count on every kernel.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/validate/check/identity.hpp"
#include "catkit/validate/fit/fit.hpp"

namespace catkit {

enum class Ruling { pass, wrong, inconclusive, not_measured };
constexpr std::string_view name_of(Ruling ruling) {
  constexpr std::array<std::string_view, 4> names{"pass", "wrong", "inconclusive", "not-measured"};
  return names[static_cast<std::size_t>(ruling)];
}

struct ExposingKernel {
  std::string name;
  double measured = 0;
  double expected = 0;  ///< NaN if it is not known, and `measured` is wrong for being negative
};

struct PresetVerdict {
  std::string pmu;
  std::string preset;
  Location where;
  std::string formula;
  Evidence evidence = Evidence::unstated;  ///< what the table claims
  Origin source = Origin::unstated;        ///< of the counts that it was judged on
  Ruling ruling = Ruling::not_measured;
  std::string reason;
  std::optional<double> error;  ///< the largest relative error on a core kernel
  double bits = 0;              ///< of evidence for it, as in Assessment
  double overhead = 0;          ///< as in Fit
  std::vector<std::string> caveats;
  // The rest is for a wrong preset.
  std::vector<ExposingKernel> kernels;  ///< the worst of each family first
  std::string cause;                    ///< empty where the pattern shows none
  std::vector<Term> right;              ///< a formula that the fit verified, if it found one
};

/// The search for the right formula is the slow part, and several blocks may get one quantity wrong.
using FitCache = std::map<const ObservedQuantity*, Fit>;

/// Why the observations cannot speak to the preset at all; empty if they can.
std::string unmet_condition(const Observations& observations, const Preset& preset);

/// `ahead` is the entry that the engine would take in its place on that machine, or null.
PresetVerdict judge_preset(const Observations& observations, const PmuView& pmu, const Preset& preset,
                           FitCache& fits, const Preset* ahead);

}  // namespace catkit
