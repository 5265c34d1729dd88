// From fits to a preset table, and from an old table to an updated one.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "catkit/harness/presets/table.hpp"
#include "catkit/validate/fit/fit.hpp"

namespace catkit {

/// The verified fits, and the approximate ones too if `least` says so. A quantity with no preset goes by its
/// own name. The table has no block if there is no such fit.
PresetTable fitted_table(const Observations& observations, std::span<const Fit> fits,
                         Evidence least = Evidence::measured);
PresetTable fitted_table(const Recording& recording, const std::string& file, std::span<const Fit> fits);

/// Puts the entries of `fitted` into `table` and keeps all others. An entry gives way only to a formula that
/// `observations` show to be better, and a measured one never to an approximate one. Returns a line for each
/// formula that changed or was held back.
std::vector<std::string> update_table(PresetTable& table, const PresetTable& fitted,
                                      const Observations& observations);

}  // namespace catkit
