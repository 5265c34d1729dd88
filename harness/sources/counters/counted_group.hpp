// A group of events on the engine, read around one piece of work.
#pragma once

#include <functional>
#include <span>

#include "catkit/harness/engine/event_set.hpp"
#include "catkit/harness/run/slope.hpp"
#include "catkit/harness/sources/counters/planner.hpp"

namespace catkit {

class CountedGroup {
 public:
  /// Throws Refused.
  explicit CountedGroup(const EventGroup& events);

  /// The group stays on the PMU from the first call until rest(), so that a run costs two reads only.
  RunOutcome count(const std::function<void()>& work, std::span<double> counts);
  void rest();
  [[nodiscard]] std::size_t size() const { return set_.size(); }

 private:
  EventSet set_;
};

/// A GroupTrial on the real counters. The events must fit with `spare` beside them.
Status try_group(EventGroup events, const EventGroup& spare = {});

struct GroupLimits {
  std::size_t size = 0;  ///< at most
  EventGroup spare;      ///< events that every group must leave room for
};

/// Each event's encoding where it has one, which opens without a search of the event lists.
EventGroup names_to_open(const EventGroup& group, std::span<const RecordedEvent> events);

}  // namespace catkit
