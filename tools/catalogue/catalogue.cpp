#include "catkit/tools/catalogue/catalogue.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <array>
#include <set>

#include "catkit/base/text.hpp"
#include "catkit/components/component.hpp"
#include "catkit/components/cuda/metrics.hpp"
#include "catkit/components/perf/catalog.hpp"
#include "catkit/components/perf/libpfm.hpp"

namespace catkit {
namespace {

using Lookup = CatalogueEntry::Outcome;

/// An event's name and then its unit masks and modifiers. libpfm4 takes "." for ":".
std::vector<std::string> attributes_of(std::string name) {
  std::ranges::replace(name, '.', ':');
  return texts_of(split(name, ':'));
}

/// PAPI accepts these, but they say how to count and not what.
std::string without_perf_modifiers(const std::string& name) {
  constexpr std::array<std::string_view, 9> modifiers{"period", "freq", "precise", "excl",   "mg",
                                                      "mh",     "cpu",  "pinned",  "hw_smpl"};
  auto parts = attributes_of(name);
  const auto is_modifier = [&](const std::string& part) {
    return part.find('=') != std::string::npos &&
           std::ranges::count(modifiers, lower(split(part, '=')[0])) > 0;
  };
  parts.erase(std::remove_if(parts.begin() + 1, parts.end(), is_modifier), parts.end());
  return join(parts, ":");
}

std::string encoding_text(const PfmEncoding& event) {
  if (event.type < PERF_TYPE_RAW) return "";
  return Encoding{event.config}.text() + std::string(event.mode ? mode_suffix(*event.mode) : "");
}

/// libpfm4 fills its table of Intel's architectural events from this CPU's CPUID, so it cannot speak for
/// another machine. These are the seven that it can hold; reference cycles have no one encoding.
std::optional<CatalogueEntry> architectural_event(const std::string& name) {
  static const std::map<std::string, std::string> encodings{{"UNHALTED_CORE_CYCLES", "r3c"},
                                                            {"INSTRUCTION_RETIRED", "rc0"},
                                                            {"UNHALTED_REFERENCE_CYCLES", ""},
                                                            {"LLC_REFERENCES", "r4f2e"},
                                                            {"LLC_MISSES", "r412e"},
                                                            {"BRANCH_INSTRUCTIONS_RETIRED", "rc4"},
                                                            {"MISPREDICTED_BRANCH_RETIRED", "rc5"}};
  const auto parts = attributes_of(name);
  const auto found = encodings.find(upper(parts[0]));
  if (found == encodings.end()) return std::nullopt;
  return CatalogueEntry{Lookup::found, parts.size() == 1 ? found->second : ""};
}

/// The tables in which libpfm4 would look on a machine with this core PMU.
class PfmLists {
 public:
  explicit PfmLists(const PfmPmu& core) : tables_{core.name} {
    if (core.description.starts_with("Intel") && core.fixed_counters > 0) tables_.emplace_back("ix86arch");
    tables_.insert(tables_.end(), {"perf", "perf_raw"});
  }

  /// Nothing if the term is of a kind that these tables cannot speak to.
  std::optional<CatalogueEntry> look_up(const std::string& term) {
    if (term.find('/') != std::string::npos || term.find(":::") != std::string::npos) return std::nullopt;
    auto tables = tables_;
    auto name = term;
    if (const auto end = term.find("::"); end != std::string::npos) {
      const auto* named = find_pfm_pmu(term.substr(0, end));
      if (named == nullptr) return std::nullopt;
      if (named->core && std::ranges::count(tables, named->name) == 0)
        return CatalogueEntry{Lookup::unknown_event, "", fmt::format("{} is another CPU's PMU", named->name)};
      tables = {named->name};
      name = term.substr(end + 2);
    }
    name = without_perf_modifiers(name);
    for (const auto& table : tables) {
      if (table == "ix86arch") {
        if (auto entry = architectural_event(name)) return entry;
        continue;
      }
      const auto event = pfm_encode_offline(table, name);
      if (event.outcome == PfmOutcome::encoded) return CatalogueEntry{Lookup::found, encoding_text(event)};
      if (event.outcome == PfmOutcome::not_encodable) return std::nullopt;
      if (event.outcome != PfmOutcome::unknown_event && event.outcome != PfmOutcome::unknown_pmu)
        return diagnose(table, name, event);
    }
    if (find_generic_event(term) != nullptr) return CatalogueEntry{};
    return CatalogueEntry{
        Lookup::unknown_event, "",
        "the PMU has no such event" + nearest(attributes_of(name)[0], masks_of(tables[0])[""])};
  }

