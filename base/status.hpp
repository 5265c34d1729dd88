// What became of an attempt to count an event.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace catkit {

enum class Status : std::uint8_t {
  counted,        ///< on the counter throughout
  scaled,         ///< an estimate: on the counter for part of the time
  unstable,       ///< repeats disagree, or the count does not grow in line with the run length
  not_scheduled,  ///< opened, but never reached a counter
  unsupported,
  denied,
  saturated,     ///< the counter stopped at its largest value
  unreadable,    ///< it opened, but this read failed
  undefined,     ///< a formula divided by zero, or the values at hand do not determine a statistic
  no_samples,    ///< a statistic of nothing
  unregistered,  ///< no library has registered the software-defined event
};

inline constexpr std::array<std::string_view, 11> status_names{
    "counted",   "scaled",     "unstable",  "not-scheduled", "unsupported", "denied",
    "saturated", "unreadable", "undefined", "no-samples",    "unregistered"};

constexpr std::string_view name_of(Status status) { return status_names[static_cast<std::size_t>(status)]; }

}  // namespace catkit
