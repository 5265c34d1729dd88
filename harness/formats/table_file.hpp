// A preset table's file, in catkit's TOML or in PAPI's CSV.
#pragma once

#include <filesystem>

#include "catkit/harness/presets/table.hpp"

namespace catkit {

/// Reads the TOML form or PAPI's CSV, by the extension. A fault in one definition does not stop the rest.
/// Throws InputError only if the file as a whole cannot be read.
ParsedTable parse_table(const std::filesystem::path& path);
/// The same, but throws InputError if any line would be lost.
PresetTable read_table(const std::filesystem::path& path);

/// The TOML form, in a stable order.
std::string toml_text(const PresetTable& table);

}  // namespace catkit
