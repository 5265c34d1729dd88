// Packs events into groups that really schedule, knowing nothing of the PMU but what trials show.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catkit/harness/recording/recording.hpp"

namespace catkit {

using EventGroup = std::vector<std::string>;

/// Opens and runs the events as one group. Status::counted means that they fit.
using GroupTrial = std::function<Status(const EventGroup&)>;

struct Plan {
  std::vector<EventGroup> groups;
  std::vector<DroppedEvent> refused;  ///< those that do not count even alone
};

Plan plan_groups(std::span<const std::string> events, std::size_t largest_group, const GroupTrial& trial);

/// Each event's count over a little work; none if they do not fit together.
using GroupCounts = std::function<std::vector<double>(const EventGroup&)>;

/// A hypervisor can offer a counter that its host is using, as for an NMI watchdog. Such a counter runs, by
/// the guest's times, and reads zero. Gives how many do, in the fullest group of copies of `filler`, with
/// `first` or without. Any work must raise both events.
std::size_t dead_counters(const std::string& first, const std::string& filler, const GroupCounts& count);

}  // namespace catkit
