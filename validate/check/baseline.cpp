#include "catkit/validate/check/baseline.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "catkit/base/text.hpp"
#include "catkit/base/toml.hpp"

namespace catkit {
namespace {

struct BaselineEntry {
  std::vector<std::string> pmus;  ///< empty for any
  std::optional<std::string> term;
  std::string reason;
  Location where;
  bool used = false;

  [[nodiscard]] bool names(const std::string& pmu) const { return find_ignoring_case(pmus, pmu) != nullptr; }
  [[nodiscard]] bool covers(const Finding& finding) const {
    return (pmus.empty() || names(finding.pmu)) && (!term || equal_ignoring_case(*term, finding.term));
  }
};

/// By rule and preset.
using Baseline = std::multimap<std::pair<std::string, std::string>, BaselineEntry>;

Baseline read_baseline(const std::filesystem::path& path) {
  const auto document = Toml::read(path);
  document.allow_keys({"accept"});
  Baseline baseline;
  for (const auto& item : document.items_at("accept")) {
    item.allow_keys({"rule", "preset", "pmu", "term", "reason"});
    BaselineEntry entry{
        .pmus = item.texts_at("pmu"), .reason = item.at("reason").text(), .where = item.where()};
    if (trim(entry.reason).empty()) item.at("reason").fail("say why the finding is accepted");
    if (const auto term = item.find("term")) entry.term = term->text();
    baseline.emplace(std::pair(lower(item.at("rule").text()), upper(item.text_at("preset"))),
                     std::move(entry));
  }
  return baseline;
}

}  // namespace

void apply_baseline(const std::filesystem::path& path, const std::string& only_pmu, Check& check) {
  auto baseline = read_baseline(path);
  std::vector<Finding> fresh;
  for (auto& finding : check.findings) {
    const auto [first, last] = baseline.equal_range({finding.rule, upper(finding.preset)});
    const auto entry =
        std::find_if(first, last, [&](const auto& pair) { return pair.second.covers(finding); });
    if (entry == last) {
      fresh.push_back(std::move(finding));
    } else {
      entry->second.used = true;
      check.accepted.push_back({std::move(finding), entry->second.reason});
    }
  }
  check.findings = std::move(fresh);
  for (const auto& [key, entry] : baseline) {
    if (!entry.used && (only_pmu.empty() || entry.names(only_pmu)))
      check.notes.push_back(fmt::format("{}: this run has no such finding as {} {}", entry.where.text(),
                                        key.first, key.second));
  }
}

std::string baseline_text(const Check& check, const std::string& reason) {
  std::map<std::tuple<std::string, std::string, std::string>, std::set<std::string>> pmus;
  for (const auto& finding : check.findings) {
    if (finding.severity == Severity::error)
      pmus[{finding.preset, finding.rule, finding.term}].insert(toml_quoted(finding.pmu));
  }
  std::string text;
  for (const auto& [key, quoted] : pmus) {
    const auto& [preset, rule, term] = key;
    text += fmt::format("\n[[accept]]\nrule = {}\npreset = {}\n", toml_quoted(rule), toml_quoted(preset));
    text += fmt::format("pmu = [{}]\n", join(texts_of(quoted)));
    if (!term.empty()) text += fmt::format("term = {}\n", toml_quoted(term));
    text += fmt::format("reason = {}\n", toml_quoted(reason));
  }
  return text;
}

}  // namespace catkit
