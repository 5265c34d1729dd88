#include "catkit/validate/summary/check_summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "catkit/base/text.hpp"
#include "catkit/base/wording.hpp"

namespace catkit {
namespace {

using CheckJson = nlohmann::ordered_json;

std::string finding_line(const FindingGroup& group) {
  const auto& finding = group.first;
  const auto pmus = join(group.pmus);
  auto subject = finding.preset + (finding.preset.empty() || pmus.empty() ? "" : " on ") + pmus;
  auto line = fmt::format("{}: {}: {}{}{} [{}]", finding.where.text(), name_of(finding.severity), subject,
                          subject.empty() ? "" : ": ", finding.message, finding.rule);
  std::ranges::replace(line, '\n', ' ');  // a name must not forge a line of its own
  return line + "\n";
}

std::string verdict_lines(const Check& check) {
  std::string text;
  std::string heading;
  for (const auto& verdict : check.verdicts) {
    if (auto next = fmt::format("\n{}, on {} counts:\n", verdict.pmu, name_of(verdict.source));
        next != heading)
      text += heading = std::move(next);
    const auto claim = verdict.evidence == Evidence::unstated
                           ? ""
                           : fmt::format(" (listed as {})", name_of(verdict.evidence));
    text +=
        fmt::format("  {:<14} {:<13} {}{}\n", verdict.preset, name_of(verdict.ruling), verdict.reason, claim);
    for (const auto& line : verdict_details(verdict)) text += "      " + line + "\n";
  }
  return text.empty() ? text : text + "\n";
}

CheckJson finding_json(const Finding& finding) {
  CheckJson json;
  json["severity"] = name_of(finding.severity);
  json["rule"] = finding.rule;
  json["pmu"] = finding.pmu;
  json["preset"] = finding.preset;
  json["line"] = finding.where.line;
  json["message"] = finding.message;
  json["term"] = finding.term;
  return json;
}

CheckJson verdict_json(const PresetVerdict& verdict) {
  constexpr std::size_t most_kernels = 100;
  CheckJson json;
  json["preset"] = verdict.preset;
  json["verdict"] = name_of(verdict.ruling);
  json["pmu"] = verdict.pmu;
  json["line"] = verdict.where.line;
  json["formula"] = verdict.formula;
  json["evidence"] = name_of(verdict.evidence);
  json["source"] = name_of(verdict.source);
  json["reason"] = verdict.reason;
  json["error"] = verdict.error ? CheckJson(*verdict.error) : CheckJson();
  json["evidence_bits"] = std::floor(verdict.bits);
  json["overhead"] = verdict.overhead;
  json["caveats"] = verdict.caveats;
  json["missed"] = verdict.kernels.size();
  json["kernels"] = CheckJson::array();
  for (const auto& kernel : std::span(verdict.kernels).first(std::min(most_kernels, verdict.kernels.size())))
    json["kernels"].push_back(
        {{"name", kernel.name}, {"measured", kernel.measured}, {"expected", kernel.expected}});
  json["cause"] = verdict.cause.empty() ? CheckJson() : CheckJson(verdict.cause);
  json["right"] = nullptr;
  for (const auto& term : verdict.right) json["right"][term.name] = term.weight;
  return json;
}

CheckJson coverage_json(const PmuCoverage& pmu, bool faulty) {
  CheckJson json;
  json["name"] = pmu.name;
  json["core_type"] = pmu.core_type;
  json["status"] = !pmu.unchecked.empty() || pmu.presets.empty() ? "unchecked" : faulty ? "failed" : "passed";
  json["presets"] = CheckJson::object();
  for (const auto& [name, evidence] : pmu.presets) json["presets"][name] = name_of(evidence);
  json["missing"] = pmu.missing;
  json["unchecked_terms"] = pmu.unchecked;
  return json;
}

}  // namespace

std::vector<FindingGroup> grouped(const std::vector<Finding>& findings) {
  std::vector<FindingGroup> groups;
  std::map<std::string, std::size_t> positions;
  std::set<std::pair<std::size_t, std::string>> listed;
  for (const auto& finding : findings) {
    // A finding on several presets names all their lines in its message.
    const bool shared = finding.rule == "parts-do-not-sum" || finding.rule == "distinct-presets-identical";
    const auto key =
        fmt::format("{} {} {}", finding.rule,
                    shared ? "" : std::to_string(finding.where.line) + finding.preset, finding.message);
    const auto [position, added] = positions.emplace(key, groups.size());
    if (added) groups.push_back({finding});
    if (!finding.pmu.empty() && listed.emplace(position->second, finding.pmu).second)
      groups[position->second].pmus.push_back(finding.pmu);
  }
  return groups;
}

std::vector<std::string> verdict_details(const PresetVerdict& verdict) {
  constexpr std::size_t shown = 5;
  std::vector<std::string> lines;
  for (const auto& kernel : std::span(verdict.kernels).first(std::min(shown, verdict.kernels.size())))
    lines.push_back(
        fmt::format("{}: measured {:.10g}, expected {}", kernel.name, kernel.measured,
                    std::isnan(kernel.expected) ? "0 or more" : fmt::format("{:.10g}", kernel.expected)));
  if (verdict.kernels.size() > shown)
    lines.push_back(fmt::format("and {} more", verdict.kernels.size() - shown));
  if (!verdict.cause.empty()) lines.push_back("likely cause: " + verdict.cause);
  if (!verdict.right.empty()) lines.push_back("right formula: " + Formula::sum(verdict.right).text());
  lines.insert(lines.end(), verdict.caveats.begin(), verdict.caveats.end());
  return lines;
}

std::string check_totals(const Check& check) {
  const auto groups = grouped(check.findings);
  const std::size_t errors =
      std::ranges::count(groups, Severity::error, [](auto& group) { return group.first.severity; });
  auto text = count_of(errors, "error") + ", " + count_of(groups.size() - errors, "warning");
  std::vector<Finding> accepted;
  accepted.reserve(check.accepted.size());
  for (const auto& entry : check.accepted) accepted.push_back(entry.finding);
  if (!accepted.empty()) text += fmt::format(", {} accepted by the baseline", grouped(accepted).size());
  const auto unchecked = std::ranges::count_if(check.pmus, [](auto& pmu) { return !pmu.unchecked.empty(); });
  text += "; " + count_of(check.pmus.size(), "PMU");
  if (unchecked > 0) text += fmt::format(", {} with event names unchecked", unchecked);
  std::map<Ruling, int> rulings;
  for (const auto& verdict : check.verdicts) ++rulings[verdict.ruling];
  for (const auto& [ruling, count] : rulings)
    text += fmt::format("{} {} {}", ruling == rulings.begin()->first ? ";" : ",", count, name_of(ruling));
  return check.decided() ? text
                         : text + (check.judged ? "; no preset could be decided" : "; no preset is defined");
}

std::string evidence_totals(const PmuCoverage& pmu) {
  std::map<Evidence, int> counts;
  for (const auto& [name, evidence] : pmu.presets) ++counts[evidence];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [evidence, count] : counts)
    parts.push_back(fmt::format(
        "{} {}", count, evidence == Evidence::unstated ? "with no stated evidence" : name_of(evidence)));
  return parts.empty() ? "none" : join(parts);
}

