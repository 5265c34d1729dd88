// The constant cost of a run in an imported table, estimated from a formula's residuals.
#pragma once

#include <span>
#include <vector>

#include "catkit/validate/observations/judgement.hpp"

namespace catkit {

struct Overhead {
  double counts = 0;
  bool shown = true;  ///< if not, `counts` would account for every miss, and the rows cannot rule it out
  double jitter = 0;  ///< how much it varies from run to run, which widens the tolerance
  double doubt = 0;   ///< how much further it could move a row
};

/// For FitTarget::probes.
std::vector<std::size_t> overhead_probes(const FitTarget& target);

/// `rows` are the target's, with the formula's values.
Overhead estimate_overhead(const FitTarget& target, std::span<const WeightedColumn> terms,
                           std::span<const JudgedRow> rows);

}  // namespace catkit
