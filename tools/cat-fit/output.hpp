// Writing fitted presets to a file without losing what it holds.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "catkit/harness/presets/table.hpp"

namespace catkit {

/// The entries that the output file holds, or none if it is new or of a format that catkit only writes.
/// Throws InputError if it is one of `inputs`, or cannot be read in full.
PresetTable entries_to_keep(const std::filesystem::path& path, std::span<const std::string> inputs);

/// Writes `kept`, updated by each of `fitted`. A file that would lose a line is copied aside first.
void write_presets(const std::filesystem::path& path, PresetTable kept, std::span<const PresetTable> fitted);

}  // namespace catkit
