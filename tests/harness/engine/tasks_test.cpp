// Tasks on the real kernel: page faults and stores to a watched word give known counts.
#include <sys/wait.h>

#include <barrier>
#include <coroutine>
#include <deque>
#include <latch>
#include <random>
#include <set>
#include <thread>

#include "catkit/tests/harness/engine/fixtures.hpp"

namespace catkit::test {

/// A process's tasks all count the same events. The tests keep them off the main thread, where they would
/// hold a breakpoint register for good.
class Tasks : public Unprivileged {
 protected:
  enum : std::size_t { faults, stores, ratio, cpus, loopback, per_byte };

  static void SetUpTestSuite() {
    ::setenv("CATKIT_REPORT", "/dev/null/report.json", 1);  // nothing could remove one after it is written
    ::unsetenv("CATKIT_EVENTS");
    set_region_events(events());
  }
  static std::vector<std::string> events() {
    const auto watched = "mem:" + std::to_string(reinterpret_cast<std::uintptr_t>(&word)) + "/8:w";
    return {"page-faults",
            watched,
            "ratio=page-faults / {" + watched + "}",
            "sysdetect:::cpus",
            "net:::lo:rx:bytes",
            "per_byte=page-faults / {net:::lo:rx:bytes}"};
  }

  static void store(int count) {
    for (int i = 0; i < count; ++i) word.store(i, std::memory_order_relaxed);
  }
  /// A thread's first task faults in the test's own code and stack.
  static void warm_up() {
    KnownWork work(1);
    const RunningTask running(TaskType("warm-up"));
    work.touch(1);
    store(1);
  }
  template <typename Body>
  static void on_new_thread(const Body& body) {
    std::jthread([&] { warm_up(), body(); }).join();
  }
  static std::int64_t exact(const std::vector<TaskCount>& counts, std::size_t event) {
    return Seen::exact(counts.at(event).value);
  }

  const TaskType type{testing::UnitTest::GetInstance()->current_test_info()->name()};
  const TaskType other{type.name() + ", other"};

 private:
  static inline std::atomic<std::int64_t> word;
};

namespace {

struct Eager {
  struct promise_type {
    Eager get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { throw; }
  };
};

/// Leaves the coroutine's handle for the test to resume.
struct Parking {
  std::coroutine_handle<> parked;
  int then = 0;  ///< 0: suspend; 1: go on after all; 2: throw; 3: never suspend

