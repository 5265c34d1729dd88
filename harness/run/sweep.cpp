#include "catkit/harness/run/sweep.hpp"

#include <algorithm>

#include "catkit/harness/gpu/source.hpp"
#include "catkit/harness/run/counted_group.hpp"
#include "catkit/harness/run/isolation.hpp"
#include "catkit/harness/run/network.hpp"
#include "catkit/harness/run/packing.hpp"
#include "catkit/harness/run/pinning.hpp"
#include "catkit/harness/run/preparation.hpp"

namespace catkit {
namespace {

/// Groups that are opened in the child on first use, and then serve every kernel.
class OpenGroups {
 public:
  OpenGroups(std::span<const EventGroup> groups, std::span<const RecordedEvent> events)
      : groups_(groups), events_(events), open_(groups.size()) {
    for (const auto& group : groups) meters_.emplace_back(group.size());
  }

  /// One reading per event, in the order of the groups.
  template <typename Read>
  std::vector<Reading> read_each(const Runnable& kernel, Program& program, Read read) {
    program.run(kernel.lengths[2]);  // the warm-up
    std::vector<Reading> readings;
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      auto* group = opened(i);
      const auto count = [&](std::uint64_t iterations, std::span<double> counts) {
        still_alive();
        return group == nullptr ? RunOutcome::not_counted
                                : group->count([&] { program.run(iterations); }, counts);
      };
      std::ranges::copy(read(count, meters_[i], groups_[i].size()), std::back_inserter(readings));
      if (group != nullptr) group->rest();
    }
    return readings;
  }

 private:
  /// Breakpoints hold their registers from the moment that they open, so such groups must take turns.
  /// So must any, once the descriptors run out.
  CountedGroup* opened(std::size_t index) {
    for (int attempt = 0; attempt < 2 && !open_[index]; ++attempt) {
      try {
        open_[index].emplace(names_to_open(groups_[index], events_));
      } catch (const Unavailable&) {
        for (auto& other : open_) other.reset();
      }
    }
    return open_[index] ? &*open_[index] : nullptr;
  }

  std::span<const EventGroup> groups_;
  std::span<const RecordedEvent> events_;
  std::vector<std::optional<CountedGroup>> open_;
  std::vector<SlopeMeter> meters_;
};

std::vector<EventGroup> plan(Run& run, std::span<const RecordedEvent> events) {
  std::vector<std::string> names;
  for (const auto& event : events) names.push_back(event.name);
  auto found = plan_groups(names, run.options.group_size,
                           [&](const EventGroup& group) { return try_group(names_to_open(group, events)); });
  std::ranges::move(found.refused, std::back_inserter(run.recording.dropped));
  return std::move(found.groups);
}

std::vector<RecordedEvent> in_group_order(std::span<const EventGroup> groups,
                                          std::span<const RecordedEvent> events) {
  std::vector<RecordedEvent> ordered;
  for (const auto& group : groups) {
    for (const auto& name : group) ordered.push_back(*std::ranges::find(events, name, &RecordedEvent::name));
  }
  return ordered;
}

/// The events that count anything on any kernel. One short run of each tells.
std::vector<RecordedEvent> screen(Run& run, std::span<const RecordedEvent> candidates) {
  const auto groups = plan(run, candidates);
  const auto events = in_group_order(groups, candidates);
  if (events.empty()) return {};
  std::vector<bool> heard(events.size());
  OpenGroups open(groups, events);
  const auto work = [&](const Runnable& kernel, Program& program) {
    return pack(open.read_each(kernel, program, [&](const auto& count, SlopeMeter&, std::size_t size) {
      std::vector<double> counts(size);
      std::vector<Reading> readings(size);
      if (count(kernel.lengths[0], counts) == RunOutcome::not_counted) return readings;
      for (std::size_t i = 0; i < size; ++i) readings[i].value = counts[i];
      return readings;
    }));
  };
  for_each_isolated(run, "screening events", working_kernels(run), work,
                    [&](Runnable&, std::string_view bytes) {
                      const auto readings = unpack<Reading>(bytes);
                      for (std::size_t i = 0; i < events.size(); ++i)
                        heard[i] = heard[i] || readings[i].value != 0.0;
                    });
  std::vector<RecordedEvent> kept;
  for (std::size_t i = 0; i < events.size() && interrupted() == 0; ++i) {
    if (heard[i]) {
      kept.push_back(events[i]);
    } else {
      run.recording.dropped.push_back({events[i].name, Status::counted});
    }
  }
  return kept;
}

/// Appends the groups' readings to `rows`, which stand for the suite's kernels.
void measure(Run& run, std::string_view stage, std::span<const EventGroup> groups,
             const std::vector<Runnable*>& kernels, std::vector<RecordedKernel>& rows) {
  OpenGroups open(groups, run.recording.events);
  const auto work = [&](const Runnable& kernel, Program& program) {
    const double run_ns = static_cast<double>(kernel.lengths[2]) * rows[kernel.index].nanoseconds.value_or(0);
    return pack(read_undisturbed(run, groups, run_ns, [&] {
      return open.read_each(kernel, program, [&](const auto& count, SlopeMeter& meter, std::size_t) {
        return meter.measure(count, kernel.lengths);
      });
    }));
  };
  for_each_isolated(run, stage, kernels, work, [&](Runnable& kernel, std::string_view bytes) {
    auto& row = rows[kernel.index];
    row.resolution = resolution_of(kernel.lengths);
    std::ranges::copy(unpack<Reading>(bytes), std::back_inserter(row.readings));
  });
}

}  // namespace

