// Writes PAPI's CSV, in none of the forms that PAPI misreads.
#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "catkit/base/encoding.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/harness/formats/export/exporters.hpp"
#include "catkit/harness/formats/papi_line.hpp"
#include "catkit/harness/presets/standard.hpp"

namespace catkit {
namespace {

/// The block's names that can open a block of the file. PAPI would merge two blocks of one name.
std::vector<std::string> header_lines(const PmuPresets& pmu, std::set<std::string>& taken,
                                      std::vector<std::string>& notes) {
  std::vector<std::string> lines;
  for (const auto& name : names_of(pmu)) {
    auto line = fmt::format("{},{}", pmu.component.empty() ? "CPU" : pmu.component, trim(name));
    if (pmu.pfm_number) line += fmt::format(",{}", *pmu.pfm_number);
    const bool known =
        pmu.component.empty() || std::ranges::count(standard_presets().components, pmu.component) > 0;
    if (!known || trim(name).empty() || name.size() > 63 || one_line(name) != name ||
        inert_in_spreadsheet(name) != name || plain_punctuation(name) != name ||
        name.find_first_of(",#\"';") != std::string::npos) {
      notes.push_back(fmt::format("\"{}\" is left out: PAPI cannot match a PMU by this name", line));
    } else if (!taken.insert(lower(line)).second) {
      notes.push_back(
          fmt::format("a second block named {} is left out: PAPI cannot tell the two apart", name));
    } else {
      lines.push_back(line + "\n");
    }
  }
  return lines;
}

/// What PAPI should be given for each term of one block.
class PapiTerms {
 public:
  PapiTerms(const PmuPresets& pmu, const std::optional<EventCatalogue>& catalogue)
      : pmu_(pmu), consulted_(catalogue.has_value()) {
    for (const auto& name : names_of(pmu)) {
      if (!catalogue) break;
      if (const auto found = catalogue->find(pmu_key(pmu, name)); found != catalogue->end())
        lists_.push_back(&found->second);
    }
    for (const auto& preset : pmu.presets) presets_.insert(upper(preset.name));
  }

  std::string spell(const std::string& term) {
    if (term == clock_rate_name) return term;
    if (presets_.contains(upper(term)) || is_standard_preset(term))
      throw InputError(fmt::format("PAPI would take its term {} for another definition", term));
    const bool lacking = std::ranges::any_of(lists_, [&](const auto* list) {
      const auto entry = list->find(term);
      return entry != list->end() && entry->second.outcome != CatalogueEntry::Outcome::found;
    });
    const bool doubtful = lacking || !is_papi_word(term) || (consulted_ && lists_.empty());
    if (auto code = text_at(pmu_.encodings, term, term); doubtful && code != term && parse_raw_code(code)) {
      raw_.insert(fmt::format("{} as {}", term, code));
      return code;
    }
    if (lacking) unresolved_.insert(term);
    return term;
  }

  void add_notes(std::vector<std::string>& notes) const {
    const auto note = [&](std::string_view text, const std::set<std::string>& terms) {
      if (!terms.empty()) notes.push_back(fmt::format("{}: {}: {}", pmu_.name, text, join(texts_of(terms))));
    };
    note("PAPI could not resolve these terms, and will drop the presets that use them", unresolved_);
    note("PAPI might not resolve these names, so they are written as raw codes", raw_);
    if (consulted_ && lists_.empty() && pmu_.component.empty()) {
      notes.push_back(
          fmt::format("{}: this libpfm4 knows no such PMU, so a PAPI built on it will not load the "
                      "block, and its terms are unchecked",
                      pmu_.name));
    }
  }

 private:
  const PmuPresets& pmu_;
  bool consulted_;
  std::vector<const std::map<std::string, CatalogueEntry>*> lists_;
  std::set<std::string> presets_;
  std::set<std::string> unresolved_;
  std::set<std::string> raw_;
};

std::string definition_lines(const PmuPresets& pmu, const std::optional<EventCatalogue>& catalogue,
                             std::vector<std::string>& notes) {
  PapiTerms terms(pmu, catalogue);
  std::string text;
  std::set<std::string> written;
  std::vector<std::string> own;
  export_presets(pmu, notes, [&](Preset preset) {
    const auto spelled = [&](const std::string& name) { return single_term(terms.spell(name)); };
    preset.formula = substituted(preset.formula, transformed(preset.formula.names(), spelled));
    const auto line = papi_line(preset);
    if (!written.insert(upper(preset.name)).second)
      throw InputError("PAPI ignores the case that tells it from another");
    text += line + "\n";
    if (!is_standard_preset(preset.name)) own.push_back(preset.name);
    for (const auto& [name, value] : preset.conditions) {
      notes.push_back(fmt::format("{}: {} holds only where {} is {}, which PAPI does not check", pmu.name,
                                  preset.name, name, value));
    }
  });
  terms.add_notes(notes);
  if (!own.empty()) {
    notes.push_back(
        fmt::format("{}: PAPI has no such presets, and finds these only through PAPI_USER_EVENTS_FILE: {}",
                    pmu.name, join(own)));
  }
  if (is_stand_in(pmu.source)) {
    notes.push_back(fmt::format("{}: PAPI could not resolve any term, since the events are {}", pmu.name,
                                name_of(pmu.source)));
  }
  return text;
}

}  // namespace

ExportedTable export_papi_csv(const PresetTable& table, const std::optional<EventCatalogue>& catalogue) {
  auto pmus = table.pmus;
  // CPUs go first, since PAPI stops at the first block of another kind.
  std::ranges::stable_sort(
      pmus, {}, [](const PmuPresets& pmu) { return std::tie(pmu.component, pmu.name, pmu.core_type); });
  ExportedTable exported{
      .text = "# Presets for PAPI, written by catkit. Name this file in PAPI_CSV_EVENT_FILE.\n"};
  std::set<std::string> taken;
  for (const auto& pmu : pmus) {
    // A header with no definitions would share those of the next block.
    const auto definitions = definition_lines(pmu, catalogue, exported.notes);
    if (definitions.empty()) continue;
    const auto headers = header_lines(pmu, taken, exported.notes);
    if (!headers.empty()) exported.text += "#\n" + join(headers, "") + definitions;
  }
  return exported;
}

}  // namespace catkit