  [[nodiscard]] bool await_ready() const { return then == 3; }
  bool await_suspend(std::coroutine_handle<> coroutine) {
    if (then == 2) throw std::runtime_error("no room");
    parked = coroutine;
    return then == 0;
  }
  [[nodiscard]] int await_resume() const { return 7; }
};

struct AwaitedByMember {
  Parking* parking;
  Parking& operator co_await() const { return *parking; }
};

struct AwaitedByFunction {};
std::suspend_never operator co_await(AwaitedByFunction) { return {}; }

TEST_F(Tasks, ChargesEachOfAThousandMovingTasksItsOwnPageFaults) {
  constexpr int count = 1000;
  constexpr int threads = 4;
  constexpr int rounds = 3;
  struct Job {
    Job(const TaskType& kind, std::mt19937& random) : task(kind) {
      for (auto& each : pages) total += each = static_cast<int>(random() % 12);
    }
    Task task;
    KnownWork work{12 * rounds};
    std::array<int, rounds> pages{};
    int total = 0;
    std::set<int> ran_on;
  };
  std::mt19937 random(1);
  std::deque<Job> jobs;
  for (int i = 0; i < count; ++i) jobs.emplace_back(i % 3 == 0 ? type : other, random);

  std::barrier round_ends(threads);
  const auto work = [&](int thread) {
    warm_up();
    KnownWork unowned(count * rounds);
    for (int round = 0; round < rounds; ++round) {
      for (int i = (thread + round) % threads; i < count; i += threads) {
        auto& job = jobs[i];
        job.task.resume();
        job.work.touch(job.pages[round]);
        store(job.pages[round] / 4);
        job.task.suspend();
        unowned.touch(1);
        job.ran_on.insert(::gettid());
      }
      round_ends.arrive_and_wait();
    }
  };
  {
    std::array<std::jthread, threads> workers;
    for (int thread = 0; thread < threads; ++thread) workers[thread] = std::jthread(work, thread);
  }

  std::array<std::int64_t, 2> sums{};
  for (int i = 0; i < count; ++i) {
    const auto& job = jobs[i];
    const auto counts = job.task.counts();
    ASSERT_EQ(job.ran_on.size(), rounds) << i;
    ASSERT_GE(exact(counts, faults), job.total) << i;
    ASSERT_LE(exact(counts, faults), job.total + stray_faults) << i;
    ASSERT_EQ(exact(counts, stores), job.pages[0] / 4 + job.pages[1] / 4 + job.pages[2] / 4) << i;
    sums[i % 3 == 0 ? 0 : 1] += exact(counts, faults);
  }
  const auto totals = type.totals();
  EXPECT_EQ(exact(totals.counts, faults), sums[0]);
  EXPECT_EQ(exact(other.totals().counts, faults), sums[1]);
  EXPECT_EQ(totals.tasks, 334);
  EXPECT_EQ(totals.runs, 334 * rounds);
  EXPECT_EQ(totals.moves, 334 * (rounds - 1));
  EXPECT_EQ(totals.running + totals.cut_short + totals.lost, 0);
}

TEST_F(Tasks, ChargesNestedTasksExclusivelyAndRegionsForBoth) {
  Task outer(type);
  on_new_thread([&] {
    KnownWork work;
    // Each new type makes the thread's table grow, for which the outer task must not pay.
    std::vector<TaskType> types;
    types.reserve(300);
    for (int i = 0; i < 300; ++i) types.emplace_back("nested " + std::to_string(i));
    const auto nest = [&](Task& task, std::span<const TaskType> inside) {
      const RunningTask running(task);
      work.touch(3), store(3);
      for (const auto& each : inside) {
        const RunningTask inner(each);
        work.touch(2), store(2);
      }
      work.touch(4), store(4);
    };
    Task rehearsal(other);
    nest(rehearsal, {&other, 1});
    const Region region("around tasks");
    nest(outer, types);
  });
  EXPECT_EQ(exact(outer.counts(), stores), 7);
  EXPECT_THAT(exact(outer.counts(), faults), testing::AllOf(testing::Ge(7), testing::Le(7 + stray_faults)));
  EXPECT_EQ(exact(TaskType("nested 299").totals().counts, stores), 2);
  EXPECT_EQ(Json::parse(region_report())["threads"].back()["regions"][0]["counts"][stores]["value"], 607);
}

TEST_F(Tasks, TakesRatiosOfSumsAndKeepsGauges) {
  for (const int pages : {100, 900}) {
    on_new_thread([&] {
      KnownWork work;
      const RunningTask running(type);
      work.touch(pages);
      store(pages == 100 ? 10 : 40);
    });
  }
  const auto counts = type.totals().counts;
  EXPECT_NEAR(counts[ratio].value.number().value_or(0), 1000.0 / 50, stray_faults / 25.0);
  EXPECT_EQ(exact(counts, cpus), ::sysconf(_SC_NPROCESSORS_ONLN));
}

TEST_F(Tasks, GivesNoNumberForAnEventThatIsNotPerThread) {
  on_new_thread([&] { const RunningTask running(type); });
  const auto types = Json::parse(region_report())["task_types"];
  const auto own = std::ranges::find_if(types, [&](const Json& each) { return each["type"] == type.name(); });
  for (const auto event : {loopback, per_byte}) {
    const auto& count = own->at("counts").at(event);
    EXPECT_EQ(count["value"], nullptr);
    EXPECT_EQ(count["status"], "unsupported");
    EXPECT_THAT(count["reason"], HasSubstr("net:::lo:rx:bytes is not counted per thread"));
  }
  EXPECT_EQ(other.totals().counts[faults].value.status(), Status::not_scheduled);
}

TEST_F(Tasks, RefusesCallsOutOfOrderAndGoesOnCounting) {
  using testing::ThrowsMessage;
  Task task(type);
  on_new_thread([&] {
    const auto resume = [&] { task.resume(); };
    const auto suspend = [&] { task.suspend(); };
    EXPECT_THAT(suspend, ThrowsMessage<OutOfOrder>(HasSubstr("not running")));
    task.resume();
    store(2);
    EXPECT_THAT(resume, ThrowsMessage<OutOfOrder>(HasSubstr("already running on this thread")));
    EXPECT_THROW(static_cast<void>(task.counts()), OutOfOrder);
    on_new_thread([&] {
      store(50);
      EXPECT_THAT(resume, ThrowsMessage<OutOfOrder>(HasSubstr("already running on another thread")));
      EXPECT_THAT(suspend, ThrowsMessage<OutOfOrder>(HasSubstr("running on another thread")));
    });
    {
      const RunningTask inner(other);
      EXPECT_THAT(suspend, ThrowsMessage<OutOfOrder>(HasSubstr(other.name())));
      store(30);
    }
    store(3);
    EXPECT_EQ(type.totals().running, 1);
    EXPECT_FALSE(type.totals().counts[stores].value.has_number());
    task.suspend();
  });
  EXPECT_EQ(exact(task.counts(), stores), 5);
  EXPECT_EQ(exact(other.totals().counts, stores), 30);

  set_region_events({"task-clock"});
  std::jthread([&] {
    EXPECT_THAT([&] { task.resume(); }, ThrowsMessage<InputError>(HasSubstr("same events")));
  }).join();
  set_region_events(events());
}

TEST_F(Tasks, ChargesATaskUntilItOrItsThreadEnds) {
  Task survivor(other);
  on_new_thread([&] {
    std::optional<Task> outer(type);
    outer->resume();
    store(4);
    survivor.resume();
    outer.reset();
    store(6);
  });
  on_new_thread([&] {
    const RunningTask running(survivor);
    store(1);
  });
  EXPECT_EQ(exact(type.totals().counts, stores), 4);
  EXPECT_EQ(exact(survivor.counts(), stores), 7);
  EXPECT_EQ(other.totals().cut_short, 1);
}

TEST_F(Tasks, LosesTheCountOfATaskThatEndsOnAnotherThread) {
  Task outer(other);
  on_new_thread([&] {
    std::optional<Task> task(type);
    outer.resume();
    task->resume();
    std::jthread([&] { task.reset(); }).join();
    outer.suspend();
  });
  EXPECT_EQ(type.totals().lost, 1);
  for (const auto& counts : {type.totals().counts, outer.counts()}) {
    EXPECT_EQ(counts[stores].value.status(), Status::unreadable);
    EXPECT_THAT(counts[stores].reason, HasSubstr("still running on another"));
  }
}

TEST_F(Tasks, CountFromZeroInAForkedChild) {
  on_new_thread([&] {
    Task task(type);
    task.resume();
    store(9);
    const int child = ::fork();
    if (child == 0) {
      task.suspend();
      task.resume();
      store(5);
      task.suspend();
      ::_exit(static_cast<int>(exact(task.counts(), stores) + 10 * exact(type.totals().counts, stores)));
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    task.suspend();
    EXPECT_EQ(WEXITSTATUS(status), 55);
    EXPECT_EQ(exact(task.counts(), stores), 9);
  });
}

TEST_F(Tasks, FollowACoroutineThroughEveryKindOfAwait) {
  Parking parking;
  int results = 0;
  const auto coroutine = [&]() -> Eager {
    RunningTask task(type);
    for (const int then : {3, 2, 1, 0}) {
      parking.then = then;
      store(1);
      try {
        results += co_await task.across(parking);
      } catch (const std::runtime_error&) {
        store(10);
      }
    }
    co_await task.across(AwaitedByFunction());
    store(100);
    co_await task.across(AwaitedByMember{&parking});
    store(1000);
  };
  on_new_thread([&] { coroutine(), store(20); });
  on_new_thread([&] { parking.parked.resume(), store(20); });
  parking.parked.destroy();
  const auto totals = type.totals();
  EXPECT_EQ(results, 21);
  EXPECT_EQ(exact(totals.counts, stores), 114);
  EXPECT_EQ(totals.moves, 1);
  EXPECT_EQ(totals.running + totals.cut_short + totals.lost, 0);
}

Json task_types_of(const std::vector<std::string>& command) {
  const ScratchFolder folder;
  const std::string report = folder.path() / "report.json";
  std::vector<std::string> line{"env", "-u", "CATKIT_EVENTS", "CATKIT_REPORT=" + report};
  line.insert(line.end(), command.begin(), command.end());
  const auto result = run_program(line);
  EXPECT_EQ(result.status, 0) << result.err;
  return Json::parse(read_file(report)).at("task_types");
}

/// The runtime's own code and allocations take some faults inside the tasks.
MATCHER_P2(TasksWithFaults, tasks, faults, "") {
  const int counted = arg["counts"][0]["value"];
  return arg["tasks"] == tasks && counted >= faults && counted <= faults + (sanitized ? 600 : 100);
}

TEST(TaskExamples, OpenMpChargesTilesAndTheHalosInsideThemApart) {
  for (const std::string threads : {"1", "4"}) {
    EXPECT_THAT(task_types_of({"OMP_NUM_THREADS=" + threads, build_path("test-bin/openmp-tasks")}),
                testing::ElementsAre(TasksWithFaults(40, 40 * 100), TasksWithFaults(200, 200 * 50)));
  }
}

TEST(TaskExamples, CoroutinesTakeTheirCountsToAnotherThread) {
  const auto types = task_types_of({build_path("test-bin/coroutine-tasks")});
  ASSERT_THAT(types, testing::ElementsAre(TasksWithFaults(20, 20 * 300)));
  EXPECT_EQ(types[0]["moves"], 20);
}

TEST(TaskScope, AThreadsOwnIoIsChargedAndAStatisticIsNot) {
  const auto counts =
      task_types_of({"CATKIT_EVENTS=io:::rchar,sysdetect:::cpus:max", build_path("test-bin/coroutine-tasks")})
          .at(0)
          .at("counts");
  EXPECT_EQ(counts.at(0)["value"], 0);
  EXPECT_EQ(counts.at(1)["value"], nullptr);
  EXPECT_THAT(counts.at(1)["reason"], HasSubstr("no task can be charged"));
}

TEST(TaskScope, NoTaskIsChargedForAWholeProcess) {
  const auto count = task_types_of({workload(), "process-tasks"}).at(0).at("counts").at(0);
  EXPECT_EQ(count["value"], nullptr);
  EXPECT_THAT(count["reason"], HasSubstr("not counted per thread in this scope"));
}

}  // namespace
}  // namespace catkit::test
