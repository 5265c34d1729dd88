#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>
#include <latch>
#include <thread>

#include "catkit/components/perf/permission.hpp"
#include "catkit/tests/harness/engine/fixtures.hpp"

namespace catkit::test {
namespace {

using testing::ThrowsMessage;
using Counting = Unprivileged;

int status_of_child(int pid) {
  int status = -1;
  ::waitpid(pid, &status, 0);
  return status;
}

/// Runs `body` twice and keeps the second result: the first run faults in the test's own code and stack.
template <typename Body>
auto warmed(const Body& body) {
  body();
  return body();
}

TEST_F(Counting, GivesNoNumberWhileItWaitsForAnExec) {
  KnownWork work;
  EventSet set({"page-faults"}, {.scope = {.from_exec = true}});
  set.start();
  work.touch(5);
  EXPECT_EQ(set.stop()[0].status(), Status::not_scheduled);
}

TEST_F(Counting, IsExactThroughEveryOperation) {
  const auto seen = warmed([] {
    KnownWork work;
    EventSet set{"page-faults", work.watched()};
    std::array<Seen, 9> steps;
    std::array totals{Value::of_integer(0), Value::of_integer(0)};
    const std::array written{Value::of_integer(1000), Value::of_integer(1000)};
    work.touch(5);
    set.start();
    work.touch(10);
    steps[0] = set.read();
    work.touch(20);
    steps[1] = set.lap();
    work.touch(3);
    set.reset();
    work.touch(40);
    set.accumulate(totals);
    work.touch(2);
    set.accumulate(totals);
    steps[2] = Seen(totals);
    set.write(written);
    work.touch(6);
    steps[3] = set.stop();
    work.touch(9);
    steps[4] = set.read();
    set.reset();
    steps[5] = set.read();
    set.start();
    work.touch(8);
    steps[6] = set.stop();
    set.remove("page-faults");
    set.add("minor-faults");
    set.start();
    work.touch(11);
    steps[7] = set.stop();
    std::swap(steps[7].faults, steps[7].stores);
    EventSet moved = std::move(set);
    moved.start();
    steps[8] = moved.stop();
    std::swap(steps[8].faults, steps[8].stores);
    return steps;
  });
  EXPECT_THAT(seen, testing::ElementsAre(Touches(10), Touches(30), Touches(42), Touches(1006), Touches(1006),
                                         Touches(0), Touches(8), Touches(11), Touches(0)));
}

TEST_F(Counting, GivesEachOf64ThreadsItsOwnCounts) {
  std::array<Seen, 64> seen;
  std::latch all_running(seen.size());
  {
    std::vector<std::jthread> threads;
    threads.reserve(seen.size());
    for (int i = 0; i < 64; ++i) {
      threads.emplace_back([&, i] {
        KnownWork work(200);
        EventSet set{"page-faults", work.watched()};
        all_running.arrive_and_wait();
        seen[i] = warmed([&] {
          set.start();
          work.touch(i + 1);
          return Seen(set.stop());
        });
      });
    }
  }
  for (int i = 0; i < 64; ++i) EXPECT_THAT(seen[i], Touches(i + 1));
}

TEST_F(Counting, InheritsIntoThreadsAndChildrenWhileBeingRead) {
  KnownWork work;
  EventSet family({"page-faults", work.watched()}, {.scope = {.inherit = true}});
  EventSet alone{"page-faults", work.watched()};
  family.start();
  alone.start();
  work.touch(7);
  std::mutex turn;
  {
    std::vector<std::jthread> threads;
    for (int i = 0; i < 64; ++i) {
      threads.emplace_back([&] {
        const std::scoped_lock lock(turn);
        work.touch(10);
      });
      EXPECT_EQ(family.read()[1].status(), Status::counted);
    }
  }
  const int child = ::fork();
  if (child == 0) {
    work.touch(100);
    ::_exit(0);
  }
  status_of_child(child);
  EXPECT_EQ(Seen(alone.stop()).stores, 7);
  EXPECT_EQ(Seen(family.lap()).stores, 747);
  work.touch(3);
  EXPECT_EQ(Seen(family.stop()).stores, 3) << "a reset must forget children that have exited";
}

TEST_F(Counting, AttachesToEveryThreadOfAnotherProcess) {
  KnownWork work;
  std::array<int, 2> ready{};
  std::array<int, 2> go{};
  ASSERT_EQ(::pipe(ready.data()) + ::pipe(go.data()), 0);
  const int child = ::fork();
  if (child == 0) {
    char byte = 0;
    std::thread early([&] {
      if (::write(ready[1], "", 1) == 1 && ::read(go[0], &byte, 1) == 1) work.touch(30);
    });
    early.join();
    std::thread([&] { work.touch(12); }).join();
    ::_exit(0);
  }
  char byte = 0;
  ASSERT_EQ(::read(ready[0], &byte, 1), 1);
  EventSet set({"page-faults", work.watched()}, {.scope = {.target = Target::process, .id = child}});
  set.start();
  work.touch(5);
  ASSERT_EQ(::write(go[1], "", 1), 1);
  status_of_child(child);
  EXPECT_EQ(Seen(set.stop()).stores, 42);
  for (const int end : {ready[0], ready[1], go[0], go[1]}) ::close(end);
}

TEST_F(Counting, AForkedChildCountsItselfAndLeavesTheParentRunning) {
  KnownWork work;
  EventSet set{"page-faults", work.watched()};
  set.start();
  work.touch(4);
  const int child = ::fork();
  if (child == 0) {
    try {
      set.read();
      ::_exit(1);
    } catch (const OutOfOrder&) {
      set.start();
      work.touch(9);
      const int stores = static_cast<int>(Seen(set.stop()).stores);
      set = {};
      ::_exit(stores);
    }
  }
  const int status = status_of_child(child);
  EXPECT_EQ(WEXITSTATUS(status), 9);
  work.touch(6);
  EXPECT_EQ(Seen(set.stop()).stores, 10);
}

TEST_F(Counting, MixesComponentsAndEvaluatesFormulas) {
  KnownWork work;
  const auto stores = "{" + work.watched() + "}";
  EventSet set{"triple=4 * " + stores + " - " + stores, stores + " / 8", "time:::seconds",
               "major-faults / alignment-faults", "task-clock"};
  const auto before = real_time();
  set.start();
  work.touch(20);
  const auto values = set.stop();
  const std::chrono::duration<double> outside = real_time() - before;
  EXPECT_EQ(set.events()[0].name, "triple");
  EXPECT_TRUE(values[0].is_integer());
  EXPECT_EQ(values[0].integer(), 60);
  EXPECT_EQ(values[1].number(), 2.5);
  EXPECT_THAT(values[2].number().value_or(0), testing::AllOf(testing::Gt(0), testing::Le(outside.count())));
  EXPECT_EQ(values[3].status(), Status::undefined);
  EXPECT_EQ(values[3].number(), std::nullopt);
  EXPECT_EQ(set.events()[2].unit, "s");
  EXPECT_EQ(set.events()[4].unit, "ns");
  EXPECT_EQ(set.selection().natives().size(), 5) << "the two formulas share one breakpoint";
}

TEST_F(Counting, CallsBackAtEachThresholdAndFindsTheAddress) {
  KnownWork work;
  EventSet set{"page-faults", work.watched()};
  std::atomic<int> calls = 0;
  const auto member = &KnownWork::touch;
  const auto code = std::bit_cast<std::array<std::uintptr_t, 2>>(member)[0];
  const AddressHistogram histogram(code, 1024, 1024);
  set.on_overflow(0, 50, [&](const Overflow&) { ++calls; });
  set.on_overflow(1, 10, histogram.recorder());
  for (int round = 1; round <= 2; ++round) {
    set.start();
    work.touch(507);
    EXPECT_EQ(Seen(set.stop()).stores, 507);
    EXPECT_EQ(calls, 10 * round);
    EXPECT_THAT(histogram.buckets(), testing::ElementsAre(507 * round / 10))
        << "part of a threshold carries over to the next start";
  }
  EXPECT_EQ(histogram.outside(), 0);
  EventSet derived{"2 * page-faults"};
  EXPECT_THROW(derived.on_overflow(0, 1, histogram.recorder()), Refused);
}

TEST_F(Counting, ASetOnAProcessThatHasEndedCanBeEmptied) {
  const int child = ::fork();
  if (child == 0) ::_exit(::sleep(10) == 0 ? 0 : 1);
  EventSet set({"page-faults", "task-clock"}, {.scope = {.target = Target::process, .id = child}});
  ::kill(child, SIGKILL);
  ::waitpid(child, nullptr, 0);
  set.remove("page-faults");
  EXPECT_THAT(set.names(), testing::ElementsAre("task-clock"));
  EXPECT_THROW(set.start(), Unavailable);
  set.remove("task-clock");
  EXPECT_EQ(set.size(), 0);
}

TEST_F(Counting, NestsRegionsAndKeepsItsOwnWorkOutOfThem) {
  const auto regions = warmed([] {
    KnownWork work;
    std::vector<std::string> names;
    names.reserve(200);
    for (int i = 0; i < 200; ++i) names.push_back(std::string(3000, 'x') + std::to_string(i));
    RegionRecorder recorder(EventSet{"page-faults", work.watched()});
    for (int round = 0; round < 3; ++round) {
      recorder.begin("outer");
      work.touch(5);
      for (const auto& name : names) {
        recorder.begin(name);
        work.touch(1);
        recorder.end(name);
      }
      recorder.end("outer");
      work.touch(9);
    }
    recorder.begin("open");
    EXPECT_THAT([&] { recorder.end("outer"); }, ThrowsMessage<OutOfOrder>(HasSubstr("\"open\"")));
    return recorder.totals();
  });
  ASSERT_EQ(regions.size(), 202);
  EXPECT_THAT(Seen(regions[0].values), Touches(615));
  EXPECT_THAT(Seen(regions[200].values), Touches(3));
  EXPECT_EQ(regions[200].parent, 0);
  EXPECT_EQ(regions[200].visits, 3);
  EXPECT_TRUE(regions[201].open);
  EXPECT_FALSE(regions[201].values[0].has_number());
}

TEST_F(Counting, NamesTheEventsThatDoNotFitAndKeepsTheSet) {
  KnownWork work;
  EventSet set{"page-faults", work.watched()};
  try {
    for (int i = 1; i < 20; ++i) set.add("mem:" + std::to_string(4096 * i) + "/8:w");
    FAIL() << "no CPU has twenty breakpoint registers";
  } catch (const Refused& refusal) {
    EXPECT_EQ(refusal.status(), Status::not_scheduled);
    EXPECT_THAT(refusal.events(), testing::Contains(work.watched()));
    EXPECT_THAT(refusal.events(), testing::Not(testing::Contains("page-faults")));
  }
  set.start();
  work.touch(3);
  EXPECT_EQ(Seen(set.stop()).stores, 3);
}

TEST_F(Counting, TellsUnknownUnsupportedAndDeniedApart) {
  EXPECT_THAT([] { EventSet{"page-fault"}; }, ThrowsMessage<UnknownEvent>(HasSubstr("\"page-faults\"")));
  EXPECT_THAT([] { EventSet{"PAPI_TOT_IN"}; }, ThrowsMessage<UnknownEvent>(HasSubstr("\"PAPI_TOT_INS\"")));
  EXPECT_THAT([] { EventSet{"tme:::seconds"}; }, ThrowsMessage<UnknownEvent>(HasSubstr("\"time\"")));
  EXPECT_THAT([] { EventSet{"context-switches:u"}; },
              ThrowsMessage<InputError>(HasSubstr("always read zero")));
  EXPECT_EQ(try_events({"mem:0x1001/8:w"}).status, Status::unsupported);
  if (perf_permissions().paranoid != 2) return;
  for (const auto& trial : {try_events({"context-switches"}), try_events({"page-faults:k"}),
                            try_events({"page-faults"}, {.scope = {.target = Target::system}})}) {
    EXPECT_EQ(trial.status, Status::denied);
    EXPECT_THAT(trial.reason, HasSubstr("sysctl kernel.perf_event_paranoid="));
  }
}

TEST_F(Counting, RefusesCallsOutOfOrder) {
  EventSet set{"page-faults"};
  EXPECT_EQ(set.read()[0].number(), std::nullopt);
  EXPECT_THROW(set.stop(), OutOfOrder);
  set.start();
  EXPECT_THROW(set.start(), OutOfOrder);
  EXPECT_THROW(set.add("task-clock"), OutOfOrder);
}

TEST_F(Counting, NamesTheLimitWhenDescriptorsRunOut) {
  const EventSet first{"page-faults"};
  rlimit before{};
  ::getrlimit(RLIMIT_NOFILE, &before);
  const rlimit low{40, before.rlim_max};
  ::setrlimit(RLIMIT_NOFILE, &low);
  std::string message;
  try {
    const EventSet set(std::vector<std::string>(50, "page-faults"));
  } catch (const Unavailable& error) {
    ::setrlimit(RLIMIT_NOFILE, &before);
    message = error.what();
  }
  ::setrlimit(RLIMIT_NOFILE, &before);
  EXPECT_THAT(message, HasSubstr("RLIMIT_NOFILE is 40"));
}

TEST_F(Counting, LeaksNothingIn100000Cycles) {
  // While one such event is open, the kernel need not patch its code for each of the others.
  const EventSet held{"page-faults", "task-clock"};
  const auto cycle = [] {
    EventSet set{"page-faults", "task-clock"};
    set.start();
    set.stop();
  };
  const auto descriptors = [] {
    return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
  };
  for (int i = 0; i < 100; ++i) cycle();
  const auto open_before = descriptors();
  const auto bytes_before = ::mallinfo2().uordblks;
  // LeakSanitizer finds a single lost byte, and makes each cycle many times slower.
  for (int i = 0; i < (sanitized ? 2'000 : 100'000); ++i) cycle();
  EXPECT_LE(::mallinfo2().uordblks, bytes_before + 4096);
  EXPECT_EQ(descriptors(), open_before);
}

TEST(Scopes, SplitUserFromKernelAndSeeAWholeCpu) {
  if (!try_events({"page-faults"}, {.scope = {.target = Target::system, .mode = Mode::both}}).ran())
    GTEST_SKIP() << "this user may not count the kernel and whole CPUs";
  KnownWork work;
  constexpr std::size_t pages = 64;
  const std::size_t bytes = pages * ::getpagesize();
  EventSet modes{"page-faults:u", "page-faults:k", "page-faults:uk"};
  EventSet system({"page-faults", work.watched()}, {.scope = {.target = Target::system}});
  void* fresh = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ::madvise(fresh, bytes, MADV_NOHUGEPAGE);
  modes.start();
  system.start();
  work.touch(25);
  // The kernel takes these faults itself, as it fills the buffer.
  ASSERT_EQ(::syscall(SYS_getrandom, fresh, bytes, 0), bytes);
  const Seen everywhere = system.stop();
  const auto values = modes.stop();
  EXPECT_EQ(everywhere.stores, 25);
  EXPECT_GE(everywhere.faults, 25);
  EXPECT_EQ(values[1].integer(), pages);
  EXPECT_EQ(values[2].integer(), values[0].integer().value_or(0) + pages);
  EXPECT_THAT([] { EventSet({"page-faults"}, {.scope = {.target = Target::cpu, .id = 99999}}); },
              ThrowsMessage<InputError>(HasSubstr("not online")));
  ::munmap(fresh, bytes);
}

TEST(Values, ScaleOnlyAfterSubtracting) {
  const auto earlier = Value::of_count(1000, {100, 100});
  const auto interval = Value::of_count(1050, {300, 150}) - earlier;
  EXPECT_EQ(interval.status(), Status::scaled);
  EXPECT_EQ(interval.integer(), 200);
  EXPECT_EQ(interval.running_share(), 0.25);
  EXPECT_EQ((Value::of_count(1000, {300, 100}) - earlier).status(), Status::not_scheduled);
  EXPECT_EQ((Value::of_integer(5) + Value::missing(Status::denied)).status(), Status::denied);
  EXPECT_EQ((Value::of_real(61.5, EventKind::gauge) - Value::of_real(60, EventKind::gauge)).number(), 61.5);
  EXPECT_EQ((Value::of_integer((1LL << 62) + 3) - Value::of_integer(2)).integer(), (1LL << 62) + 1);
}

TEST(Timers, VirtualTimeStandsStillDuringSleep) {
  const auto real = real_time();
  const auto thread = thread_time();
  const auto ticks = real_ticks();
  std::this_thread::sleep_for(std::chrono::milliseconds(100));
  EXPECT_GE(real_time() - real, std::chrono::milliseconds(100));
  EXPECT_LT(thread_time() - thread, (real_time() - real) / 2);
  EXPECT_GT(real_ticks(), ticks);
}

TEST(Names, SplitAtCommasOutsideTermsAndBraces) {
  EXPECT_THAT(
      split_event_list(
          "a, cpu/event=1,umask=2,inv/u,,x=a/b,c/d,{p/q=1,r/}*2,cpu/cycles,cmask=1/,mem:8/8:w,msr/tsc/"),
      testing::ElementsAre("a", "cpu/event=1,umask=2,inv/u", "x=a/b", "c/d", "{p/q=1,r/}*2",
                           "cpu/cycles,cmask=1/", "mem:8/8:w", "msr/tsc/"));
  EXPECT_THAT(split_event_list("a/b,c/d,e/f,msr/tsc/"),
              testing::ElementsAre("a/b", "c/d", "e/f", "msr/tsc/"));
}

TEST(Startup, LoadsLibpfmOnlyWhenANameNeedsIt) {
  EXPECT_EQ(run_program({workload(), "lazy", "libpfm", "perf::PERF_COUNT_SW_PAGE_FAULTS"}).status, 0);
}

}  // namespace
}  // namespace catkit::test
