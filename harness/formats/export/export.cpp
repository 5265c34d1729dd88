#include "catkit/harness/formats/export/export.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "catkit/base/text.hpp"
#include "catkit/harness/formats/export/exporters.hpp"
#include "catkit/harness/formats/export/replacement.hpp"
#include "catkit/harness/formats/papi_line.hpp"
#include "catkit/harness/formats/table_file.hpp"
#include "catkit/harness/presets/joining.hpp"

namespace catkit {
namespace {

PmuPresets only_pmu(const PresetTable& table, std::string_view format, std::vector<std::string>& notes) {
  const auto blocks = transformed(table.pmus, [](const PmuPresets& block) { return &block; });
  std::set<decltype(pmu_identity({}, ""))> pmus;
  for (const auto& block : table.pmus) pmus.insert(pmu_identity(block, block.name));
  if (pmus.size() != 1) {
    throw InputError(
        fmt::format("{} can hold the presets of one PMU, and the table has {}; pick one with --pmu", format,
                    pmus.size()));
  }
  for (const auto* block : blocks) {
    if (std::ranges::all_of(blocks, [&](const auto* other) { return may_share_cpu(*block, *other); }))
      continue;
    throw InputError(block->where,
                     fmt::format("{} can hold the presets of one PMU, and the blocks named {} are for "
                                 "different CPUs; give each a name of its own",
                                 format, block->name));
  }
  return joined_block(blocks, notes);
}

[[noreturn]] void refuse_empty_export(const std::filesystem::path& path, std::span<const std::string> notes) {
  throw Unavailable(fmt::format("no preset fits {}\n{}", path.string(), join(notes, "\n")));
}

std::vector<std::string> write_likwid_groups(const PresetTable& table, const std::filesystem::path& folder) {
  std::vector<std::string> notes;
  const auto pmu = only_pmu(table, "a folder of LIKWID groups", notes);
  std::vector<std::pair<std::string, std::string>> groups;
  auto single = pmu;
  export_presets(pmu, notes, [&](const Preset& preset) {
    if (!is_papi_word(preset.name)) throw InputError("its name cannot be that of a group");
    single.presets = {preset};
    auto group = export_likwid_group(single);
    for (const auto& note : group.notes) {
      if (std::ranges::count(notes, note) == 0) notes.push_back(note);
    }
    if (!group.text.empty()) groups.emplace_back(preset.name, std::move(group.text));
  });
  if (groups.empty()) refuse_empty_export(folder, notes);
  // Not above, where a failed write would pass for a preset that is left out.
  for (const auto& [name, text] : groups) replace_table_file(folder / (name + ".txt"), text, notes);
  return notes;
}

}  // namespace

TableFormat format_of(const std::filesystem::path& path) {
  const auto extension = lower(path.extension().string());
  if (extension == ".toml") return TableFormat::toml;
  if (extension == ".csv") return TableFormat::papi_csv;
  if (extension == ".txt" || path.string().ends_with('/')) return TableFormat::likwid;
  if (extension == ".json") return TableFormat::perf_json;
  throw InputError(
      {path},
      "the name must end in .toml, .csv (PAPI), .json (perf metrics), .txt (a LIKWID group) or / (a "
      "folder of LIKWID groups)");
}

ExportedTable export_table(const PresetTable& table, TableFormat format,
                           const std::optional<EventCatalogue>& catalogue) {
  if (format == TableFormat::toml) return {toml_text(table)};
  std::vector<std::string> notes;
  ExportedTable exported;
  if (format == TableFormat::papi_csv) {
    exported = export_papi_csv(with_blocks_joined(table, notes), catalogue);
  } else if (format == TableFormat::likwid) {
    exported = export_likwid_group(only_pmu(table, "a LIKWID group", notes));
  } else {
    exported = export_perf_metrics(only_pmu(table, "a file of perf metrics", notes),
                                   catalogue.value_or(EventCatalogue{}));
  }
  exported.notes.insert(exported.notes.begin(), notes.begin(), notes.end());
  return exported;
}

PresetTable with_twins_merged(const PresetTable& table) {
  PresetTable merged;
  std::map<std::string, std::size_t> positions;
  for (const auto& pmu : table.pmus) {
    auto nameless = pmu;
    if (!pmu.name.empty()) nameless.name = "any";  // a block with no name is no PMU's twin
    nameless.aliases.clear();
    const auto [position, added] = positions.emplace(toml_text({{nameless}}), merged.pmus.size());
    if (added) {
      merged.pmus.push_back(pmu);
      continue;
    }
    auto& twin = merged.pmus[position->second];
    if (twin.aliases.empty()) twin.aliases = {twin.name};
    std::ranges::copy(names_of(pmu), std::back_inserter(twin.aliases));
  }
  return merged;
}

std::vector<std::string> write_table(const PresetTable& table, const std::filesystem::path& path,
                                     const std::optional<EventCatalogue>& catalogue) {
  if (path.string().ends_with('/')) return write_likwid_groups(table, path);
  auto exported = export_table(table, format_of(path), catalogue);
  if (exported.text.empty()) refuse_empty_export(path, exported.notes);
  replace_table_file(path, exported.text, exported.notes);
  return std::move(exported.notes);
}

void export_presets(const PmuPresets& pmu, std::vector<std::string>& notes,
                    const std::function<void(const Preset&)>& write) {
  auto presets = pmu.presets;
  std::ranges::stable_sort(presets, {}, &Preset::name);
  for (const auto& preset : presets) {
    try {
      if (preset.together == false) throw InputError("its events cannot be counted together");
      write(preset);
    } catch (const InputError& error) {
      notes.push_back(fmt::format("{}: {} is left out: {}", pmu.name, preset.name, error.what()));
    }
  }
}

std::string spelled_formula(const Formula& formula,
                            const std::function<std::string(const std::string&)>& spell) {
  // Formula prints the operators and brackets, with an x for each operand. Operands keep their order.
  std::vector<std::string> operands;
  std::vector<std::string> marks;
  auto steps = formula.steps();
  for (auto& step : steps) {
    if (step.kind == Formula::Step::Kind::number) {
      auto number = fmt::format("{}", step.number);
      operands.push_back(number.find('e') == std::string::npos ? number
                                                               : fmt::format("{:.20f}", step.number));
    } else if (step.kind == Formula::Step::Kind::name) {
      const auto& name = formula.names()[step.name];
      if (name == clock_rate_name) throw InputError("it uses PAPI's clock rate");
      operands.push_back(spell(name));
    } else {
      continue;
    }
    step = {Formula::Step::Kind::name, 0, marks.size()};
    marks.emplace_back("x");
  }
  std::string text;
  auto operand = operands.begin();
  for (const char c : Formula(marks, steps).text()) text += c == 'x' ? *operand++ : std::string(1, c);
  return text;
}

bool is_arm(const PmuPresets& pmu) {
  const auto arm = [](const std::string& name) { return lower(name).starts_with("arm"); };
  return std::ranges::any_of(names_of(pmu), arm) || std::ranges::any_of(pmu.cpus, arm);
}

std::string evidence_text(const Preset& preset) {
  auto text = fmt::format("Evidence: {}.", name_of(preset.evidence));
  for (const auto& [name, value] : preset.conditions)
    text += fmt::format(" Only where {} is {}.", name, value);
  for (const auto& caveat : preset.caveats) text += " " + caveat + (caveat.ends_with('.') ? "" : ".");
  return one_line(text);
}

std::string one_line(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  return text;
}

}  // namespace catkit
