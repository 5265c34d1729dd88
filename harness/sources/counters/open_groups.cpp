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

RunOutcome OpenGroups::count_turns(CountedGroup& group, const Work& work, std::uint64_t iterations,
                                   std::span<double> counts) {
  std::ranges::fill(counts, 0);
  std::vector<double> of_turn(counts.size());
  auto worst = RunOutcome::clean;
  for (std::uint64_t turn = 0; turn < work.turns; ++turn) {
    still_alive();
    work.before_turn();
    worst = std::max(worst, group.count([&] { work.run(iterations / work.turns); }, of_turn));
    std::ranges::transform(counts, of_turn, counts.begin(), std::plus());
  }
  return worst;
}

OpenGroups::Work work_of(const Runnable& kernel, Program& program) {
  return {[&](std::uint64_t iterations) { program.run(iterations); }, [&] { program.let_partner_work(); },
          kernel.turns};
}

}  // namespace catkit
