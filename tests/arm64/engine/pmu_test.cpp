// The engine on the guest's PMU, which has six general counters and counts instructions exactly.
#include <gtest/gtest.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <catkit/engine.hpp>
#include <fstream>
#include <thread>

#include "catkit/base/descriptor.hpp"

namespace catkit {
namespace {

/// Two instructions an iteration.
[[gnu::noinline]] void spin(long iterations) {
  asm volatile("1: subs %0, %0, 1\n b.ne 1b" : "+r"(iterations) : : "cc");
}

std::int64_t first(std::span<const Value> values) { return values[0].integer().value_or(-1); }

std::int64_t count_spin(EventSet& set, long iterations) {
  set.start();
  spin(iterations);
  return first(set.stop());
}

std::int64_t read_around_spin(EventSet& set, long iterations) {
  set.reset();
  spin(iterations);
  return first(set.read());
}

/// Takes a counter away from every other event, as the NMI watchdog does.
Descriptor pin_a_counter() {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = PERF_TYPE_RAW;
  attr.config = 0x08;
  attr.pinned = 1;
  return Descriptor(static_cast<int>(::syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0)));
}

TEST(Pmu, CountsInstructionsExactlyUnderEveryKindOfName) {
  for (const char* name : {"instructions", "PAPI_TOT_INS", "r08", "inst_retired", "arm_n1::INST_RETIRED",
                           "armv8_pmuv3/event=0x8/u", "cpu/event=8/"}) {
    EventSet set{name};
    count_spin(set, 1);
    EXPECT_EQ(count_spin(set, 1'001'000) - count_spin(set, 1'000), 2'000'000) << name;
  }
}

TEST(Pmu, MultiplexesTwelveEventsWithinOnePercent) {
  EventSet set(std::vector<std::string>(12, "r08"), {.multiplex = true});
  set.start();
  spin(300'000'000);
  for (const auto& value : set.stop()) {
    EXPECT_EQ(value.status(), Status::scaled);
    EXPECT_NEAR(value.number().value_or(0), 600e6, 6e6);
    EXPECT_NEAR(value.running_share(), 0.5, 0.1);
  }
}

TEST(Pmu, DoesNotScaleWhatWasWritten) {
  EventSet set(std::vector<std::string>(12, "r08"), {.multiplex = true});
  set.start();
  set.write(std::vector(12, Value::of_integer(1'000'000'000)));
  spin(50'000'000);
  EXPECT_NEAR(first(set.stop()), 1.1e9, 1e7);
}

TEST(Pmu, RefusesMoreEventsThanCountersWithoutMultiplexing) {
  for (const std::size_t size : {7, 12}) {
    try {
      const EventSet set(std::vector<std::string>(size, "r08"));
      ADD_FAILURE() << size << " events were accepted";
    } catch (const Refused& refusal) {
      EXPECT_EQ(refusal.status(), Status::not_scheduled);
      EXPECT_GE(refusal.events().size(), 7);
    }
  }
  const CountOptions other{.scope = {.target = Target::process, .id = 1}};
  EXPECT_EQ(try_events(std::vector<std::string>(7, "r08"), other).status, Status::not_scheduled);
}

TEST(Pmu, ReportsAStarvedGroupAsNotScheduledAndAPartlyStarvedOneAsScaled) {
  const std::vector<std::string> six(6, "r08");
  EventSet set(six);
  auto pinned = pin_a_counter();
  ASSERT_TRUE(pinned);
  EXPECT_EQ(try_events(six).status, Status::not_scheduled);
  set.start();
  spin(100'000);
  EXPECT_EQ(set.read()[0].status(), Status::not_scheduled);
  EXPECT_EQ(set.stop()[0].number(), std::nullopt);

  pinned = {};
  set.start();
  spin(100'000);
  pinned = pin_a_counter();
  spin(100'000);
  pinned = {};
  spin(20'000'000);  // past a tick, at which the group gets back on
  EXPECT_EQ(set.read()[0].status(), Status::scaled);
  set.reset();
  spin(1000);
  EXPECT_EQ(set.read()[0].status(), Status::counted);
}

TEST(Pmu, ReadsInUserSpaceExactlyAndFallsBack) {
  EventSet set{"instructions", "cycles"};
  EventSet kernel{"instructions:k"};
  set.start();
  kernel.start();
  ASSERT_TRUE(set.reads_in_user_space());
  read_around_spin(set, 1);
  EXPECT_EQ(read_around_spin(set, 2'000) - read_around_spin(set, 1'000), 2'000);
  // A timer tick may fall into one try, but a system call would be in all of them.
  std::int64_t least = 1;
  for (int attempt = 0; attempt < 5; ++attempt) {
    kernel.reset();
    set.read();
    least = std::min(least, first(kernel.read()));
  }
  EXPECT_EQ(least, 0);

  const auto here = first(set.read());
  std::thread([&] {
    EXPECT_FALSE(set.reads_in_user_space());
    EXPECT_GT(first(set.read()), here);
  }).join();
  if (::fork() == 0) {
    const bool counts = count_spin(set, 1000) > 2000;
    set = {};
    ::_exit(counts ? 0 : 1);
  }
  int status = -1;
  ::wait(&status);
  EXPECT_EQ(status, 0);

  std::ofstream("/proc/sys/kernel/perf_user_access") << 0;
  EventSet denied{"instructions"};
  denied.start();
  EXPECT_FALSE(denied.reads_in_user_space());
  read_around_spin(denied, 1);
  EXPECT_EQ(read_around_spin(denied, 2'000) - read_around_spin(denied, 1'000), 2'000);
  std::ofstream("/proc/sys/kernel/perf_user_access") << 1;
}

/// A user-space read has the times of the last system call, so an interval that began with one would be
/// scaled by the wrong share.
TEST(Pmu, GivesUserSpaceReadsOrEstimatesButNeverBoth) {
  const auto starve_for_a_while = [] {
    {
      const auto pinned = pin_a_counter();
      spin(10'000'000);
    }
    spin(20'000'000);  // past a tick, at which the group gets back on
  };
  const std::vector<std::string> six(6, "r08");
  EventSet set(six);
  set.start();
  spin(20'000'000);
  ASSERT_TRUE(set.reads_in_user_space());
  EXPECT_EQ(set.read()[0].status(), Status::counted);
  starve_for_a_while();
  EXPECT_EQ(set.read()[0].status(), Status::not_scheduled);
  read_around_spin(set, 1);
  EXPECT_EQ(read_around_spin(set, 2'000) - read_around_spin(set, 1'000), 2'000);

  set = {};
  set = EventSet(six);
  set.start();
  starve_for_a_while();
  EXPECT_EQ(set.read()[0].status(), Status::scaled);
  set.reset();
  EXPECT_FALSE(set.reads_in_user_space());
}

TEST(Pmu, ChargesInstructionsToTasksThatMoveBetweenThreads) {
  set_region_events({"instructions"});
  const TaskType type("spin");
  std::array<Task, 3> tasks{Task(type), Task(type), Task(type)};
  for (int thread = 0; thread < 3; ++thread) {
    std::thread([&] {
      for (long iterations = 1000; auto& task : tasks) {
        const RunningTask running(task);
        spin(iterations);
        iterations += 1000;
      }
    }).join();
  }
  const auto count = [&](int task) { return tasks[task].counts()[0].value.integer().value_or(-1); };
  // The first task also binds the program's symbols.
  EXPECT_EQ(count(2) - count(1), 3 * 2000);
  EXPECT_NEAR(count(1), 3 * 4000, 3 * 400);
}

TEST(Pmu, UserSpaceReadsSurviveTheCountersWrap) {
  EventSet set{"cycles"};
  set.start();
  std::int64_t before = 0;
  // The kernel starts a 32-bit counter at half its range, so this passes one wrap.
  for (int step = 0; step < 12; ++step) {
    spin(100'000'000);
    const auto now = first(set.read());
    EXPECT_NEAR(now - before, 200'000'000, 20'000);
    before = now;
  }
}

TEST(Pmu, OverflowsLandInTheLoop) {
  EventSet set{"cycles"};
  const AddressHistogram histogram(reinterpret_cast<std::uintptr_t>(spin), 64, 64);
  set.on_overflow(0, 1'000'000, histogram.recorder());
  count_spin(set, 50'200'000);
  EXPECT_EQ(histogram.buckets()[0], 100);
}

}  // namespace
}  // namespace catkit
