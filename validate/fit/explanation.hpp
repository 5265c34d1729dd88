// The fit turned round: what each native event counts, in quantities.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "catkit/validate/fit/fit.hpp"

namespace catkit {

struct Explanation {
  enum class Kind { explained, approximate, unexplained, silent, unsteady };

  std::string event;
  Kind kind = Kind::unexplained;
  std::vector<Term> terms;  ///< over quantities
  /// The values of kernel parameters that it is confined to, such as "256-bit" and "double".
  std::vector<std::string> only;
  std::vector<std::string> remarks;
  std::vector<std::vector<Term>> alternatives;  ///< terms that the kernels cannot tell from `terms`
};

std::string_view name_of(Explanation::Kind kind);

/// The noise floor of an event whose meaning is not known, in counts of a whole run. It is the default one,
/// unless every quantity to fit has a lower one, as what the operating system counts has.
double event_floor(const Observations& observations);

/// One for each event, in accord with the fits. Of `options`, only the tolerances matter.
std::vector<Explanation> explain_events(const Observations& observations, std::span<const Fit> fits,
                                        const LoadOptions& options);

}  // namespace catkit
