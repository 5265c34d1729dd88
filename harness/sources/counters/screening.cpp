#include "catkit/harness/sources/counters/screening.hpp"

#include <list>
#include <set>

#include "catkit/harness/run/preparation.hpp"
#include "catkit/harness/sandbox/packing.hpp"
#include "catkit/harness/sources/counters/open_groups.hpp"

namespace catkit {
namespace {

/// Whether a kernel does the same when its runs alternate with those of other kernels.
bool needs_no_preparation(const Kernel& kernel) {
  return kernel.memory.bytes <= MemorySpec().bytes && kernel.memory.pages != PageSize::huge &&
         kernel.table.count == 0 && kernel.warm_up == 0 && kernel.channel == Channel::none &&
         !kernel.all_cores;
}

}  // namespace

// One run per group shows whether an event counts. Kernels that need no preparation share it.
std::vector<RecordedEvent> screen_out_silent(Run& run, std::span<const RecordedEvent> candidates) {
  const auto groups = plan_events(run, candidates);
  const auto events = in_group_order(groups, candidates);
  if (events.empty()) return {};
  OpenGroups open(groups, events);
  std::set<std::string> heard;
  const auto has_unheard = [&](std::size_t group) {
    return !std::ranges::all_of(groups[group], [&](const auto& name) { return heard.contains(name); });
  };
  const auto note = [&](std::string_view bytes) {
    const auto readings = unpack<Reading>(bytes);
    for (std::size_t i = 0; i < events.size(); ++i) {
      if (readings[i].value != 0.0) heard.insert(events[i].name);
    }
  };

  auto alone = working_kernels(run);
  const auto shared = std::ranges::stable_partition(
      alone, [&](const Runnable* kernel) { return !needs_no_preparation(run.suite.kernels[kernel->index]); });
  const auto screen_shared = [&](std::size_t) {
    std::list<Program> programs;
    for (const auto* kernel : shared) programs.emplace_back(run.suite.kernels[kernel->index], kernel->code);
    const std::uint64_t divisor = std::clamp<std::size_t>(shared.size(), 1, 5);
    const auto run_all = [&](std::uint64_t) {
      auto kernel = shared.begin();
      for (auto& program : programs) program.run(2 + (*kernel++)->lengths[0] / divisor);
    };
    return pack(open.counts(run_all, 0, has_unheard));
  };
  // If that fails, each kernel runs alone, and the one at fault is found.
  run_isolated({.count = 1,
                .work = screen_shared,
                .done =
                    [&](std::size_t, std::string_view bytes) {
                      note(bytes);
                      alone.erase(shared.begin(), alone.end());
                    },
                .failed = [](std::size_t, const std::string&) {}},
               run.options.time_limit);
  const auto screen_alone = [&](const Runnable& kernel, Program& program) {
    program.run(kernel.lengths[2]);  // the warm-up
    return pack(open.counts([&](std::uint64_t iterations) { program.run(iterations); }, kernel.lengths[0],
                            has_unheard));
  };
  for_each_isolated(run, "screening events", alone, screen_alone,
                    [&](Runnable&, std::string_view bytes) { note(bytes); });

  std::vector<RecordedEvent> kept;
  for (std::size_t i = 0; i < events.size() && interrupted() == 0; ++i) {
    if (heard.contains(events[i].name)) {
      kept.push_back(events[i]);
    } else {
      run.recording.dropped.push_back({events[i].name, Status::counted});
    }
  }
  return kept;
}

}  // namespace catkit
