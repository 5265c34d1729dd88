// A survey of events as text and as JSON.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "catkit/tools/cat-events/survey.hpp"

namespace catkit {

std::string components_text(const Survey& survey);
std::string topology_text(const Topology& topology);
/// A line per event, or with `detail` a paragraph.
std::string events_text(const Survey& survey, bool detail);
nlohmann::ordered_json survey_json(const Survey& survey);

}  // namespace catkit
