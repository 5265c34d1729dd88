// Writes a LIKWID performance group: a counter for each event, and a metric for each preset.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "catkit/base/encoding.hpp"
#include "catkit/base/installation.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/toml.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/harness/formats/export/exporters.hpp"

namespace catkit {
namespace {

/// LIKWID reads 1,022 bytes at a time, and any piece that starts with a keyword opens a section. One holds
/// Lua.
constexpr std::size_t longest_likwid_line = 1000;

const Toml& likwid_spellings() {
  static const auto spellings = Toml::read(data_folder() / "suites/presets/likwid.toml");
  return spellings;
}

std::string likwid_name(const std::string& term) {
  const auto prefix = term.rfind("::");
  auto name = upper(prefix == std::string::npos ? term : term.substr(prefix + 2));
  const bool plain = std::ranges::all_of(
      name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == ':' || c == '.'; });
  if (!plain || parse_raw_code(term) || has_modifier(term) || std::ranges::count(name, ':') > 1 ||
      name.size() > longest_likwid_line)
    throw InputError(
        fmt::format("LIKWID names an event with one unit mask and no modifier, unlike {}", term));
  std::ranges::replace_if(
      name, [](char c) { return c == ':' || c == '.'; }, '_');
  for (const auto& [start, replacement] : likwid_spellings().entries_at("renamed")) {
    if (name.starts_with(start)) return replacement.text() + name.substr(start.size());
  }
  return name;
}

/// A few events go by another name on some PMUs, or are absent there.
std::string likwid_name_on(const PmuPresets& pmu, const std::string& term) {
  auto name = likwid_name(term);
  for (const auto& exception : likwid_spellings().items_at("on")) {
    const auto pmus = exception.texts_at("pmus");
    if (std::ranges::none_of(names_of(pmu),
                             [&](auto& each) { return std::ranges::count(pmus, lower(each)) > 0; }))
      continue;
    for (const auto& [whole, replacement] : exception.entries_at("renamed")) {
      if (name == whole) return replacement.text();
    }
    if (std::ranges::any_of(exception.texts_at("absent"),
                            [&](auto& start) { return name.starts_with(start); }))
      throw InputError(fmt::format("LIKWID has no name for {}", term));
  }
  return name;
}

bool starts_with_likwid_keyword(std::string_view line) {
  constexpr std::array<std::string_view, 7> keywords{"#",       "SHORT", "REQUIRE_NOHT", "EVENTSET",
                                                     "METRICS", "LONG",  "LUA"};
  return std::ranges::any_of(keywords, [&](auto keyword) { return line.starts_with(keyword); });
}

std::string likwid_line(const std::string& text) {
  return printable(one_line(text).substr(0, longest_likwid_line)) + "\n";
}

/// Six on AMD's Zen and Arm's cores; every Intel core since Nehalem has four.
std::size_t general_counters(const PmuPresets& pmu) {
  return is_arm(pmu) || lower(join(names_of(pmu))).find("zen") != std::string::npos ? 6 : 4;
}

/// LIKWID's events by counter.
using EventSetting = std::map<std::string, std::string>;

/// The counter that holds the event, which takes a free one if it has none.
std::string counter_for(const std::string& event, EventSetting& setting, std::size_t counters) {
  for (const auto& [counter, names] : likwid_spellings().entries_at("fixed")) {
    const auto spellings = names.items();
    if (std::ranges::count(spellings, event, &Toml::text) == 0) continue;
    setting[counter] = spellings[0].text();
    return counter;
  }
  for (const auto& [counter, held] : setting) {
    if (held == event) return counter;
  }
  const bool merged = std::ranges::any_of(likwid_spellings().texts_at("merged"),
                                          [&](auto& start) { return event.starts_with(start); });
  for (std::size_t i = 0; i < counters; i += merged ? 2 : 1) {
    auto counter = fmt::format("PMC{}", i);
    const auto next = fmt::format("PMC{}", i + 1);
    if (setting.contains(counter) || (merged && setting.contains(next))) continue;
    setting[counter] = event;
    if (merged) setting[next] = "MERGE";
    return counter;
  }
  throw InputError(
      fmt::format("the group's {} counters are full (a folder gets a group for each preset)", counters));
}

}  // namespace

ExportedTable export_likwid_group(const PmuPresets& pmu) {
  ExportedTable exported;
  EventSetting setting;
  std::string metrics;
  std::string details;
  export_presets(pmu, exported.notes, [&](const Preset& preset) {
    if (starts_with_likwid_keyword(preset.name)) throw InputError("LIKWID would take its name for a keyword");
    auto tried = setting;
    auto formula = spelled_formula(preset.formula, [&](const std::string& term) {
      return counter_for(likwid_name_on(pmu, term), tried, general_counters(pmu));
    });
    std::erase(formula, ' ');  // LIKWID takes the last word of a line for the formula
    if (preset.name.size() + formula.size() >= longest_likwid_line)
      throw InputError("its line is longer than LIKWID reads");
    setting = std::move(tried);
    metrics += likwid_line(preset.name + " " + formula);
    details +=
        likwid_line(fmt::format("{} = {}. {}", preset.name, preset.formula.text(), evidence_text(preset)));
  });
  if (setting.empty()) return exported;
  exported.text =
      likwid_line(fmt::format("SHORT Presets for {}, written by catkit", pmu.name)) + "\nEVENTSET\n";
  for (const auto& [counter, event] : setting) exported.text += fmt::format("{} {}\n", counter, event);
  exported.text +=
      fmt::format("\nMETRICS\nRuntime (RDTSC) [s] time\n{}\nLONG\nFormulas:\n{}", metrics, details);
  exported.notes.push_back(
      fmt::format("{}: the events are spelled LIKWID's way but not looked up in its lists; "
                  "compare them with likwid-perfctr -e",
                  pmu.name));
  return exported;
}

}  // namespace catkit