void sweep(Run& run, const Candidates& candidates) {
  const Pinning pinning(run.plan.cpu);
  auto events = candidates.named;
  std::ranges::move(screen(run, candidates.screened), std::back_inserter(events));
  if (interrupted() != 0) return;
  const auto groups = plan(run, events);
  auto& recording = run.recording;
  std::ranges::move(in_group_order(groups, events), std::back_inserter(recording.events));
  std::ranges::copy(groups, std::back_inserter(recording.groups));
  if (!groups.empty()) measure(run, "counting", groups, working_kernels(run), recording.kernels);
  // After an interrupt, a kernel may have the readings of an earlier sweep only.
  for (auto& row : recording.kernels) {
    if (!row.readings.empty()) row.readings.resize(recording.events.size());
  }
}

void resume_sweep(Run& run, const Recording& earlier) {
  const Pinning pinning(run.plan.cpu);
  auto& recording = run.recording;
  const auto too_large = [&](const EventGroup& group) {
    return group.size() > run.working_counters.value_or(SIZE_MAX);
  };
  if (std::ranges::any_of(earlier.groups, too_large))
    throw Unavailable("--resume: fewer counters work now than the recording's groups need");
  recording.events = earlier.events;
  recording.groups = earlier.groups;
  recording.dropped = earlier.dropped;
  for (const auto& caveat : earlier.caveats) {
    if (std::ranges::count(recording.caveats, caveat) == 0) recording.caveats.push_back(caveat);
  }
  for (std::size_t i = 0; i < recording.kernels.size(); ++i) {
    if (recording.kernels[i].status != KernelStatus::ok) continue;
    recording.kernels[i].readings = earlier.kernels[i].readings;
    recording.kernels[i].resolution = earlier.kernels[i].resolution;
  }
  const auto missing = working_kernels(run, [](const RecordedKernel& row) { return row.readings.empty(); });
  measure(run, "counting", recording.groups, missing, recording.kernels);
}

std::vector<std::optional<Recording>> count_together(Run& run,
                                                     std::span<const std::vector<std::string>> groups) {
  std::vector<std::optional<Recording>> results(groups.size());
  if (run.plan.source == "gpu") {
    std::ranges::transform(groups, results.begin(),
                           [&](const auto& events) { return gpu::count_together(run, events); });
    return results;
  }
  const Pinning pinning(run.plan.cpu);
  std::vector<EventGroup> fitting;
  for (const auto& events : groups) {
    const bool fits = events.size() <= run.working_counters.value_or(SIZE_MAX) &&
                      try_group(names_to_open(events, run.recording.events)) == Status::counted;
    if (fits && std::ranges::count(fitting, events) == 0) fitting.push_back(events);
  }
  if (fitting.empty()) return results;
  auto kernels = working_kernels(run, [](const RecordedKernel& row) { return row.held_out; });
  if (kernels.empty()) kernels = working_kernels(run);
  auto rows = run.recording.kernels;
  for (auto& row : rows) row.readings.clear();
  measure(run, "counting formulas", fitting, kernels, rows);
  std::erase_if(rows, [](const RecordedKernel& row) { return row.readings.empty(); });

  long first = 0;
  for (const auto& events : fitting) {
    Recording together{.source = run.recording.source,
                       .quantities = run.recording.quantities,
                       .groups = {events},
                       .kernels = rows};
    together.events = in_group_order(together.groups, run.recording.events);
    for (auto& row : together.kernels) {
      row.readings.erase(row.readings.begin(), row.readings.begin() + first);
      row.readings.resize(events.size());
    }
    first += std::ssize(events);
    for (std::size_t i = 0; i < groups.size(); ++i) {
      if (groups[i] == events) results[i] = together;
    }
  }
  return results;
}

}  // namespace catkit
