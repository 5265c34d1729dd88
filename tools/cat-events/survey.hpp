// Which components, presets and native events there are, and which of them run here.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catkit/base/topology.hpp"
#include "catkit/engine.hpp"

namespace catkit {

struct SurveyRequest {
  std::vector<std::string> search;  ///< words that must all be in a name or description
  std::vector<std::string> names;   ///< describe these alone
  std::vector<std::string> with;    ///< try each event in one set with these
  std::string component;
  std::string libpfm_table;  ///< list this table instead, with no trial
  std::string chip;          ///< or this NVIDIA chip's metrics
  bool presets = true;
  bool natives = true;
  bool only_available = false;
};

struct SurveyedComponent {
  const RegisteredComponent* component;
  std::optional<Refused> absence;
};

struct SurveyedEvent {
  Event event;
  std::optional<Trial> trial;  ///< none if it was not tried
};

struct Survey {
  std::vector<SurveyedComponent> components;
  std::optional<Topology> topology;    ///< if sysdetect is among them, and available
  std::vector<SurveyedEvent> presets;  ///< with rates and formulas
  std::vector<SurveyedEvent> natives;
  std::optional<std::size_t> passes;  ///< how many the named metrics of a chip take together
};

Survey survey_events(const SurveyRequest& request);

}  // namespace catkit
