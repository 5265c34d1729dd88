#include "catkit/harness/sources/counters/counted_group.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "catkit/base/text.hpp"

namespace catkit {
namespace {

long preemptions() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nivcsw;
}

}  // namespace

// The cost of a read drops out with the intercept, so mapping counters for user-space reads gains nothing.
CountedGroup::CountedGroup(const EventGroup& events) : set_(events, {.user_reads = false}) {}

RunOutcome CountedGroup::count(const std::function<void()>& work, std::span<double> counts) {
  if (!set_.running()) set_.start();
  const long before = preemptions();
  set_.lap();
  work();
  const auto values = set_.read();
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i].status() != Status::counted) return RunOutcome::not_counted;
    counts[i] = values[i].number().value_or(0);
  }
  return preemptions() == before ? RunOutcome::clean : RunOutcome::descheduled;
}

void CountedGroup::rest() {
  if (set_.running()) set_.stop();
}

Status try_group(EventGroup events, const EventGroup& spare) {
  events.insert(events.end(), spare.begin(), spare.end());
  std::vector<double> counts(events.size());
  try {
    // The work is the code between the two reads.
    const bool counted = CountedGroup(events).count([] {}, counts) != RunOutcome::not_counted;
    return counted ? Status::counted : Status::not_scheduled;
  } catch (const Refused& refusal) {
    return refusal.status();
  }
}

EventGroup names_to_open(const EventGroup& group, std::span<const RecordedEvent> events) {
  return texts_of(group, [&](const std::string& name) {
    const auto event = std::ranges::find(events, name, &RecordedEvent::name);
    return event != events.end() && !event->encoding.empty() ? event->encoding : name;
  });
}

}  // namespace catkit
