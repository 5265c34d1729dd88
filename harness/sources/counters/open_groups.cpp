#include "catkit/harness/sources/counters/open_groups.hpp"

#include "catkit/base/text.hpp"

namespace catkit {

Plan plan_events(std::span<const RecordedEvent> events, const GroupLimits& limits, bool tightly) {
  const GroupTrial trial = [&](const EventGroup& group) {
    return try_group(names_to_open(group, events), limits.spare);
  };
  auto found = plan_groups(texts_of(events, &RecordedEvent::name), limits.size, trial);
  if (tightly) found.groups = repack(std::move(found.groups), limits.size, trial);
  return found;
}

std::vector<RecordedEvent> in_group_order(std::span<const EventGroup> groups,
                                          std::span<const RecordedEvent> events) {
  std::vector<RecordedEvent> ordered;
  for (const auto& group : groups) {
    for (const auto& name : group) ordered.push_back(*std::ranges::find(events, name, &RecordedEvent::name));
  }
  return ordered;
}

}  // namespace catkit