 private:
  /// By event in upper case, its unit masks; under the empty name, the events.
  using Masks = std::map<std::string, std::vector<std::string>>;

  Masks& masks_of(const std::string& table) {
    const auto [masks, added] = masks_.try_emplace(table);
    for (const auto& known : added ? pfm_names(table) : std::vector<PfmName>{}) {
      const auto parts = split(known.name, ':');
      masks->second[parts.size() > 1 ? upper(parts[0]) : ""].emplace_back(parts.back());
    }
    return masks->second;
  }

  /// Finding the nearest name is slow, and a table with this many unknown ones needs other help.
  std::string nearest(const std::string& name, const std::vector<std::string>& valid) {
    constexpr int most_suggestions = 200;
    return ++suggestions_ > most_suggestions ? "" : suggestion(name, valid);
  }

  CatalogueEntry diagnose(const std::string& table, const std::string& name, const PfmEncoding& event) {
    if (event.outcome == PfmOutcome::missing_unit_mask)
      return {Lookup::umask_combination, "", "the event needs a further unit mask"};
    const auto parts = attributes_of(name);
    const auto& masks = masks_of(table)[upper(parts[0])];
    std::string masked = parts[0];
    for (const auto& part : std::span(parts).subspan(1)) {
      if (find_ignoring_case(masks, part) != nullptr) {
        masked += ":" + part;
      } else if (part.find('=') == std::string::npos &&
                 pfm_encode_offline(table, parts[0] + ":" + part).outcome == PfmOutcome::unknown_unit_mask) {
        return {Lookup::unknown_umask, "",
                fmt::format("the event has no unit mask \"{}\"{}", part, nearest(part, masks))};
      }
    }
    if (pfm_encode_offline(table, masked).outcome == PfmOutcome::bad_combination)
      return {Lookup::umask_combination, "",
              "these unit masks cannot be used together; make each a term of its own"};
    return {Lookup::bad_modifier, "", "libpfm4 refuses a modifier: " + event.problem};
  }

  std::vector<std::string> tables_;
  std::map<std::string, Masks> masks_;
  int suggestions_ = 0;
};

void add_cpu_terms(const std::string& pmu, const std::set<std::string>& terms, EventCatalogue& catalogue) {
  const auto* table = find_pfm_pmu(pmu);
  if (table == nullptr || !table->core) return;
  PfmLists lists(*table);
  auto& entries = catalogue[pmu];
  for (const auto& term : terms) {
    if (auto entry = lists.look_up(term)) entries[term] = std::move(*entry);
  }
}

void add_gpu_terms(const std::string& key, const std::set<std::string>& terms, EventCatalogue& catalogue) {
  std::optional<cuda::Chip> chip;
  try {
    chip.emplace(key.substr(key.find(',') + 1));
  } catch (const Error&) {
    return;  // there is no CUPTI here, or it is older than the chip
  }
  auto& entries = catalogue[key];
  for (const auto& term : terms) {
    if (term.find(":::") != std::string::npos && !lower(term).starts_with(cuda::event_prefix)) continue;
    try {
      entries[term] = {Lookup::found, chip->select(cuda::parse_event_name(term)).event_name};
    } catch (const UnknownEvent& error) {
      entries[term] = {Lookup::unknown_event, "", error.what()};
    } catch (const InputError& error) {
      entries[term] = {Lookup::bad_modifier, "", error.what()};
    }
  }
}

}  // namespace

EventCatalogue catalogue_for(const PresetTable& table) {
  std::map<std::string, std::set<std::string>> terms;
  for (const auto& pmu : table.pmus) {
    for (const auto& name : names_of(pmu)) {
      auto& used = terms[pmu_key(pmu, name)];
      for (const auto& preset : pmu.presets)
        used.insert(preset.formula.names().begin(), preset.formula.names().end());
      used.erase(std::string(clock_rate_name));
    }
  }
  EventCatalogue catalogue;
  for (const auto& [key, used] : terms)
    (key.starts_with("cuda,") ? add_gpu_terms : add_cpu_terms)(key, used, catalogue);
  return catalogue;
}

}  // namespace catkit
