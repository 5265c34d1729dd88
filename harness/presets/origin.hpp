// Where counts came from. Recordings and preset tables store it as "source".
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace catkit {

enum class Origin {
  unstated,   ///< only in a preset table
  hardware,   ///< a CPU's or GPU's PMU, or an energy meter
  imported,   ///< a table that another tool measured
  simulated,  ///< a model, such as callgrind's
  software,   ///< Linux's software events
  traced,     ///< the tracer
  other,      ///< a name that this release does not know
};

inline constexpr std::array<std::string_view, 7> origin_names{"",         "hardware", "imported", "simulated",
                                                              "software", "traced",   "other"};

constexpr std::string_view name_of(Origin origin) { return origin_names[static_cast<std::size_t>(origin)]; }

constexpr Origin origin_named(std::string_view name) {
  return static_cast<Origin>(std::find(origin_names.begin(), origin_names.end() - 1, name) -
                             origin_names.begin());
}

/// Whether the counts are free of noise, and of events that no machine has.
constexpr bool is_stand_in(Origin origin) { return origin == Origin::traced || origin == Origin::simulated; }

/// Whether the counts may be those of a real PMU.
constexpr bool may_be_pmu(Origin origin) { return origin == Origin::hardware || origin == Origin::imported; }

}  // namespace catkit
