#include "catkit/harness/sources/counters/planner.hpp"

#include <rapidcheck.h>

#include <bit>

#include "catkit/components/perf/probe.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {
namespace {

/// Six counters, with each event tied to some of them.
struct CounterModel {
  struct Constraint {
    unsigned counters = 0b111111;
    bool paired = false;  // takes an even counter and the next
  };

  std::map<std::string, Constraint> constraints;
  std::vector<std::string> events;
  bool watchdog = false;
  int trials = 0;

  void add(int count, Constraint constraint) {
    while (count-- > 0) constraints[events.emplace_back("E" + std::to_string(events.size()))] = constraint;
  }

  [[nodiscard]] bool assign(std::span<const Constraint> rest, unsigned used) const {
    if (rest.empty()) return true;
    for (int counter = 0; counter < 6; counter += rest[0].paired ? 2 : 1) {
      const unsigned taken = (rest[0].paired ? 3U : 1U) << counter;
      if ((rest[0].counters >> counter & 1) != 0 && (used & taken) == 0 &&
          assign(rest.subspan(1), used | taken))
        return true;
    }
    return false;
  }

  /// As in Linux, opening checks against an empty PMU, and only running meets the watchdog.
  Status operator()(const EventGroup& group) {
    ++trials;
    std::vector<Constraint> needs;
    for (const auto& event : group) needs.push_back(constraints.at(event));
    if (!assign(needs, 0)) return Status::unsupported;
    return assign(needs, watchdog ? 1 : 0) ? Status::counted : Status::not_scheduled;
  }

  Plan plan(std::size_t largest = 64) { return plan_groups(events, largest, std::ref(*this)); }
};

}  // namespace

TEST(Planner, FillsEveryCounterWithAboutTwoTrialsAGroup) {
  CounterModel pmu;
  pmu.add(303, {});
  EXPECT_EQ(pmu.plan().groups.size(), 51);
  EXPECT_LE(pmu.trials, 3 * 51 + 30);
}

TEST(Planner, LeavesTheWatchdogItsCounter) {
  CounterModel pmu{.watchdog = true};
  pmu.add(300, {});
  pmu.add(1, {0b1});
  const auto plan = pmu.plan();
  EXPECT_EQ(plan.groups.size(), 60);
  ASSERT_EQ(plan.refused.size(), 1);
  EXPECT_EQ(plan.refused[0].name, "E300");
  EXPECT_EQ(plan.refused[0].status, Status::not_scheduled);
}

TEST(Planner, PutsThreePairedEventsInAGroupOrTwoBesideAWatchdog) {
  CounterModel pmu;
  pmu.add(12, {.paired = true});
  EXPECT_EQ(pmu.plan().groups.size(), 4);
  pmu.watchdog = true;
  EXPECT_EQ(pmu.plan().groups.size(), 6);
}

TEST(Planner, SpreadsEventsTiedToOneCounterAmongTheOthers) {
  CounterModel pmu;
  pmu.add(20, {0b100});
  pmu.add(100, {});
  EXPECT_LE(pmu.plan().groups.size(), 22);  // 20 at best
}

TEST(Planner, RepackingPlacesTheConstrainedEventsFirst) {
  CounterModel pmu;
  pmu.add(60, {});
  pmu.add(60, {0b111});
  const auto first = pmu.plan().groups;
  EXPECT_EQ(first.size(), 30);
  EXPECT_LE(repack(first, 64, std::ref(pmu)).size(), 22);  // 20 at best
}

TEST(Planner, KeepsToTheGroupSizeAskedFor) {
  CounterModel pmu;
  pmu.add(9, {});
  EXPECT_THAT(pmu.plan(2).groups, testing::Each(testing::SizeIs(testing::Le(2))));
}

TEST(Planner, PlacesEachEventOnceAndOnlyInGroupsThatRun) {
  EXPECT_TRUE(rc::check([] {
    CounterModel pmu{.watchdog = *rc::gen::arbitrary<bool>()};
    for (int kinds = *rc::gen::inRange(1, 8); kinds > 0; --kinds) {
      pmu.add(*rc::gen::inRange(1, 9),
              {*rc::gen::element(0U, 1U, 4U, 15U, 56U, 63U, 63U), *rc::gen::element(true, false, false)});
    }
    const auto plan = pmu.plan();
    std::vector<std::string> seen;
    for (const auto& group : plan.groups) {
      RC_ASSERT(pmu(group) == Status::counted);
      seen.insert(seen.end(), group.begin(), group.end());
    }
    for (const auto& event : plan.refused) {
      RC_ASSERT(pmu({event.name}) != Status::counted);
      seen.push_back(event.name);
    }
    RC_ASSERT(std::ranges::is_permutation(seen, pmu.events));
  }));
}

TEST(Planner, FindsACounterThatRunsButReadsZero) {
  // Six counters are offered, of which the host backs `backed`.
  const auto guest = [](std::size_t backed) {
    return [backed](const EventGroup& group) {
      std::vector<double> counts(group.size() > 6 ? 0 : group.size());
      for (std::size_t i = 0; i < counts.size(); ++i)
        counts[i] = i < backed && group[i] != "filtered" ? 90 : 0;
      return counts;
    };
  };
  EXPECT_EQ(probe_counters("cycles", "branches", guest(5)).dead, 1);
  EXPECT_EQ(probe_counters("cycles", "branches", guest(1)).dead, 5);
  EXPECT_EQ(probe_counters("cycles", "branches", guest(6)).dead, 0);
  EXPECT_EQ(probe_counters("cycles", "filtered", guest(6)).dead, 0);

  // As on Intel and Arm: cycles have a fixed counter, and the last of eight general ones reads zero.
  const auto with_fixed = [](const EventGroup& group) {
    const auto general = std::ranges::count(group, "branches");
    std::vector<double> counts(general > 8 ? 0 : group.size(), 1);
    if (general == 8) counts.back() = 0;
    return counts;
  };
  EXPECT_EQ(probe_counters("cycles", "branches", with_fixed).dead, 1);
}

}  // namespace catkit::test
