#include "catkit/validate/check/check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

#include "catkit/base/cpu.hpp"
#include "catkit/base/text.hpp"

namespace catkit {
namespace {

bool is_one_block(const PresetTable& table) {
  const auto line = [](const Preset& preset) { return preset.where.line; };
  return std::ranges::all_of(table.pmus, [&](const PmuPresets& pmu) {
    return std::ranges::equal(pmu.presets, table.pmus[0].presets, {}, line, line);
  });
}

/// Whether the engine would pass the block over on the CPU that was measured. A GPU's goes by name alone.
bool is_for_another_cpu(const PmuPresets& block, const Observations& observations) {
  const auto& machine = observations.machine;
  return observations.source == Origin::hardware && block.component.empty() && !machine.cpu_id.empty() &&
         excludes_cpu(block, machine.cpu_id, machine.core_type);
}

/// A formula can be right as it is written, and still not be what PAPI computes.
void withhold_if_misread(const std::vector<Finding>& findings, PresetVerdict& verdict) {
  if (verdict.ruling != Ruling::pass) return;
  constexpr std::array<std::string_view, 8> rules{"misread-formula",  "infix-grouping",    "stack-too-deep",
                                                  "too-many-terms",   "misread-reference", "malformed-line",
                                                  "trailing-comment", "unreachable"};
  const auto misread = std::ranges::find_if(findings, [&](const Finding& finding) {
    return finding.where.line == verdict.where.line && !finding.pmu.empty() &&
           (finding.rule != "trailing-comment" || finding.severity == Severity::error) &&
           (finding.rule != "unreachable" || equal_ignoring_case(finding.pmu, verdict.pmu)) &&
           std::ranges::count(rules, finding.rule) > 0;
  });
  if (misread == findings.end()) return;
  verdict.ruling = Ruling::inconclusive;
  verdict.reason = fmt::format("it is right as written, but PAPI reads it otherwise ({})", misread->rule);
}

/// By recording and name, the first entry with conditions that hold there.
using Specialised = std::map<std::pair<const Observations*, std::string>, const Preset*>;

void add_verdicts(const ParsedTable& parsed, const Observations& observations, const PmuView& pmu,
                  FitCache& fits, Specialised& specialised, Check& check) {
  for (const auto& preset : pmu.block().presets) {
    auto& ahead = specialised[{&observations, preset.name}];
    auto verdict = judge_preset(observations, pmu, preset, fits, ahead);
    if (ahead == nullptr && observations.source != Origin::imported && !preset.conditions.empty() &&
        unmet_condition(observations, preset).empty())
      ahead = &preset;
    withhold_if_misread(parsed.findings, verdict);
    if (verdict.ruling == Ruling::wrong) {
      const auto& worst = verdict.kernels[0];
      auto message = fmt::format("{}; {} reads {:.10g}", verdict.reason, worst.name, worst.measured);
      if (!std::isnan(worst.expected)) message += fmt::format(" for {:.10g}", worst.expected);
      check.findings.push_back(pmu.finding(Severity::error, "wrong-count", preset, message));
    }
    check.verdicts.push_back(std::move(verdict));
    // Any quantity of the input may be judged, under its own name.
    if (find_quantity(observations, preset.name) == nullptr) continue;
    std::erase_if(check.findings, [&](const Finding& finding) {
      return finding.rule == "unknown-preset" && finding.preset == preset.name;
    });
  }
  for (const auto& lost : parsed.unread) {
    if (lost.pmu != pmu.block().name || lost.preset.empty()) continue;
    check.verdicts.push_back({.pmu = pmu.name(),
                              .preset = lost.preset,
                              .where = lost.where,
                              .source = observations.source,
                              .reason = "its definition cannot be read"});
  }
}

}  // namespace

bool Check::failed() const { return std::ranges::count(findings, Severity::error, &Finding::severity) > 0; }

bool Check::decided() const {
  if (!judged) return std::ranges::any_of(pmus, [](const PmuCoverage& pmu) { return !pmu.presets.empty(); });
  return std::ranges::any_of(verdicts, [](auto& verdict) {
    return verdict.ruling == Ruling::pass || verdict.ruling == Ruling::wrong;
  });
}

void keep_pmu(ParsedTable& parsed, const std::string& name) {
  std::vector<std::string> known;
  std::vector<PmuPresets> kept;
  std::set<std::string> labels{""};
  for (auto& pmu : parsed.table.pmus) {
    const auto names = names_of(pmu);
    known.insert(known.end(), names.begin(), names.end());
    const auto match =
        std::ranges::find_if(names, [&](auto& other) { return equal_ignoring_case(other, name); });
    if (match == names.end()) continue;
    labels.insert(pmu.name);
    if (match != names.begin()) {
      pmu.name = *match;
      pmu.aliases = {*match};
    }
    kept.push_back(std::move(pmu));
  }
  if (kept.empty())
    throw InputError(fmt::format("the table has no PMU \"{}\"{}", name, suggestion(name, known)));
  for (auto* findings : {&parsed.findings, &parsed.unread}) {
    std::erase_if(*findings, [&](const Finding& finding) { return !labels.contains(finding.pmu); });
    for (auto& finding : *findings) finding.pmu = finding.pmu.empty() ? "" : kept[0].name;
  }
  parsed.table.pmus = std::move(kept);
}

std::vector<PmuView> blocks_for(const PresetTable& table, const Observations& observations,
                                const CheckInput& input) {
  const auto& catalogue = input.catalogue;
  std::vector<PmuView> by_name;
  std::vector<PmuView> by_cpu;
  for (const auto& block : table.pmus) {
    if (!block.core_type.empty() && !observations.machine.core_type.empty() &&
        block.core_type != observations.machine.core_type)
      continue;
    if (is_for_another_cpu(block, observations)) continue;
    const auto names = names_of(block);
    const auto match =
        std::ranges::find_if(names, [&](auto& name) { return equal_ignoring_case(name, observations.pmu); });
    if (match != names.end()) by_name.emplace_back(block, *match, catalogue);
    if (observations.source == Origin::hardware && cpu_matches(block.cpus, observations.machine.cpu_id))
      by_cpu.push_back(views_of(block, catalogue)[0]);
  }
  if (!by_name.empty()) return by_name;
  // A hybrid CPU's other core type gives the same names other meanings.
  if (by_cpu.empty() && input.pmu_chosen && observations.machine.core_type.empty())
    return {views_of(table.pmus[0], catalogue)[0]};
  // Another CPU's events can share names with these, but a stand-in's or a column's are what the user meant.
  if (observations.source == Origin::hardware || table.pmus.empty()) return by_cpu;
  if (is_one_block(table)) return {views_of(table.pmus[0], catalogue)[0]};
  if (observations.source != Origin::imported) return {};
  throw InputError({join(observations.files)},
                   fmt::format("names no PMU, and the table has {}; pick one with --pmu", table.pmus.size()));
}

Check check_table(const std::string& file, const ParsedTable& parsed, const CheckInput& input) {
  std::vector<std::pair<const Observations*, PmuView>> pairs;
  Check check{
      .file = file, .findings = parsed.findings, .judged = !input.observations.empty(), .notes = input.notes};
  for (const auto& observations : input.observations) {
    auto blocks = blocks_for(parsed.table, observations, input);
    for (const auto& block : parsed.table.pmus) {
      if (blocks.empty() && equal_ignoring_case(block.name, observations.pmu) &&
          is_for_another_cpu(block, observations))
        check.notes.push_back(
            fmt::format("catkit would not count with {} on {}: its cpus, core_type or source rule that out",
                        block.name, observations.machine.cpu_id));
    }
    if (observations.source == Origin::hardware && !blocks.empty() &&
        !equal_ignoring_case(blocks[0].name(), observations.pmu))
      check.notes.push_back(
          fmt::format("{} is judged on counts from {}", blocks[0].name(), observations.pmu));
    if (blocks.empty() && (observations.source == Origin::hardware || !observations.kernels.empty()))
      check.notes.push_back(
          fmt::format("the table has no block for {}; name one with --pmu", observations.pmu));
    for (auto& block : blocks) pairs.emplace_back(&observations, std::move(block));
    check.notes.insert(check.notes.end(), observations.caveats.begin(), observations.caveats.end());
    if (observations.source == Origin::hardware && !observations.machine.hypervisor.empty())
      check.notes.push_back("the counts were taken under " + observations.machine.hypervisor);
  }
  const bool one_block = is_one_block(parsed.table);
  auto lint =
      lint_table(parsed.table, input.catalogue, [&](const PmuPresets& block, const std::string& term) {
        return std::ranges::any_of(pairs, [&](const auto& pair) {
          const bool theirs =
              &pair.second.block() == &block || (one_block && pair.first->source != Origin::hardware);
          return theirs && find_event(*pair.first, term) != nullptr;
        });
      });
  check.pmus = std::move(lint.pmus);
  std::ranges::move(lint.findings, std::back_inserter(check.findings));
  std::ranges::copy(input.findings, std::back_inserter(check.findings));
  FitCache fits;
  Specialised specialised;
  for (const auto& [observations, pmu] : pairs)
    add_verdicts(parsed, *observations, pmu, fits, specialised, check);
  std::ranges::stable_sort(check.findings, {}, [](const Finding& finding) { return finding.where.line; });
  return check;
}

}  // namespace catkit
