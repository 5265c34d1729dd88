// Fits and explanations as text for a terminal, and as JSON.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>

#include "catkit/validate/fit/explanation.hpp"
#include "catkit/validate/fit/fit.hpp"

namespace catkit {

enum class FitDetail {
  brief,  ///< one screen: at most one line of remarks for each fit
  full,   ///< every reason, caveat and alternative
};

/// Its preset, or else its quantity.
const std::string& label_of(const Fit& fit);
/// Its reason, caveats and alternatives.
std::vector<std::string> remarks_on(const Fit& fit);
/// "2 per fma_instructions, 256-bit only"
std::string sentence_for(const Explanation& explanation);

/// For each fit its verdict, error and formula, then remarks.
std::string fits_text(std::span<const Fit> fits, FitDetail detail = FitDetail::brief);

/// The array under "fits" in the output of cat-run and cat-fit.
nlohmann::ordered_json fits_json(std::span<const Fit> fits);

/// A line for each event that fired, and a count of the rest.
std::string explanations_text(std::span<const Explanation> explanations);
nlohmann::ordered_json explanations_json(std::span<const Explanation> explanations);

}  // namespace catkit
