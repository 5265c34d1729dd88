// A run's groups of events: planning them, and reading each in turn around some work.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "catkit/harness/run/runner.hpp"
#include "catkit/harness/sources/counters/counted_group.hpp"

namespace catkit {

/// Groups that really schedule. Packing them `tightly` takes twice the trials.
Plan plan_events(std::span<const RecordedEvent> events, const GroupLimits& limits, bool tightly = false);

std::vector<RecordedEvent> in_group_order(std::span<const EventGroup> groups,
                                          std::span<const RecordedEvent> events);

/// Groups that are opened in the child on first use, and then serve every kernel.
class OpenGroups {
 public:
  /// `exact_only` is as for SlopeMeter.
  OpenGroups(std::span<const EventGroup> groups, std::span<const RecordedEvent> events,
             bool exact_only = false)
      : groups_(groups), events_(events), open_(groups.size()) {
    for (const auto& group : groups) meters_.emplace_back(group.size(), exact_only);
  }

  /// A run is counted in equal turns. What comes before each is not counted.
  struct Work {
    std::function<void(std::uint64_t iterations)> run;
    std::function<void()> before_turn = [] {};
    std::uint64_t turns = 1;
  };
  using Wanted = std::function<bool(std::size_t group)>;

  /// One reading per event, in the order of the groups. Those of a group that is not `wanted` are empty.
  std::vector<Reading> slopes(const Work& work, const Lengths& lengths, double good_enough,
                              const Wanted& wanted) {
    return read_each(work, wanted, [&](const CountedRun& run, std::size_t i) {
      return meters_[i].measure(run, lengths, good_enough);
    });
  }

  /// The same, but the counts of one run.
  std::vector<Reading> counts(const Work& work, std::uint64_t iterations, const Wanted& wanted) {
    return read_each(work, wanted, [&](const CountedRun& run, std::size_t i) {
      std::vector<double> counts(groups_[i].size());
      std::vector<Reading> readings(counts.size());
      if (run(iterations, counts) == RunOutcome::not_counted) return readings;
      for (std::size_t event = 0; event < counts.size(); ++event) readings[event].value = counts[event];
      return readings;
    });
  }

 private:
  static RunOutcome count_turns(CountedGroup& group, const Work& work, std::uint64_t iterations,
                                std::span<double> counts);

  template <typename Read>
  std::vector<Reading> read_each(const Work& work, const Wanted& wanted, Read read) {
    std::vector<Reading> readings;
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      auto* group = wanted(i) ? opened(i) : nullptr;
      if (group == nullptr) {
        readings.resize(readings.size() + groups_[i].size());
        continue;
      }
      const auto run = [&](std::uint64_t iterations, std::span<double> counts) {
        return count_turns(*group, work, iterations, counts);
      };
      std::ranges::copy(read(run, i), std::back_inserter(readings));
      group->rest();
    }
    return readings;
  }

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

/// The kernel's runs, in turns with its partner.
OpenGroups::Work work_of(const Runnable& kernel, Program& program);

}  // namespace catkit
