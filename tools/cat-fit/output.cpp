#include "catkit/tools/cat-fit/output.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/file.hpp"
#include "catkit/base/folder_lock.hpp"
#include "catkit/harness/formats/export/export.hpp"
#include "catkit/harness/formats/export/papi_update.hpp"
#include "catkit/harness/formats/export/replacement.hpp"
#include "catkit/harness/formats/table_file.hpp"
#include "catkit/harness/presets/joining.hpp"
#include "catkit/tools/catalogue/catalogue.hpp"
#include "catkit/tools/command/file_options.hpp"
#include "catkit/validate/fit/fitted_table.hpp"

namespace catkit {
namespace {

namespace fs = std::filesystem;

bool can_be_read_back(TableFormat format) {
  return format == TableFormat::toml || format == TableFormat::papi_csv;
}

/// The entries that came from no file, in a block for each PMU. PAPI's form holds one entry for a preset, so
/// one that is fitted under other conditions stays out, unless it takes the place of an emulator's.
PresetTable fitted_entries(const PresetTable& table, std::vector<std::string>& notes) {
  auto fitted = with_blocks_joined(table, notes);
  for (auto& block : fitted.pmus)
    std::erase_if(block.presets, [](const Preset& entry) { return entry.where.line > 0; });
  std::erase_if(fitted.pmus, [](const PmuPresets& block) { return block.presets.empty(); });
  return fitted;
}

/// PAPI's table is kept under version control and reviewed, so only the fitted lines change.
std::vector<std::string> edit_papi_csv(const fs::path& path, PresetTable updated) {
  std::vector<std::string> notes;
  updated = fitted_entries(updated, notes);
  const auto old_text = read_file(path);
  ExportedTable edited;
  try {
    edited = updated_papi_csv(old_text, updated, catalogue_for(updated));
  } catch (const InputError& error) {
    throw InputError({path}, error.what());
  }
  replace_table_file(path, edited.text, edited.notes);
  std::ranges::move(edited.notes, std::back_inserter(notes));
  return notes;
}

/// None if the file is new, or of a format that catkit only writes.
PresetTable entries_to_keep(const fs::path& path) {
  const auto format = format_of(path);
  if (!fs::is_regular_file(path)) return {};
  if (format == TableFormat::papi_csv) {
    // Lines that cannot be read stay in the text. But a file that defines nothing is some other CSV.
    auto table = parse_table(path).table;
    if (std::ranges::any_of(table.pmus, [](const PmuPresets& pmu) { return !pmu.presets.empty(); }))
      return table;
  }
  return can_be_read_back(format) ? read_table(path) : PresetTable{};
}

}  // namespace

void require_updatable(const fs::path& path, std::span<const std::string> inputs) {
  if (fs::is_regular_file(path)) refuse_to_overwrite(path, inputs);
  entries_to_keep(path);
}

void write_presets(const fs::path& path, std::span<const PresetTable> fitted,
                   std::span<const Observations> observations) {
  const auto format = format_of(path);
  if (std::ranges::all_of(fitted, [](const PresetTable& table) { return table.pmus.empty(); })) {
    print_message(
        fmt::format("no formula is verified, so none enters {}; --approximate admits more", path.string()));
    if (fs::exists(path) || !can_be_read_back(format)) return;
    const FolderLock lock(path);
    if (!fs::exists(path)) write_table({}, path);
    return;
  }
  const FolderLock lock(path);
  auto kept = entries_to_keep(path);
  const bool in_place = format == TableFormat::papi_csv && !kept.pmus.empty();
  std::vector<std::string> notes;
  for (std::size_t i = 0; i < fitted.size(); ++i)
    std::ranges::move(update_table(kept, fitted[i], observations[i]), std::back_inserter(notes));
  std::ranges::move(
      in_place ? edit_papi_csv(path, std::move(kept)) : write_table(kept, path, catalogue_for(kept)),
      std::back_inserter(notes));
  for (const auto& note : notes) print_message(note);
  print_message(fmt::format("wrote {}", path.string()));
}

}  // namespace catkit
