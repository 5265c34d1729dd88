// Comparing what each event read on each node, beyond the noise that an event of its kind has.
#pragma once

#include <optional>

#include "catkit/validate/compare/difference.hpp"
#include "catkit/validate/fit/explanation.hpp"

namespace catkit {

/// One event on all nodes. Which gaps are noise depends on what it counts, and that is known only once a
/// typical node has been chosen by these very gaps. So both kinds are kept.
struct EventSurvey {
  struct Gap {
    std::size_t node = 0;
    std::string if_exact;  ///< how it differs, if the event is an exact count; empty if it does not
    std::string if_noisy;
  };

  std::string name;
  std::vector<bool> compared;  ///< per node
  std::vector<Gap> gaps;
};

/// `floor` is as LoadOptions::absolute.
std::vector<EventSurvey> survey_readings(NodeList nodes, std::optional<double> floor);

/// Events that some nodes could not count.
void compare_event_lists(NodeList nodes, std::vector<Difference>& differences);

/// Events that read differently. `explanations` are of the `typical` node's events.
void compare_readings(NodeList nodes, std::span<const EventSurvey> surveys, const Observations& typical,
                      std::span<const Explanation> explanations, std::optional<double> floor,
                      std::vector<Difference>& differences);

}  // namespace catkit
