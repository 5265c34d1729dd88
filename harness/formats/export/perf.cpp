// Writes metrics in the JSON form of Linux's tools/perf/pmu-events.
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <set>

#include "catkit/base/encoding.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/formats/export/exporters.hpp"

namespace catkit {
namespace {

/// perf knows none of libpfm4's names, so a term goes by its encoding wherever that is known.
std::string known_encoding(const PmuPresets& pmu, const std::string& term, const EventCatalogue& catalogue) {
  if (const auto given = pmu.encodings.find(term); given != pmu.encodings.end()) return given->second;
  for (const auto& name : names_of(pmu)) {
    const auto list = catalogue.find(pmu_key(pmu, name));
    if (list != catalogue.end() && list->second.contains(term)) return list->second.at(term).encoding;
  }
  return "";
}

/// perf labels each event of a metric with its own text, and its parser refuses a raw code as a label.
std::string with_pmu(const PmuPresets& pmu, const std::string& encoding) {
  const auto raw = parse_raw_code(encoding);
  if (!raw) return encoding;
  return Encoding{{*raw}}.text(!pmu.core_type.empty() ? pmu.core_type : is_arm(pmu) ? "armv8_pmuv3" : "cpu");
}

/// In a metric, "@" stands for an event's slash, and "-", "," and "=" need a backslash.
std::string metric_operand(const std::string& event) {
  std::string operand;
  for (const char c : event) {
    if (c == '-' || c == ',' || c == '=') {
      operand += '\\';
    } else if (std::isalnum(static_cast<unsigned char>(c)) == 0 &&
               std::string_view("_./").find(c) == std::string_view::npos) {
      throw InputError(fmt::format("perf cannot read the term \"{}\"", event));
    }
    operand += c == '/' ? '@' : c;
  }
  return operand;
}

}  // namespace

ExportedTable export_perf_metrics(const PmuPresets& pmu, const EventCatalogue& catalogue) {
  ExportedTable exported;
  std::set<std::string> by_name;
  const auto spell = [&](const std::string& term) {
    auto event = parse_raw_code(term) ? term : known_encoding(pmu, term, catalogue);
    // An Arm PMU's name in sysfs depends on the firmware, while its events go by Arm's names everywhere.
    if (is_arm(pmu) && event != term) event.clear();
    if (!event.empty()) return metric_operand(with_pmu(pmu, event));
    if (std::ranges::count(term, ':') > 1 || has_modifier(term))
      throw InputError(fmt::format("perf has no name for {}, and its encoding is unknown", term));
    event = term;
    std::ranges::replace(event, ':', '.');
    by_name.insert(event);
    return metric_operand(event);
  };
  auto metrics = nlohmann::ordered_json::array();
  export_presets(pmu, exported.notes, [&](const Preset& preset) {
    if (!pmu.component.empty()) throw InputError("perf counts no GPU event");
    nlohmann::ordered_json metric;
    metric["MetricName"] = preset.name;
    metric["MetricExpr"] = spelled_formula(preset.formula, spell);
    metric["MetricGroup"] = "catkit";
    metric["BriefDescription"] = one_line(preset.description.empty() ? preset.name : preset.description);
    metric["PublicDescription"] =
        one_line(fmt::format("{}. {}", preset.formula.text(), evidence_text(preset)));
    if (!pmu.core_type.empty()) metric["Unit"] = pmu.core_type;
    metrics.push_back(std::move(metric));
  });
  if (!by_name.empty())
    exported.notes.push_back(
        fmt::format("{}: perf must know these terms by name: {}", pmu.name, join(texts_of(by_name))));
  exported.text = metrics.dump(4, ' ', false, nlohmann::ordered_json::error_handler_t::replace) + "\n";
  return exported;
}

}  // namespace catkit
