// Comparing what each event read on each node, beyond the noise that an event of its kind has.
#pragma once

#include <optional>

#include "catkit/validate/compare/difference.hpp"
#include "catkit/validate/fit/explanation.hpp"
#include "catkit/validate/fit/fit.hpp"

namespace catkit {

/// One event on all nodes. Which gaps are noise depends on what it counts, and that is known only once a
/// typical node has been chosen by these very gaps. So both kinds are kept.
struct EventSurvey {
  /// The middle one of a node's far readings.
  struct Example {
    double value = 0;
    double usual = 0;
    const NodeKernel* kernel = nullptr;
    std::uint32_t far = 0;     ///< the kernels that are far on the same side
    std::uint32_t firing = 0;  ///< those on which there is something to count
  };
  struct Gap {
    std::size_t node = 0;
    Example if_exact;                 ///< how it differs, if the event is an exact count
    std::optional<Example> if_noisy;  ///< nothing if noise could explain it
    bool slight = false;              ///< no wider than between the clocks of healthy nodes
  };
  /// A node that has far fewer steady readings than others have.
  struct Dropout {
    std::size_t node = 0;
    std::string text;
    bool lost = false;  ///< it has next to none, and the others next to all
  };

  std::string name;
  std::vector<bool> compared;  ///< per node
  std::vector<Gap> gaps;
  std::vector<Dropout> dropouts;
  bool scattered = false;  ///< no majority of the nodes agrees closely
};

/// Whether any CPU counts it exactly, as it does instructions and does not misses.
bool is_exact(const Quantity& quantity);

/// `floor` is as LoadOptions::absolute.
std::vector<EventSurvey> survey_readings(NodeList nodes, std::optional<double> floor);

/// Events that some nodes could not count.
void compare_event_lists(NodeList nodes, std::vector<Difference>& differences);

/// Events that read differently or unsteadily. `explanations` and `fits` are the `typical` node's.
void compare_readings(NodeList nodes, std::span<const EventSurvey> surveys, const Observations& typical,
                      std::span<const Explanation> explanations, std::span<const Fit> fits,
                      std::optional<double> floor, std::vector<Difference>& differences);

}  // namespace catkit
