#include "catkit/harness/sources/counters/sweep.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "catkit/harness/sandbox/packing.hpp"
#include "catkit/harness/sources/counters/loopback.hpp"
#include "catkit/harness/sources/counters/open_groups.hpp"
#include "catkit/harness/sources/counters/screening.hpp"

namespace catkit {
namespace {

/// The recording's rows without their readings.
std::vector<RecordedKernel> empty_rows(const Recording& recording) {
  auto rows = recording.kernels;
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

/// On a kernel for misses, a spread of a third of their tightest tolerance decides as well as none. If an
/// exact event's reading stays unstable through this, it is measured again later.
double good_enough(const Runnable& kernel, const Recording& recording) {
  const auto& expect = recording.kernels[kernel.index].expect;
  std::optional<double> tightest;
  for (const auto& quantity : recording.quantities) {
    const auto count = expect.find(quantity.name);
    if (!quantity.miss || count == expect.end()) continue;
    const auto [relative, floor] = quantity.tolerance;
    tightest = std::min(tightest.value_or(HUGE_VAL),
                        relative * count->second + floor * resolution_of(kernel.lengths));
  }
  return tightest.value_or(0) / 3;
}

}  // namespace

bool Sweep::fits(const EventGroup& group, const Recording& recording) const {
  return try_group(names_to_open(group, recording.events), settings_.limits.spare) == Status::counted;
}

void Sweep::measure(std::string_view stage, std::span<const EventGroup> groups,
                    std::span<const Runnable> kernels, std::vector<RecordedKernel>& rows,
                    Recording& recording,
                    const std::function<bool(std::size_t kernel, std::size_t group)>& wanted) const {
  OpenGroups open(groups, recording.events, settings_.exact_only);
  const auto work = [&](const Runnable& kernel, Program& program) {
    const auto read = [&] {
      program.run(kernel.lengths[2]);  // the warm-up
      return open.slopes(work_of(kernel, program), kernel.lengths, good_enough(kernel, recording),
                         [&](std::size_t group) { return !wanted || wanted(kernel.index, group); });
    };
    const double run_ns = static_cast<double>(kernel.lengths[2]) * rows[kernel.index].nanoseconds.value_or(0);
    return pack(settings_.shares_loopback ? read_undisturbed(groups, run_ns, read) : read());
  };
  runner_->for_each(stage, kernels, recording, work, [&](const Runnable& kernel, std::string_view bytes) {
    auto& row = rows[kernel.index];
    row.resolution = resolution_of(kernel.lengths);
    std::ranges::copy(unpack<Reading>(bytes), std::back_inserter(row.readings));
  });
}

void Sweep::measure_again(const std::set<Cell>& cells, Recording& recording) const {
  if (cells.empty()) return;
  std::vector<std::size_t> group_of;
  for (std::size_t group = 0; group < recording.groups.size(); ++group)
    group_of.insert(group_of.end(), recording.groups[group].size(), group);
  std::map<std::size_t, std::set<std::size_t>> groups;  // by kernel
  for (const auto& [kernel, event] : cells) groups[kernel].insert(group_of[event]);

  std::array rounds{recording.kernels, empty_rows(recording), empty_rows(recording)};
  for (auto& rows : std::span(rounds).subspan(1)) {
    auto kernels = runner_->working(recording);
    std::erase_if(kernels, [&](const Runnable& kernel) { return !groups.contains(kernel.index); });
    measure("counting again", recording.groups, kernels, rows, recording,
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

void Sweep::add(const Candidates& candidates, Recording& recording) const {
  std::ranges::copy(candidates.refused, std::back_inserter(recording.dropped));
  auto events = candidates.named;
  std::ranges::move(screen_out_silent(candidates.screened, *runner_, settings_.limits, recording),
                    std::back_inserter(events));
  if (interrupted() != 0) return;
  const auto [groups, refused] = plan_events(events, settings_.limits, true);
  std::ranges::copy(refused, std::back_inserter(recording.dropped));
  const auto first = recording.events.size();
  std::ranges::move(in_group_order(groups, events), std::back_inserter(recording.events));
  std::ranges::copy(groups, std::back_inserter(recording.groups));
  if (!groups.empty()) measure("counting", groups, runner_->working(recording), recording.kernels, recording);
  // After an interrupt, a kernel may have the readings of an earlier sweep only.
  for (auto& row : recording.kernels) {
    if (!row.readings.empty()) row.readings.resize(recording.events.size());
  }
  measure_again(rare_unstable_readings(recording, first), recording);
}

void Sweep::resume(const Recording& earlier, Recording& recording) const {
  recording.events = earlier.events;
  if (!settings_.limits.spare.empty() &&
      !std::ranges::all_of(earlier.groups, [&](const auto& group) { return fits(group, recording); }))
    throw Unavailable("--resume: fewer counters work now than the recording's groups need");
  recording.disturbed = earlier.disturbed;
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
  const auto missing =
      runner_->working(recording, [](const RecordedKernel& row) { return row.readings.empty(); });
  measure("counting", recording.groups, missing, recording.kernels, recording);
  measure_again(rare_unstable_readings(recording, 0), recording);
}

std::vector<std::optional<Recording>> Sweep::count_together(std::span<const EventGroup> groups,
                                                            Recording& recording) const {
  std::vector<std::optional<Recording>> results(groups.size());
  std::vector<EventGroup> fitting;
  for (const auto& events : groups) {
    if (std::ranges::count(fitting, events) == 0 && fits(events, recording)) fitting.push_back(events);
  }
  if (fitting.empty()) return results;
  auto kernels = runner_->working(recording, [](const RecordedKernel& row) { return row.held_out; });
  if (kernels.empty()) kernels = runner_->working(recording);
  auto rows = empty_rows(recording);
  measure("counting formulas", fitting, kernels, rows, recording);
  std::erase_if(rows, [](const RecordedKernel& row) { return row.readings.empty(); });

  long first = 0;
  for (const auto& events : fitting) {
    Recording together{
        .source = recording.source, .quantities = recording.quantities, .groups = {events}, .kernels = rows};
    together.events = in_group_order(together.groups, recording.events);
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
