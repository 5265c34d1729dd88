// Writing a preset table for catkit, PAPI, LIKWID or perf.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "catkit/harness/presets/catalogue.hpp"
#include "catkit/harness/presets/table.hpp"

namespace catkit {

enum class TableFormat { toml, papi_csv, likwid, perf_json };

/// By the extension: .toml, .csv, .txt or .json. A path that ends in a slash is a folder of LIKWID groups.
/// Throws InputError for any other.
TableFormat format_of(const std::filesystem::path& path);

struct ExportedTable {
  std::string text;
  /// What was left out and why, and the terms that the other tool could not resolve. Show them to the user.
  std::vector<std::string> notes;
};

/// The text is in a stable order. With a catalogue, a term that libpfm4 lacks goes to PAPI by its raw code.
/// A LIKWID group or a file of perf metrics serves one PMU; a table of several throws InputError.
ExportedTable export_table(const PresetTable& table, TableFormat format,
                           const std::optional<EventCatalogue>& catalogue = {});

/// Makes one block, with aliases, of those that differ only in name, as PMUs that share lines of a CSV do.
PresetTable with_twins_merged(const PresetTable& table);

/// Writes the table in the format of `path`, and returns the notes. A folder gets a LIKWID group per preset.
/// A file that would lose a line is copied aside first.
std::vector<std::string> write_table(const PresetTable& table, const std::filesystem::path& path,
                                     const std::optional<EventCatalogue>& catalogue = {});

}  // namespace catkit
