// Writing fitted presets to a file without losing what it holds.
#pragma once

#include <filesystem>
#include <span>
#include <string>

#include "catkit/harness/presets/table.hpp"
#include "catkit/validate/observations/observations.hpp"

namespace catkit {

/// Throws InputError if the output file is one of `inputs`, or cannot be read in full.
void require_updatable(const std::filesystem::path& path, std::span<const std::string> inputs);

/// Updates what the file holds now by each of `fitted`. A file that would lose a line is copied aside first.
void write_presets(const std::filesystem::path& path, std::span<const PresetTable> fitted,
                   std::span<const Observations> observations);

}  // namespace catkit
