#include "catkit/validate/check/lint.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "catkit/base/encoding.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/formats/papi_formula.hpp"
#include "catkit/harness/presets/joining.hpp"
#include "catkit/harness/presets/quantity.hpp"
#include "catkit/harness/presets/standard.hpp"
#include "catkit/validate/check/identity.hpp"
#include "catkit/validate/check/relations.hpp"

namespace catkit {
namespace {

void check_preset_name(const PmuView& pmu, const Preset& preset, std::vector<Finding>& findings) {
  const auto& name = preset.name;
  if (!upper(name).starts_with("PAPI_") || is_standard_preset(name) ||
      find_quantity(shipped_quantities(), name) != nullptr)
    return;
  const auto& standard = standard_presets();
  const auto nearest = suggestion(name, pmu.block().component.empty() ? standard.names : standard.gpu_names);
  findings.push_back(pmu.finding(Severity::error, "unknown-preset", preset,
                                 "the name is not one of PAPI's presets" + nearest));
}

void check_listed_term(const PmuView& pmu, const Preset& preset, const std::string& term,
                       const CatalogueEntry& entry, std::vector<Finding>& findings) {
  constexpr std::array<const char*, 5> rules{"", "unknown-event", "unknown-umask", "umask-combination",
                                             "bad-modifier"};
  const auto given = pmu.block().encodings.find(term);
  const bool encoded = given != pmu.block().encodings.end();
  if (entry.outcome != CatalogueEntry::Outcome::found) {
    // catkit counts such a term by its encoding, so only the name is in doubt.
    const auto message =
        fmt::format("{}: {}", term, entry.detail) +
        (encoded ? fmt::format(" (it is counted as {}, which is unchecked)", given->second) : "");
    findings.push_back(pmu.finding(encoded ? Severity::warning : Severity::error,
                                   rules[static_cast<std::size_t>(entry.outcome)], preset, message, term));
    return;
  }
  const auto theirs = Encoding::parse(entry.encoding);
  const auto ours = pmu.identity(term);
  if (!encoded || !theirs || ours == theirs->text() || equal_ignoring_case(ours, term)) return;
  const bool provable = Encoding::parse(ours).has_value();
  findings.push_back(pmu.finding(
      provable ? Severity::error : Severity::warning, "encoding-mismatch", preset,
      fmt::format("the table encodes {} as {}, {} {}", term, ours,
                  provable ? "but libpfm4 as" : "which cannot be compared with libpfm4's", theirs->text()),
      term));
}

void check_repeated_events(const PmuView& pmu, const Preset& preset, std::vector<Finding>& findings) {
  const auto& names = preset.formula.names();
  const auto terms = preset.formula.terms();
  std::map<std::string, std::size_t> firsts;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto [first, added] = firsts.emplace(pmu.identity(names[i]), i);
    if (added) continue;
    const double product = terms ? (*terms)[i].weight * (*terms)[first->second].weight : 0;
    const auto* effect = product > 0   ? "is counted twice"
                         : product < 0 ? "is subtracted from itself"
                                       : "takes two counters";
    findings.push_back(pmu.finding(product != 0 ? Severity::error : Severity::warning, "same-encoding-twice",
                                   preset,
                                   fmt::format("{} and {} are one event, {}, which {}", names[first->second],
                                               names[i], first->first, effect),
                                   names[i]));
  }
}

void check_arithmetic(const PmuView& pmu, const Preset& preset, std::vector<Finding>& findings) {
  const auto& formula = preset.formula;
  const auto fault = [&](const std::string& message) {
    findings.push_back(pmu.finding(Severity::error, "bad-formula", preset, message));
  };
  // Square roots of distinct numbers make a zero divisor by chance unlikely.
  std::vector<double> values(formula.names().size());
  for (std::size_t i = 0; i < values.size(); ++i)
    values[i] = std::sqrt(1000.3 + 7.0 * static_cast<double>(i * i));
  const auto terms = formula.terms();
  if (!std::isfinite(formula.evaluate(values))) {
    fault("the formula divides by zero");
  } else if (values.empty() ||
             (terms && std::ranges::all_of(*terms, [](auto& term) { return term.weight == 0; }))) {
    fault("the formula's value depends on no event");
  } else if (terms && std::ranges::none_of(*terms, [](auto& term) { return term.weight > 0; })) {
    fault("the formula's value is never positive");
  }
}

/// In PAPI's CSV these faults belong to a line, and the reader finds them. Here they matter less or more.
void check_toml_terms(const PmuView& pmu, const Preset& preset, std::vector<Finding>& findings) {
  const auto& names = preset.formula.names();
  if (names.size() > papi_most_terms) {
    findings.push_back(pmu.finding(
        Severity::warning, "too-many-terms", preset,
        fmt::format("the formula has {} terms, and PAPI reads {}", names.size(), papi_most_terms)));
  }
  for (const auto& term : names) {
    if (!is_standard_preset(term)) continue;
    findings.push_back(pmu.finding(Severity::error, "unknown-event", preset,
                                   term + " is a preset, and a formula takes only native events", term));
  }
}

void check_presets(const PmuView& pmu, const SeenEvents& seen, Lint& lint) {
  const auto& block = pmu.block();
  PmuCoverage coverage{.name = pmu.name(), .core_type = block.core_type};
  const bool from_toml = lower(block.where.file).ends_with(".toml");
  std::set<std::string> unchecked;
  std::set<std::string> defined;
  for (const auto& preset : block.presets) {
    coverage.presets[preset.name] = preset.evidence;
    defined.insert(upper(preset.name));
    check_preset_name(pmu, preset, lint.findings);
    for (const auto& term : preset.formula.names()) {
      const auto* entry = pmu.entry(term);
      const bool found = entry != nullptr && entry->outcome == CatalogueEntry::Outcome::found;
      if (term == clock_rate_name || is_standard_preset(term) || (!found && seen(block, term))) continue;
      if (entry == nullptr) {
        unchecked.insert(term);
      } else {
        check_listed_term(pmu, preset, term, *entry, lint.findings);
      }
    }
    check_repeated_events(pmu, preset, lint.findings);
    check_arithmetic(pmu, preset, lint.findings);
    if (from_toml) check_toml_terms(pmu, preset, lint.findings);
    if (preset.together == false) {
      lint.findings.push_back(pmu.finding(Severity::warning, "not-together", preset,
                                          "the table says that its events cannot be counted together"));
    }
  }
  for (const auto& name : block.component.empty() ? standard_presets().names : standard_presets().gpu_names) {
    if (!defined.contains(name)) coverage.missing.push_back(name);
  }
  coverage.unchecked.assign(unchecked.begin(), unchecked.end());
  lint.pmus.push_back(std::move(coverage));
}

/// Equal for the blocks that the engine serves together.
std::string machine_key(const PmuView& pmu) {
  const auto& block = pmu.block();
  return fmt::format("{}\n{}\n{}\n{}", pmu_key(block, pmu.name()), block.pfm_number.value_or(-1),
                     block.core_type, name_of(may_be_pmu(block.source) ? Origin::unstated : block.source));
}

/// The relations among the entries of several blocks that hold under no conditions.
void check_across_blocks(std::span<const PmuView> views, const EventCatalogue& catalogue,
                         std::vector<Finding>& findings) {
  std::vector<PmuPresets> parts;
  std::vector<const PmuPresets*> blocks;
  parts.reserve(views.size());
  for (const auto& view : views) {
    if (!may_share_cpu(views[0].block(), view.block())) continue;
    blocks.push_back(&parts.emplace_back(view.block()));
    std::erase_if(parts.back().presets, [](const Preset& preset) { return !preset.conditions.empty(); });
  }
  std::vector<std::string> redefined;
  const auto joined = joined_block(blocks, redefined);
  for (auto& finding : check_relations(PmuView(joined, views[0].name(), catalogue))) {
    const auto same = [&](const Finding& other) {
      return other.where.line == finding.where.line && other.pmu == finding.pmu &&
             other.message == finding.message;
    };
    if (std::ranges::none_of(findings, same)) findings.push_back(std::move(finding));
  }
}

/// Two blocks may serve one PMU if their entries differ in core type, stand-in or conditions.
void check_redefinitions(const PmuView& pmu, std::map<std::string, const Preset*>& firsts,
                         std::vector<Finding>& findings) {
  for (const auto& preset : pmu.block().presets) {
    auto key = machine_key(pmu) + "\n" + upper(preset.name);
    for (const auto& [name, value] : preset.conditions) key += fmt::format("\n{}={}", name, value);
    const auto [earlier, added] = firsts.emplace(std::move(key), &preset);
    if (added) continue;
    const auto& other = *earlier->second;
    findings.push_back(pmu.finding(
        other.formula == preset.formula ? Severity::warning : Severity::error, "redefined", preset,
        fmt::format("is also defined at line {}, as {}", other.where.line, other.formula.text())));
  }
}

}  // namespace

Lint lint_table(const PresetTable& table, const EventCatalogue& catalogue, const SeenEvents& seen) {
  Lint lint;
  std::map<std::string, const Preset*> first_definitions;
  std::map<std::string, std::vector<PmuView>> machines;
  for (const auto& block : table.pmus) {
    for (const auto& pmu : views_of(block, catalogue)) {
      check_presets(pmu, seen, lint);
      check_redefinitions(pmu, first_definitions, lint.findings);
      std::ranges::move(check_relations(pmu), std::back_inserter(lint.findings));
      machines[machine_key(pmu)].push_back(pmu);
    }
  }
  for (const auto& [key, views] : machines) {
    if (views.size() > 1) check_across_blocks(views, catalogue, lint.findings);
  }
  return lint;
}

}  // namespace catkit
