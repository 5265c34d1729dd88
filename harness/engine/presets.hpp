// Which table entry a preset stands for on this machine.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/harness/presets/table.hpp"

namespace catkit {

struct ResolvedPreset {
  Preset preset;          ///< as the table has it, with its evidence, caveats and place
  std::string table;      ///< the name of its block
  std::string core_type;  ///< the core type that it serves on a hybrid CPU, else empty
  Formula formula;        ///< over names that open here: each term's encoding, where the table has one
};

/// The first entry that fits this CPU and its conditions: from tables given to use_preset_table, from those
/// in CATKIT_PRESETS, then shipped measured, documented and generic ones. On a hybrid CPU there is one per
/// core type. Empty if any core type has none. Throws InputError for a table that cannot be read.
std::vector<ResolvedPreset> resolve_preset(std::string_view name);

/// The entries of the shipped tables for this CPU, without the generic ones. `core_type` is as above.
std::vector<ResolvedPreset> shipped_presets(const std::string& core_type);

/// Every preset that has a meaning or a definition, in order. Not all of them resolve.
std::vector<std::string> known_presets();

/// An entry's evidence, table and caveats, on one line.
std::string evidence_text(const ResolvedPreset& entry);

/// A message for a preset that does not resolve, with what to do.
std::string why_no_preset(std::string_view name);

/// Puts a table ahead of all others for the rest of the process.
void use_preset_table(PresetTable table);

/// What an entry's conditions are compared with, such as sve_bits.
std::map<std::string, std::string> host_conditions();

}  // namespace catkit
