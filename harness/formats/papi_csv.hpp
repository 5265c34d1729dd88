// Reading PAPI's preset table, papi_events.csv, and finding the places where PAPI itself would misread it.
#pragma once

#include <string>
#include <string_view>

#include "catkit/harness/presets/table.hpp"

namespace catkit {

/// In a table of either form. Each is checked against every standard preset.
inline constexpr std::size_t most_table_pmus = 20'000;

/// Gives each PMU that the text names one block, with the last definition of each preset.
/// A term that names an earlier definition is replaced by that definition's formula.
ParsedTable parse_papi_csv(std::string_view text, const std::string& file);

}  // namespace catkit
