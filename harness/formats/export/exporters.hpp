// The writers behind export_table, one for each foreign format.
#pragma once

#include <functional>
#include <string>

#include "catkit/harness/formats/export/export.hpp"

namespace catkit {

ExportedTable export_papi_csv(const PresetTable& table, const std::optional<EventCatalogue>& catalogue);
ExportedTable export_likwid_group(const PmuPresets& pmu);
ExportedTable export_perf_metrics(const PmuPresets& pmu, const EventCatalogue& catalogue);

/// Calls `write` on the block's presets in the order of their names, with a note for each that is left out:
/// those whose events cannot be counted together, and those for which `write` throws InputError.
void export_presets(const PmuPresets& pmu, std::vector<std::string>& notes,
                    const std::function<void(const Preset&)>& write);

/// The formula as text, with each name replaced by what `spell` makes of it, and no exponents.
std::string spelled_formula(const Formula& formula,
                            const std::function<std::string(const std::string&)>& spell);

/// Whether the block's names or CPU identities are those of an Arm core.
bool is_arm(const PmuPresets& pmu);

/// An entry's evidence, conditions and caveats, on one line.
std::string evidence_text(const Preset& preset);

/// The text with a space for each control character, so that it cannot open a new line of the file.
std::string one_line(std::string text);

}  // namespace catkit
