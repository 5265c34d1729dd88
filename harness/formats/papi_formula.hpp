// The arithmetic of PAPI's CSV: a kind such as DERIVED_SUB, and for two kinds a formula over N0, N1 and so
// on.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "catkit/harness/presets/finding.hpp"
#include "catkit/harness/presets/formula.hpp"

namespace catkit {

/// PAPI's limit on the terms of a definition, and on the depth of its stack.
inline constexpr std::size_t papi_most_terms = 12;

struct PapiArithmetic {
  std::string kind;     ///< in upper case
  std::string formula;  ///< for DERIVED_POSTFIX and DERIVED_INFIX
  std::vector<std::string> terms;
};

const std::vector<std::string>& papi_kinds();
bool takes_formula(std::string_view kind);

/// The formula that the author meant. A term that PAPI programs but does not use stays, with weight 0.
/// Adds to `faults`, with no place, whatever PAPI would read otherwise. Throws InputError if there is no
/// meaning.
Formula formula_of(const PapiArithmetic& arithmetic, std::vector<Finding>& faults);

/// The plainest form that PAPI reads as this formula. Throws InputError, with the cause, if there is none.
PapiArithmetic papi_arithmetic(const Formula& formula);

}  // namespace catkit
