#include "catkit/harness/sources/counters/planner.hpp"

#include <algorithm>
#include <deque>
#include <set>

namespace catkit {
namespace {

/// First-fit packing, in which a trial says whether an event fits.
class Planner {
 public:
  Planner(std::span<const std::string> events, std::size_t largest_group, const GroupTrial& trial)
      : pending_(events.begin(), events.end()), largest_(largest_group), trial_(trial) {}

  Plan plan() {
    while (!pending_.empty()) {
      auto group = full_batch();
      grow(group);
      width_ = std::max(width_, group.size());
      if (!group.empty()) plan_.groups.push_back(std::move(group));
    }
    return std::move(plan_);
  }

 private:
  /// Most events run on any counter, so as many as have fitted before are worth one trial together.
  EventGroup full_batch() {
    const auto end = pending_.begin() + static_cast<long>(std::min(width_, pending_.size()));
    EventGroup group(pending_.begin(), end);
    if (group.size() < 2 || trial_(group) != Status::counted) return {};
    pending_.erase(pending_.begin(), end);
    return group;
  }

  void grow(EventGroup& group) {
    std::size_t place = 0;
    for (std::size_t refusals = 0; !pending_.empty() && group.size() < largest_;) {
      // Only a group that is still short of the widest one seen is worth several trials.
      const std::size_t most_refusals = group.size() == width_ ? 1 : 12;
      if (refusals >= std::min(most_refusals, pending_.size())) return;
      const auto candidate = pending_.begin() + static_cast<long>(std::min(place, pending_.size() - 1));
      group.push_back(*candidate);
      const auto status = trial_(group);
      if (status != Status::counted) group.pop_back();
      if (status == Status::counted ||
          refused_alone(*candidate, group.empty() ? std::optional(status) : std::nullopt)) {
        pending_.erase(candidate);
        continue;
      }
      // Neighbours in the list are unit masks of one event and share its constraint, so look elsewhere.
      ++refusals;
      place = pending_.size() * refusals / std::min(most_refusals, pending_.size());
    }
  }

  bool refused_alone(const std::string& event, std::optional<Status> known) {
    if (!known && !tried_alone_.insert(event).second) return false;
    const auto status = known ? *known : trial_({event});
    if (status != Status::counted) plan_.refused.push_back({event, status});
    return status != Status::counted;
  }

  std::deque<std::string> pending_;
  std::size_t largest_;
  const GroupTrial& trial_;
  std::size_t width_ = 0;
  std::set<std::string> tried_alone_;
  Plan plan_;
};

}  // namespace

Plan plan_groups(std::span<const std::string> events, std::size_t largest_group, const GroupTrial& trial) {
  return Planner(events, largest_group, trial).plan();
}

std::vector<EventGroup> repack(std::vector<EventGroup> groups, std::size_t largest_group,
                               const GroupTrial& trial) {
  std::vector<std::string> events;
  std::size_t widest = 0;
  for (const auto& group : groups) {
    events.insert(events.begin(), group.begin(), group.end());
    widest = std::max(widest, group.size());
  }
  if (groups.empty() || (groups.size() - 1) * widest < events.size()) return groups;
  auto again = plan_groups(events, largest_group, trial);
  return again.refused.empty() && again.groups.size() < groups.size() ? again.groups : groups;
}

}  // namespace catkit
