#include "catkit/harness/formats/table_file.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/toml.hpp"
#include "catkit/harness/formats/papi_csv.hpp"

namespace catkit {
namespace {

constexpr long table_format = 1;

std::map<std::string, std::string> read_text_map(const Toml& parent, std::string_view key) {
  std::map<std::string, std::string> result;
  for (const auto& [name, value] : parent.entries_at(key)) result[name] = value.text();
  return result;
}

/// `"skx, clx"` can only mean two names.
std::vector<std::string> read_pmu_names(const Toml& block, std::string_view key) {
  std::vector<std::string> names;
  for (const auto& text : block.texts_at(key)) {
    for (const auto name : split(text, ',')) {
      if (!trim(name).empty()) names.emplace_back(trim(name));
    }
  }
  return names;
}

Preset read_preset(const std::string& name, const Toml& entry) {
  entry.allow_keys({"formula", "description", "evidence", "basis", "error", "kernels", "together", "caveats",
                    "conditions", "summary", "lacks"});
  Preset preset{.name = name,
                .description = entry.text_at("description"),
                .basis = entry.text_at("basis"),
                .caveats = entry.texts_at("caveats"),
                .conditions = read_text_map(entry, "conditions"),
                .where = entry.at("formula").where(),
                .summary = entry.text_at("summary"),
                .lacks = entry.texts_at("lacks")};
  if (const auto value = entry.find("evidence"))
    preset.evidence = static_cast<Evidence>(value->choice(evidence_names));
  if (const auto value = entry.find("error")) preset.error = value->number();
  if (const auto value = entry.find("kernels"))
    preset.kernels = static_cast<int>(value->integer(0, 1'000'000'000));
  if (const auto value = entry.find("together")) preset.together = value->flag();
  return preset;
}

void put_text(std::string& out, std::string_view key, const std::string& value) {
  if (!value.empty()) out += fmt::format("{} = {}\n", key, toml_quoted(value));
}

void put_list(std::string& out, std::string_view key, const std::vector<std::string>& texts) {
  if (texts.empty()) return;
  const auto values = texts_of(texts, toml_quoted);
  out += values.size() == 1 || key != "caveats"
             ? fmt::format("{} = [{}]\n", key, join(values))
             : fmt::format("{} = [\n  {},\n]\n", key, join(values, ",\n  "));
}

std::string table_key(const std::string& name) {
  const auto bare = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  return !name.empty() && std::ranges::all_of(name, bare) ? name : toml_quoted(name);
}

void put_preset(std::string& out, const Preset& preset) {
  out += fmt::format("\n[pmu.presets.{}]\n", table_key(preset.name));
  put_text(out, "formula", preset.formula.text());
  put_text(out, "summary", preset.summary);
  put_text(out, "description", preset.description);
  put_text(out, "evidence", std::string(name_of(preset.evidence)));
  put_text(out, "basis", preset.basis);
  if (preset.error) out += fmt::format("error = {:.3g}\n", *preset.error);
  if (preset.kernels) out += fmt::format("kernels = {}\n", *preset.kernels);
  if (preset.together) out += fmt::format("together = {}\n", *preset.together);
  put_list(out, "caveats", preset.caveats);
  put_list(out, "lacks", preset.lacks);
  for (const auto& [name, value] : preset.conditions) put_text(out, "conditions." + table_key(name), value);
}

void add_preset(const std::string& name, const Toml& entry, ParsedTable& parsed) {
  auto& pmu = parsed.table.pmus.back();
  auto preset = read_preset(name, entry);
  const auto formula = entry.at("formula").text();
  try {
    preset.formula = Formula::parse(formula);
    pmu.presets.push_back(std::move(preset));
  } catch (const InputError& error) {
    parsed.findings.push_back({Severity::error, "bad-formula", pmu.name, name, preset.where, error.what()});
    parsed.unread.push_back(parsed.findings.back());
  }
}

ParsedTable parse_toml_table(const std::filesystem::path& path) {
  const auto document = Toml::read(path);
  if (const auto format = document.find("format"); format && format->number() != table_format) {
    format->fail(fmt::format("this catkit reads preset tables of format {} only", table_format));
  }
  document.allow_keys({"format", "pmu"});
  ParsedTable parsed;
  constexpr std::size_t most_definitions = 250'000;  // each alias is checked with every preset of its block
  std::size_t definitions = 0;
  std::size_t names = 0;
  for (const auto& block : document.items_at("pmu")) {
    block.allow_keys({"name", "aliases", "cpus", "core_type", "source", "component", "pfm_number",
                      "encodings", "presets"});
    const auto source = lower(trim(block.text_at("source")));
    PmuPresets pmu{.name = std::string(trim(block.at("name").text())),
                   .aliases = read_pmu_names(block, "aliases"),
                   .cpus = read_pmu_names(block, "cpus"),
                   .core_type = block.text_at("core_type"),
                   .source = origin_named(source),
                   .encodings = read_text_map(block, "encodings"),
                   .where = block.where(),
                   .component = lower(block.text_at("component")),
                   .other_source = source};
    if (const auto number = block.find("pfm_number"))
      pmu.pfm_number = static_cast<int>(number->integer(0, 1'000'000'000));
    if ((names += pmu.aliases.size() + 1) > most_table_pmus)
      block.fail(fmt::format("the table names more than {} PMUs", most_table_pmus));
    parsed.table.pmus.push_back(std::move(pmu));
    for (const auto& [name, entry] : block.entries_at("presets")) add_preset(name, entry, parsed);
    const auto& added = parsed.table.pmus.back();
    if ((definitions += (added.aliases.size() + 1) * (added.presets.size() + 1)) > most_definitions)
      block.fail(fmt::format("the table has more than {} definitions once each alias has its own",
                             most_definitions));
  }
  return parsed;
}

}  // namespace

ParsedTable parse_table(const std::filesystem::path& path) {
  const auto extension = lower(path.extension().string());
  if (extension == ".toml") return parse_toml_table(path);
  if (extension == ".csv") return parse_papi_csv(read_text_file(path, 16 * mebibyte), path);
  throw InputError({path}, "a preset table's name must end in .toml, or in .csv for PAPI's form");
}

PresetTable read_table(const std::filesystem::path& path) {
  auto parsed = parse_table(path);
  if (!parsed.unread.empty()) throw InputError(parsed.unread[0].where, parsed.unread[0].message);
  return std::move(parsed.table);
}

std::string toml_text(const PresetTable& table) {
  auto pmus = table.pmus;
  std::ranges::stable_sort(pmus, {}, [](const PmuPresets& pmu) { return std::tie(pmu.name, pmu.core_type); });
  auto out = fmt::format("format = {}\n", table_format);
  for (auto& pmu : pmus) {
    out += "\n[[pmu]]\n";
    out += fmt::format("name = {}\n", toml_quoted(pmu.name));
    put_list(out, "aliases", pmu.aliases);
    put_list(out, "cpus", pmu.cpus);
    put_text(out, "core_type", pmu.core_type);
    put_text(out, "source",
             pmu.source == Origin::other ? pmu.other_source : std::string(name_of(pmu.source)));
    put_text(out, "component", pmu.component);
    if (pmu.pfm_number) out += fmt::format("pfm_number = {}\n", *pmu.pfm_number);
    if (!pmu.encodings.empty()) out += "\n[pmu.encodings]\n";
    for (const auto& [event, encoding] : pmu.encodings) put_text(out, table_key(event), encoding);
    std::ranges::stable_sort(pmu.presets, {}, &Preset::name);
    for (const auto& preset : pmu.presets) put_preset(out, preset);
  }
  return out;
}

}  // namespace catkit
