#include "catkit/tools/cat-events/listing.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "catkit/components/perf/catalog.hpp"
#include "catkit/components/perf/group.hpp"
#include "catkit/harness/engine/json.hpp"
#include "catkit/harness/recording/recording.hpp"

namespace catkit {
namespace {

using Json = nlohmann::ordered_json;

/// What perf_event_open would be given, for a perf event that is not a formula.
std::optional<perf_event_attr> perf_attributes(const SurveyedEvent& row) {
  if (!row.trial || !row.event.is_perf() || !row.event.formula.empty()) return std::nullopt;
  const auto event = host_catalog().find(split_prefix(row.event.name).name);
  if (!event) return std::nullopt;
  return attributes_of({*event}, {}, true, false);
}

std::string_view availability(const SurveyedEvent& row) {
  if (!row.trial) return "not tried";
  return row.trial->ran() ? "available" : name_of(row.trial->status);
}

std::string event_line(const SurveyedEvent& row) {
  const auto& event = row.event;
  auto line = fmt::format("  {:<34} {:<13} {}", event.name, availability(row), event.description);
  if (!event.unit.empty()) line += fmt::format(" [{}]", event.unit);
  for (const auto& entry : event.presets)
    line += fmt::format("\n      = {} ({})", entry.preset.formula.text(), evidence_text(entry));
  return line + "\n";
}

std::string event_paragraph(const SurveyedEvent& row) {
  const auto& event = row.event;
  auto text = event.name + "\n";
  const auto field = [&](std::string_view label, std::string_view value) {
    if (!value.empty()) text += fmt::format("  {:<12} {}\n", label, value);
  };
  field("description", event.description);
  field("status", availability(row));
  field("reason", row.trial ? row.trial->reason : "");
  field("unit", event.unit);
  field("kind", event.kind != EventKind::counter ? std::string(name_of(event.kind)) : "");
  field("encoding", event.encoding);
  field("generic", event.generic);
  for (const auto& entry : event.presets) {
    field("formula", entry.preset.formula.text());
    field("evidence", evidence_text(entry));
    field("basis", entry.preset.basis);
    field("defined at", entry.preset.where.text());
  }
  field(event.presets.empty() ? "formula" : "opens as", event.formula);
  if (const auto attr = perf_attributes(row))
    field("attributes", fmt::format("type={} config={:#x} config1={:#x} config2={:#x}", attr->type,
                                    attr->config, attr->config1, attr->config2));
  return text + "\n";
}

Json event_json(const SurveyedEvent& row) {
  const auto& event = row.event;
  Json json{{"name", event.name},
            {"description", event.description},
            {"available", row.trial ? Json(row.trial->ran()) : nullptr},
            {"status", row.trial ? Json(name_of(row.trial->status)) : nullptr},
            {"reason", row.trial ? row.trial->reason : ""},
            {"unit", event.unit},
            {"kind", name_of(event.kind)}};
  if (event.component != nullptr) json["component"] = event.component->name;
  if (!event.encoding.empty()) json["encoding"] = event.encoding;
  if (!event.generic.empty()) json["generic"] = event.generic;
  if (!event.formula.empty()) json["formula"] = event.formula;
  if (!event.presets.empty()) json["definitions"] = definitions_json(event);
  if (const auto attr = perf_attributes(row)) {
    json["attributes"] = {{"type", attr->type},
                          {"config", fmt::format("{:#x}", attr->config)},
                          {"config1", fmt::format("{:#x}", attr->config1)},
                          {"config2", fmt::format("{:#x}", attr->config2)},
                          {"exclude_user", attr->exclude_user != 0},
                          {"exclude_kernel", attr->exclude_kernel != 0}};
  }
  return json;
}

}  // namespace

std::string components_text(const Survey& survey) {
  std::string text = "Components\n";
  for (const auto& [component, absence] : survey.components) {
    text += fmt::format("  {:<12} {:<13} {}\n", component->name,
                        absence ? name_of(absence->status()) : "available", component->description);
    if (absence) text += fmt::format("  {:<26} {}\n", "", absence->what());
  }
  return text + "\n";
}

std::string topology_text(const Topology& topology) {
  std::string text = "Topology\n";
  for (const auto& line : describe(topology)) text += fmt::format("  {:<14} {}\n", line.part, line.text);
  return text + "\n";
}

std::string events_text(const Survey& survey, bool detail) {
  std::string text;
  const auto section = [&](std::string_view title, const std::vector<SurveyedEvent>& rows) {
    if (rows.empty()) return;
    const auto ran =
        std::ranges::count_if(rows, [](const SurveyedEvent& row) { return row.trial && row.trial->ran(); });
    if (!detail)
      text += rows.front().trial ? fmt::format("{}: {} of {} available\n", title, ran, rows.size())
                                 : fmt::format("{}\n", title);
    for (const auto& row : rows) text += detail ? event_paragraph(row) : event_line(row);
    if (!detail) text += "\n";
  };
  section("Presets and rates", survey.presets);
  section("Native events", survey.natives);
  if (survey.passes) text += fmt::format("Passes needed to count these together: {}\n", *survey.passes);
  return text;
}

Json survey_json(const Survey& survey) {
  Json json{{"components", Json::array()}, {"presets", Json::array()}, {"events", Json::array()}};
  for (const auto& [component, absence] : survey.components) {
    json["components"].push_back({{"name", component->name},
                                  {"available", !absence},
                                  {"reason", absence ? absence->what() : ""},
                                  {"description", component->description}});
  }
  if (survey.topology) json["topology"] = Json::parse(json_text(*survey.topology));
  for (const auto& row : survey.presets) json["presets"].push_back(event_json(row));
  for (const auto& row : survey.natives) json["events"].push_back(event_json(row));
  if (survey.passes) json["passes"] = *survey.passes;
  return json;
}

}  // namespace catkit
