#include "catkit/harness/sources/counters/screening.hpp"

#include <list>
#include <set>

#include "catkit/harness/sandbox/packing.hpp"
#include "catkit/harness/sources/counters/open_groups.hpp"

namespace catkit {
namespace {

/// Whether a kernel does the same when its runs alternate with those of other kernels.
bool needs_no_preparation(const Kernel& kernel) {
  return kernel.memory.bytes <= MemorySpec().bytes && kernel.memory.pages == PageSize::small &&
         kernel.table.count == 0 && kernel.warm_up == 0 && kernel.channel == Channel::none &&
         !kernel.all_cores && !kernel.partner && kernel.memory.node == MemoryNode::local;
}

}  // namespace

// One run per group shows whether an event counts. Kernels that need no preparation share it.
std::vector<RecordedEvent> screen_out_silent(std::span<const RecordedEvent> candidates,
                                             const KernelRunner& runner, const GroupLimits& limits,
                                             Recording& recording) {
  const auto plan = plan_events(candidates, limits);
  const auto& groups = plan.groups;
  std::ranges::copy(plan.refused, std::back_inserter(recording.dropped));
  const auto events = in_group_order(groups, candidates);
  if (events.empty()) return {};
  OpenGroups open(groups, events);
  std::set<std::string> fired;
  const auto has_silent = [&](std::size_t group) {
    return !std::ranges::all_of(groups[group], [&](const auto& name) { return fired.contains(name); });
  };
  const auto note = [&](std::string_view bytes) {
    const auto readings = unpack<Reading>(bytes);
    for (std::size_t i = 0; i < events.size(); ++i) {
      if (readings[i].value != 0.0) fired.insert(events[i].name);
    }
  };

  auto alone = runner.working(recording);
  const auto first_shared = std::stable_partition(
      alone.begin(), alone.end(), [](const Runnable& each) { return !needs_no_preparation(*each.kernel); });
  const std::span shared(first_shared, alone.end());
  const auto screen_shared = [&] {
    std::list<Program> programs;
    for (const auto& each : shared) programs.emplace_back(*each.kernel, each.code);
    const std::uint64_t divisor = std::clamp<std::size_t>(shared.size(), 1, 5);
    const auto run_all = [&](std::uint64_t) {
      auto kernel = shared.begin();
      for (auto& program : programs) program.run(2 + (kernel++)->lengths[0] / divisor);
    };
    return pack(open.counts({run_all}, 0, has_silent));
  };
  // If that fails, each kernel runs alone, and the one at fault is found.
  const auto ignore = [](const std::string&) {};
  if (const auto bytes = run_in_child(screen_shared, ignore, runner.options().time_limit)) {
    note(*bytes);
    alone.erase(first_shared, alone.end());
  }
  const auto screen_alone = [&](const Runnable& kernel, Program& program) {
    program.run(kernel.lengths[2]);  // the warm-up
    return pack(open.counts(work_of(kernel, program), kernel.lengths[0], has_silent));
  };
  runner.for_each("screening events", alone, recording, screen_alone,
                  [&](const Runnable&, std::string_view bytes) { note(bytes); });

  std::vector<RecordedEvent> kept;
  for (std::size_t i = 0; i < events.size() && interrupted() == 0; ++i) {
    if (fired.contains(events[i].name)) {
      kept.push_back(events[i]);
    } else {
      recording.dropped.push_back({events[i].name, Status::counted});
    }
  }
  return kept;
}

}  // namespace catkit
