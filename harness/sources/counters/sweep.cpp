#include "catkit/harness/sources/counters/sweep.hpp"

#include <algorithm>
#include <map>

#include "catkit/harness/run/preparation.hpp"
#include "catkit/harness/sandbox/isolation.hpp"
#include "catkit/harness/sandbox/packing.hpp"
#include "catkit/harness/sandbox/pinning.hpp"
#include "catkit/harness/sources/counters/counted_group.hpp"
#include "catkit/harness/sources/counters/loopback.hpp"
#include "catkit/harness/sources/counters/open_groups.hpp"
#include "catkit/harness/sources/counters/screening.hpp"
#include "catkit/harness/sources/gpu/source.hpp"

namespace catkit {
namespace {

bool fits(const Run& run, const EventGroup& group) {
  return try_group(names_to_open(group, run.recording.events), run.spare) == Status::counted;
}

/// Appends the groups' readings to `rows`, which stand for the suite's kernels.
void measure(Run& run, std::string_view stage, std::span<const EventGroup> groups,
             const std::vector<Runnable*>& kernels, std::vector<RecordedKernel>& rows,
             const std::function<bool(std::size_t kernel, std::size_t group)>& wanted = {}) {
  const auto is_exact = [](const Quantity& quantity) {
    return quantity.tolerance.relative <= Tolerance().relative;
  };
  OpenGroups open(groups, run.recording.events,
                  run.plan.events.empty() && std::ranges::all_of(run.suite.wanted, is_exact));
  const auto work = [&](const Runnable& kernel, Program& program) {
    const double run_ns = static_cast<double>(kernel.lengths[2]) * rows[kernel.index].nanoseconds.value_or(0);
    return pack(read_undisturbed(run, groups, run_ns, [&] {
      program.run(kernel.lengths[2]);  // the warm-up
      return open.slopes([&](std::uint64_t iterations) { program.run(iterations); }, kernel.lengths,
                         [&](std::size_t group) { return !wanted || wanted(kernel.index, group); });
    }));
  };
  for_each_isolated(run, stage, kernels, work, [&](Runnable& kernel, std::string_view bytes) {
    auto& row = rows[kernel.index];
    row.resolution = resolution_of(kernel.lengths);
    std::ranges::copy(unpack<Reading>(bytes), std::back_inserter(row.readings));
  });
}

/// The recording's rows without their readings.
std::vector<RecordedKernel> empty_rows(const Run& run) {
  auto rows = run.recording.kernels;
  for (auto& row : rows) row.readings.clear();
  return rows;
}

/// The unstable readings of those events, from `first` on, that are steady on nearly every kernel.
std::set<Cell> rare_unstable_readings(const Recording& recording, std::size_t first) {
  std::set<Cell> cells;
  for (auto event = first; event < recording.events.size(); ++event) {
    std::set<Cell> unstable;
    std::size_t read = 0;
    for (std::size_t kernel = 0; kernel < recording.kernels.size(); ++kernel) {
      const auto& readings = recording.kernels[kernel].readings;
      if (readings.empty()) continue;
      ++read;
      if (readings[event].status == Status::unstable) unstable.insert({kernel, event});
    }
    if (unstable.size() <= a_few_of(read) && 2 * unstable.size() < read) cells.merge(unstable);
  }
  return cells;
}

}  // namespace

void measure_again(Run& run, const std::set<Cell>& cells) {
  if (cells.empty()) return;
  const Pinning pinning(run.plan.cpu);
  auto& recording = run.recording;
  std::vector<std::size_t> group_of;
  for (std::size_t group = 0; group < recording.groups.size(); ++group)
    group_of.insert(group_of.end(), recording.groups[group].size(), group);
  std::map<std::size_t, std::set<std::size_t>> groups;  // by kernel
  for (const auto& [kernel, event] : cells) groups[kernel].insert(group_of[event]);

  std::array rounds{recording.kernels, empty_rows(run), empty_rows(run)};
  for (auto& rows : std::span(rounds).subspan(1)) {
    auto kernels = working_kernels(run);
    std::erase_if(kernels, [&](const Runnable* kernel) { return !groups.contains(kernel->index); });
    measure(run, "counting again", recording.groups, kernels, rows,
            [&](std::size_t kernel, std::size_t group) { return groups[kernel].contains(group); });
  }
  for (const auto& [kernel, event] : cells) {
    std::vector<Reading> steady;
    for (const auto& rows : rounds) {
      const auto& readings = rows[kernel].readings;
      if (!readings.empty() && readings[event].status == Status::counted) steady.push_back(readings[event]);
    }
    // The median of three, or else the latest.
    if (steady.size() == 3) std::ranges::sort(steady, {}, &Reading::value);
    auto& readings = recording.kernels[kernel].readings;
    if (!steady.empty() && !readings.empty()) readings[event] = steady[steady.size() / 2];
  }
}

void sweep(Run& run, const Candidates& candidates) {
  const Pinning pinning(run.plan.cpu);
  auto events = candidates.named;
  std::ranges::move(screen_out_silent(run, candidates.screened), std::back_inserter(events));
  if (interrupted() != 0) return;
  const auto groups = plan_events(run, events, true);
  auto& recording = run.recording;
  const auto first = recording.events.size();
  std::ranges::move(in_group_order(groups, events), std::back_inserter(recording.events));
  std::ranges::copy(groups, std::back_inserter(recording.groups));
  if (!groups.empty()) measure(run, "counting", groups, working_kernels(run), recording.kernels);
  // After an interrupt, a kernel may have the readings of an earlier sweep only.
  for (auto& row : recording.kernels) {
    if (!row.readings.empty()) row.readings.resize(recording.events.size());
  }
  measure_again(run, rare_unstable_readings(recording, first));
}

void resume_sweep(Run& run, const Recording& earlier) {
  const Pinning pinning(run.plan.cpu);
  auto& recording = run.recording;
  recording.events = earlier.events;
  if (!run.spare.empty() &&
      !std::ranges::all_of(earlier.groups, [&](const auto& group) { return fits(run, group); }))
    throw Unavailable("--resume: fewer counters work now than the recording's groups need");
  recording.search_finished = earlier.search_finished;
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
  measure_again(run, rare_unstable_readings(recording, 0));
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
    if (std::ranges::count(fitting, events) == 0 && fits(run, events)) fitting.push_back(events);
  }
  if (fitting.empty()) return results;
  auto kernels = working_kernels(run, [](const RecordedKernel& row) { return row.held_out; });
  if (kernels.empty()) kernels = working_kernels(run);
  auto rows = empty_rows(run);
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