std::string check_text(const Check& check, bool coverage) {
  std::string text;
  for (const auto& group : grouped(check.findings)) text += finding_line(group);
  text += verdict_lines(check);
  std::vector<std::string> unchecked;
  for (const auto& pmu : check.pmus) {
    if (!pmu.unchecked.empty()) unchecked.push_back(pmu.name);
    const bool stated =
        std::ranges::any_of(pmu.presets, [](auto& entry) { return entry.second != Evidence::unstated; });
    if (coverage || stated) text += fmt::format("{}: presets: {}\n", pmu.name, evidence_totals(pmu));
    if (coverage)
      text += fmt::format("{}: {} missing: {}\n", pmu.name, pmu.missing.size(), join(pmu.missing, " "));
  }
  if (!unchecked.empty())
    text += fmt::format("unchecked, for want of an event list here: {}\n", join(unchecked));
  for (const auto& note : check.notes) text += "note: " + note + "\n";
  return text + fmt::format("{}: {}\n", check.file, check_totals(check));
}

CheckJson check_json(const Check& check) {
  CheckJson json{{"table", check.file}};
  for (const auto* key : {"findings", "accepted", "verdicts", "pmus"}) json[key] = CheckJson::array();
  std::set<std::string> faulty;
  for (const auto& finding : check.findings) {
    json["findings"].push_back(finding_json(finding));
    if (finding.severity == Severity::error) faulty.insert(finding.pmu);
  }
  for (const auto& [finding, reason] : check.accepted)
    json["accepted"].emplace_back(finding_json(finding))["reason"] = reason;
  for (const auto& verdict : check.verdicts) json["verdicts"].push_back(verdict_json(verdict));
  for (const auto& pmu : check.pmus)
    json["pmus"].push_back(coverage_json(pmu, faulty.contains(pmu.name) || faulty.contains("")));
  json["notes"] = check.notes;
  return json;
}

}  // namespace catkit
