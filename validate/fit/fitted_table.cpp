#include "catkit/validate/fit/fitted_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "catkit/base/cpu.hpp"
#include "catkit/base/encoding.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/wording.hpp"
#include "catkit/harness/presets/emulation.hpp"
#include "catkit/validate/fit/assessment.hpp"

namespace catkit {
namespace {

std::string basis_of(const Observations& observations) {
  std::vector<std::string> names;
  names.reserve(observations.files.size());
  for (const auto& file : observations.files) names.push_back(std::filesystem::path(file).filename());
  const auto& hypervisor = observations.machine.hypervisor;
  return join(names) +
         (hypervisor.empty() || observations.source != Origin::hardware ? "" : ", under " + hypervisor);
}

bool has_name(const std::vector<std::string>& names, const std::string& name) {
  return std::ranges::any_of(names, [&](const auto& other) { return equal_ignoring_case(other, name); });
}

/// PAPI's CSV has nothing but names to tell its blocks apart.
bool is_only_named(const PmuPresets& block) {
  return block.cpus.empty() && block.source == Origin::unstated && block.core_type.empty();
}

/// A stand-in's counts never enter a block that describes the hardware, nor the reverse.
bool same_block(const PmuPresets& old, const PmuPresets& fitted) {
  const bool named = has_name(names_of(old), fitted.name);
  if (is_only_named(old)) return named;
  const bool same_cpu =
      std::ranges::any_of(fitted.cpus, [&](const auto& cpu) { return cpu_matches(old.cpus, cpu); });
  const bool documented = old.source == Origin::unstated && may_be_pmu(fitted.source);
  // A block for every CPU is the generic one, which no single machine speaks for.
  return (named || (same_cpu && !cpu_matches(old.cpus, ""))) && old.core_type == fitted.core_type &&
         (old.source == fitted.source || documented);
}

/// Where several PMUs share a list of definitions, gives the fitted one its own copy to change.
void separate_shared_block(PresetTable& table, const PmuPresets& fitted) {
  const auto shared = std::ranges::find_if(table.pmus, [&](const PmuPresets& block) {
    return is_only_named(block) && same_block(block, fitted) && names_of(block).size() > 1;
  });
  if (shared == table.pmus.end()) return;
  auto own = *shared;
  own.name = fitted.name;
  own.aliases = {fitted.name};
  shared->aliases = names_of(*shared);
  std::erase_if(shared->aliases, [&](const auto& name) { return equal_ignoring_case(name, fitted.name); });
  if (!shared->aliases.empty()) shared->name = shared->aliases[0];
  table.pmus.push_back(std::move(own));
}

auto entry_named(PmuPresets& block, const std::string& name) {
  return std::ranges::find_if(block.presets,
                              [&](const Preset& p) { return equal_ignoring_case(p.name, name); });
}

std::string held_back(const PmuPresets& block, const Preset& entry) {
  return fmt::format("{} {}: kept the measured entry over an approximate fit", block.name, entry.name);
}

bool is_emulated(const Preset& preset) { return preset.conditions.contains(emulator_condition); }

/// The block for one entry. An entry that holds under other conditions stays, so this may add a block.
PmuPresets& block_for(PresetTable& table, const PmuPresets& fitted, const Preset& preset) {
  const bool emulated = is_emulated(preset);
  PmuPresets* vacant = nullptr;
  for (auto& block : table.pmus) {
    if (!same_block(block, fitted)) continue;
    const auto entry = entry_named(block, preset.name);
    if (entry == block.presets.end()) {
      if (vacant == nullptr) vacant = &block;
    } else if (entry->conditions == preset.conditions ||
               (!emulated && entry->conditions.empty() && entry->evidence < Evidence::approximate)) {
      return block;
    } else if (emulated) {
      if (vacant != nullptr) break;
      // The first entry whose conditions hold is used, so the emulator's must come before the hardware's.
      const PmuPresets own{.name = block.name,
                           .aliases = block.aliases,
                           .core_type = block.core_type,
                           .pfm_number = block.pfm_number};
      return *table.pmus.insert(table.pmus.begin() + (&block - table.pmus.data()), own);
    }
  }
  if (vacant != nullptr) return *vacant;
  return table.pmus.emplace_back(PmuPresets{.name = fitted.name,
                                            .aliases = fitted.aliases,
                                            .core_type = fitted.core_type,
                                            .component = fitted.component});
}

/// A recording's entries and a CSV table's keep blocks of their own, but the engine serves both and takes the
/// first. So a recording's entry, which names its CPU, takes a table's out. False if the fit must give way.
bool displace_rival(PresetTable& table, const PmuPresets& fitted, const Preset& preset,
                    std::vector<std::string>& notes) {
  if (!may_be_pmu(fitted.source)) return true;
  auto other = fitted;
  other.source = fitted.source == Origin::hardware ? Origin::imported : Origin::hardware;
  for (auto block = table.pmus.begin(); block != table.pmus.end(); ++block) {
    if (block->source != other.source || !same_block(*block, other)) continue;
    const auto entry = entry_named(*block, preset.name);
    if (entry == block->presets.end() || entry->conditions != preset.conditions) continue;
    if (fitted.source == Origin::imported) {
      notes.push_back(
          fmt::format("{} {}: kept the entry from a recording, {}; delete it to let a CSV table's in",
                      block->name, entry->name, entry->formula.text()));
      return false;
    }
    if (entry->evidence > preset.evidence) {
      notes.push_back(held_back(*block, *entry));
      return false;
    }
    notes.push_back(fmt::format("{} {}: replaced the {} entry {}", block->name, entry->name,
                                name_of(block->source), entry->formula.text()));
    block->presets.erase(entry);
    if (block->presets.empty()) table.pmus.erase(block);
    break;
  }
  return true;
}

/// Why the observations do not show the fitted formula to be better than the entry's. Empty if they do.
std::string why_entry_stays(const PmuPresets& block, const Preset& entry, const Preset& fitted,
                            const Observations& observations) {
  const auto* quantity = find_quantity(observations, fitted.name);
  std::vector<Formula> observed;
  std::vector<std::string> absent;
  for (const auto& name : entry.formula.names()) {
    const auto encoding = block.encodings.contains(name) ? block.encodings.at(name) : name;
    const auto twin = std::ranges::find_if(observations.events, [&](const ObservedEvent& event) {
      return same_encoding(event.encoding.empty() ? event.name : event.encoding, encoding);
    });
    const auto* event = twin != observations.events.end() ? &*twin : find_event(observations, name);
    if (event == nullptr) absent.push_back(name);
    observed.push_back(event != nullptr ? single_term(event->name) : Formula());
  }
  const auto formula = substituted(entry.formula, observed);
  const auto terms = formula.terms();
  auto untried = fitted.lacks;
  std::erase_if(untried, [&](const auto& part) { return has_name(entry.lacks, part); });
  auto narrower = untried.empty() ? "" : "the new formula was not tested with " + join(untried);
  if (quantity == nullptr || (absent.empty() && terms &&
                              std::ranges::is_permutation(*terms, fitted.formula.terms().value_or(*terms))))
    return entry.evidence == Evidence::measured ? narrower : "";
  const auto assessment = assess_formula(make_target(observations, *quantity), formula);
  const bool refuted = assessment.judgement.missed > 0 || assessment.negative;
  if (absent.empty()) return refuted ? "" : "no kernel refutes it";
  // A suite spans the quantity's meaning, so its formula is better than one that cannot be judged, unless
  // the machine lacks a part of that meaning.
  // An older recording does not say which sources of misses it lacks.
  if (observations.source != Origin::imported && (quantity->lacks || !quantity->strays)) return narrower;
  // A table's is better than a mere guess at the event, but may lack the terms that its kernels never fired.
  if (refuted && entry.evidence == Evidence::unstated && observed.size() == 1) return "";
  return "there are no readings of " + first_few(absent);
}

/// Gives a name its fitted encoding. Other entries that used the name go on counting what they did.
void set_encoding(PmuPresets& block, const Preset& fitted, const std::string& name,
                  const std::string& encoding, std::vector<std::string>& notes) {
  const auto old = std::exchange(block.encodings[name], encoding);
  if (old.empty() || same_encoding(old, encoding)) return;
  for (auto& entry : block.presets) {
    if (entry.name == fitted.name || std::ranges::count(entry.formula.names(), name) == 0) continue;
    entry.formula = with_term_renamed(entry.formula, name, old);
    notes.push_back(fmt::format("{} {}: now names {}, since {} has become {}", block.name, entry.name, old,
                                name, encoding));
  }
}

}  // namespace

PresetTable fitted_table(const Observations& observations, std::span<const Fit> fits, Evidence least) {
  PmuPresets block{
      .name = observations.pmu, .core_type = observations.machine.core_type, .source = observations.source};
  if (observations.machine.arch == "ptx") {
    block.component = "cuda";
  } else if (observations.source == Origin::hardware) {
    block.cpus = observations.cpus;
    if (!has_name(block.cpus, block.name)) block.aliases = {block.name};
  }
  for (const auto& fit : fits) {
    const bool verified = fit.verdict == Verdict::verified;
    if (!verified && (fit.verdict != Verdict::approximate || least == Evidence::measured)) continue;
    const auto* quantity = find_quantity(observations, fit.quantity);
    const auto lacks =
        (quantity != nullptr ? quantity->lacks : std::nullopt).value_or(std::vector<std::string>{});
    // In use, this table goes before the shipped one, whose formula is for the whole meaning.
    if (!lacks.empty() && quantity->shipped && !fit.shipped) continue;
    Preset preset{.name = fit.preset.empty() ? fit.quantity : fit.preset,
                  .formula = Formula::sum(fit.terms),
                  .description = quantity != nullptr ? quantity->description : "",
                  .evidence = verified ? Evidence::measured : Evidence::approximate,
                  .basis = basis_of(observations),
                  .error = fit.error,
                  .kernels = fit.kernels,
                  .together = fit.together,
                  .caveats = fit.caveats,
                  .conditions = conditions_of(observations),
                  .lacks = lacks};
    if (!verified) preset.caveats.insert(preset.caveats.begin(), fit.reason);
    if (fit.shipped && fit.shipped->outcome != ShippedVerdict::Outcome::refuted)
      std::ranges::copy(fit.shipped->formula.caveats, std::back_inserter(preset.caveats));
    block.presets.push_back(std::move(preset));
    for (const auto& term : fit.terms) {
      const auto* event = find_event(observations, term.name);
      if (event != nullptr && !event->encoding.empty()) block.encodings[term.name] = event->encoding;
    }
  }
  return block.presets.empty() ? PresetTable{} : PresetTable{{block}};
}

PresetTable fitted_table(const Recording& recording, const std::string& file, std::span<const Fit> fits) {
  auto observations = observe(recording);
  observations.files = {file};
  return fitted_table(observations, fits);
}

std::vector<std::string> update_table(PresetTable& table, const PresetTable& fitted,
                                      const Observations& observations) {
  std::vector<std::string> notes;
  for (const auto& source : fitted.pmus) {
    separate_shared_block(table, source);
    for (const auto& preset : source.presets) {
      if (!displace_rival(table, source, preset, notes)) continue;
      auto& block = block_for(table, source, preset);
      const auto entry = entry_named(block, preset.name);
      if (entry == block.presets.end()) {
        block.presets.push_back(preset);
      } else if (entry->evidence > preset.evidence) {
        notes.push_back(held_back(block, *entry));
        continue;
      } else if (const auto why = why_entry_stays(block, *entry, preset, observations); !why.empty()) {
        notes.push_back(fmt::format("{} {}: kept {}, since {}; delete it to let {} in", block.name,
                                    entry->name, entry->formula.text(), why, preset.formula.text()));
        continue;
      } else {
        const auto old = std::exchange(*entry, preset);
        if (!old.description.empty()) entry->description = old.description;
        entry->summary = old.summary;
        if (old.formula.text() != preset.formula.text()) {
          notes.push_back(fmt::format("{} {}: replaced {}", block.name, preset.name, old.formula.text()));
        } else if (!preset.together) {
          entry->together = old.together;
        }
      }
      block.source = source.source;
      block.core_type = source.core_type;
      for (const auto& cpu : source.cpus) {
        if (!cpu_matches(block.cpus, cpu)) block.cpus.push_back(cpu);
      }
      for (const auto& name : preset.formula.names()) {
        if (source.encodings.contains(name))
          set_encoding(block, preset, name, source.encodings.at(name), notes);
      }
    }
  }
  return notes;
}

}  // namespace catkit
