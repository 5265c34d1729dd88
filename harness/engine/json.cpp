#include "catkit/harness/engine/json.hpp"

#include <nlohmann/json.hpp>

namespace catkit {

nlohmann::ordered_json count_json(const Event& event, const Value& value, std::string_view reason) {
  nlohmann::ordered_json count{{"event", event.name},
                               {"value", nullptr},
                               {"status", name_of(value.status())},
                               {"unit", event.unit},
                               {"running_share", value.running_share()}};
  if (const auto number = value.number()) count["value"] = *number;
  if (const auto integer = value.integer(); integer && value.is_integer()) count["value"] = *integer;
  if (!event.presets.empty()) count["definitions"] = definitions_json(event);
  if (!reason.empty()) count["reason"] = reason;
  return count;
}

nlohmann::ordered_json definitions_json(const Event& event) {
  auto list = nlohmann::ordered_json::array();
  for (const auto& [preset, table, core_type, formula] : event.presets) {
    list.push_back({{"preset", preset.name},
                    {"table", table},
                    {"core_type", core_type},
                    {"formula", preset.formula.text()},
                    {"opens_as", formula.text()},
                    {"evidence", name_of(preset.evidence)},
                    {"basis", preset.basis},
                    {"caveats", preset.caveats},
                    {"where", preset.where.text()}});
  }
  return list;
}

}  // namespace catkit
