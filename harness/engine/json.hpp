// Events and values as JSON, alike in the commands and in the report on regions.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "catkit/harness/engine/names.hpp"

namespace catkit {

/// The value is null unless a number was counted.
nlohmann::ordered_json count_json(const Event& event, const Value& value, std::string_view reason = "");

/// A preset's table entries, each with its formula, evidence, caveats and place.
nlohmann::ordered_json definitions_json(const Event& event);

}  // namespace catkit
