// Packs events into groups that really schedule, knowing nothing of the PMU but what trials show.
#pragma once

#include <cstddef>
#include <functional>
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

/// Iterated greedy packing: the events that were left to the end are the hard ones, so this places them
/// first. Gives the new groups if they are fewer.
std::vector<EventGroup> repack(std::vector<EventGroup> groups, std::size_t largest_group,
                               const GroupTrial& trial);

}  // namespace catkit
