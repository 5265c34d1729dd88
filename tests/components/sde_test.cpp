// Software-defined events in the engine, cat-stat and Google Benchmark.
#include <sde_lib.h>

#include <thread>

#include "catkit/tests/components/traffic.hpp"
#include "catkit/tests/components/trees.hpp"
#include "catkit/tests/harness/benchmark/reports.hpp"
#include "catkit/tests/harness/engine/known_work.hpp"

namespace catkit::test {
namespace {

std::string sde_workload() { return build_path("test-bin/sde-workload"); }

std::vector<std::string> values_in(const Json& counts) {
  std::vector<std::string> texts;
  for (const auto& count : counts)
    texts.push_back(count["value"].is_null() ? count["status"].get<std::string>() : count["value"].dump());
  return texts;
}

Json stat_of(const std::string& events, const std::vector<std::string>& rest) {
  std::vector<std::string> command{"cat-stat", "--json", "-e", events};
  command.insert(command.end(), rest.begin(), rest.end());
  return json_of(run_tool(command));
}

std::vector<std::string> handed_over(const std::string& events, const std::string& job) {
  return values_in(stat_of(events, {"--", sde_workload(), job})["counts"]);
}

TEST(Sde, IsRightInOneSetWithPageFaultsLoopbackBytesAndIo) {
  std::thread([] {
    // Without the privilege, other programs' traffic is counted too.
    const bool alone = enter_own_network();
    sde::Library library("mine");
    const auto rounds = library.counter("rounds");
    KnownWork work;
    KnownIo io;
    KnownDatagrams datagram;
    EventSet set{"page-faults", "net:::lo:rx:bytes", "io:::wchar", "sde:::mine::rounds"};
    std::vector<Value> values;
    for (int run = 0; run < 2; ++run) {  // the first maps the code's own pages
      set.start();
      for (int i = 0; i < 200; ++i) {
        work.touch(3);
        io();
        datagram();
        rounds.add();
      }
      const auto counted = set.stop();
      values.assign(counted.begin(), counted.end());
    }
    EXPECT_NEAR(values[0].number().value_or(-1), 600, stray_faults);
    EXPECT_GE(values[1].integer(), 200 * 1028);
    EXPECT_TRUE(!alone || values[1].integer() == 200 * 1028) << shown(values)[1];
    EXPECT_EQ(values[2].integer(), 200 * 1000);
    EXPECT_EQ(values[3].integer(), 200);
  }).join();
}

TEST(Sde, ALevelOrASumPastTheLargestIntegerHasNoNumber) {
  sde::Library library("wide");
  std::uint64_t number = INT64_MAX;
  library.variable("count", &number);
  library.variable("level", &number, EventKind::gauge);
  const auto samples = library.recorder("samples");
  EventSet set{"sde:::wide::count", "sde:::wide::level", "sde:::wide::samples:sum",
               "sde:::wide::samples:max"};
  set.start();
  samples.record(number);
  samples.record(1);
  EXPECT_THAT(shown(set.read()), ElementsAre("0", "9223372036854775807", "saturated", "9223372036854775807"));
  samples.record(number += 5);
  EXPECT_THAT(shown(set.stop()), ElementsAre("5", "saturated", "saturated", "saturated"));
  EXPECT_EQ(Value::of_real(1e19).integer(), std::nullopt);
}

TEST(Sde, CatStatLeavesNoFolderWhenItsJobIsKilled) {
  const ScratchFolder temporary;
  const auto result =
      run_program({"env", "TMPDIR=" + temporary.path().string(), "setsid", build_path("bin/cat-stat"), "-e",
                   "sde:::a::b", "--", "sh", "-c", "ls $TMPDIR; kill -KILL 0"});
  EXPECT_EQ(result.status, 128 + SIGKILL);
  EXPECT_THAT(result.out, HasSubstr("catkit-"));
  for (int i = 0; i < 2000 && !std::filesystem::is_empty(temporary.path()); ++i) ::usleep(5000);
  EXPECT_TRUE(std::filesystem::is_empty(temporary.path()));
}

TEST(Sde, EightThreadsLoseNoIncrementWhileTheCountIsTakenInLaps) {
  sde::Library library("mine");
  const auto counter = library.counter("n");
  const auto recorder = library.recorder("r");
  EventSet set{"sde:::mine::n", "sde:::mine::r", "sde:::mine::r:sum", "sde:::mine::r:max"};
  std::vector totals(set.size(), Value::of_integer(0));
  set.start();
  {
    std::vector<std::jthread> threads(8);
    for (auto& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 250'000; ++i) counter.add();
        for (int i = 1; i <= 1000; ++i) recorder.record(i);
      });
    }
    for (int i = 0; i < 1000; ++i) set.accumulate(totals);
  }
  set.accumulate(totals);
  EXPECT_THAT(shown(totals), ElementsAre("2000000", "8000", "4004000", "1000"));
}

TEST(Sde, CountersGiveTheirGrowthAndGaugesTheirLevelInAnyType) {
  std::int64_t wide = std::int64_t{1} << 60;
  std::uint32_t narrow = 0xffff'fffe;
  std::atomic<int> level = 40;
  float share = 1.5;
  sde::Library library("my lib");
  library.variable("wide", &wide);
  library.variable("narrow", &narrow);
  library.variable("level", &level, EventKind::gauge);
  library.variable("share", &share);
  library.callback(
      "half level", [&] { return level / 2.0; }, EventKind::gauge);
  library.callback("broken", []() -> int { throw std::runtime_error("no"); });
  EventSet set{"sde:::my lib::wide",      "sde:::my lib::narrow",     "sde:::my lib::level",
               "sde:::my lib::share",     "sde:::my lib::half level", "sde:::my lib::broken",
               "{sde:::my lib::wide} * 2"};
  set.start();
  wide += 3;
  narrow += 5;
  level = 41;
  share += 0.25;
  EXPECT_THAT(shown(set.lap()), ElementsAre("3", "5", "41", "0.25", "20.5", "unreadable", "6"));
  EXPECT_THAT(shown(set.stop()), ElementsAre("0", "0", "41", "0", "20.5", "unreadable", "0"));
}

TEST(Sde, AnEventCountsFromItsRegistrationAndHasAStatusBeforeAndAfter) {
  EventSet set{"sde:::late::n", "sde:::late::level:max", "sde:::late::n:max"};
  set.start();
  EXPECT_THAT(shown(set.read()), ElementsAre("unregistered", "unregistered", "unregistered"));
  auto numbers = std::make_unique<std::array<int, 2>>(std::array{50, 9});
  auto library = std::make_unique<sde::Library>("late");
  library->variable("n", numbers->data());
  library->variable("level", &numbers->back(), EventKind::gauge);
  std::atomic_ref(numbers->front()) += 4;
  EXPECT_THAT(shown(set.read()), ElementsAre("4", "9", "unsupported"));
  library.reset();
  numbers.reset();
  EXPECT_THAT(shown(set.read().first(2)), ElementsAre("unreadable", "unreadable"));

  sde::Library again("late");
  const auto counter = again.counter("n");
  counter.add(2);
  EXPECT_EQ(set.lap()[0].status(), Status::unreadable);
  counter.add(7);
  EXPECT_EQ(set.stop()[0].integer(), 7);
}

TEST(Sde, AGroupCombinesWhatItsMembersCountedInTheInterval) {
  sde::Library library("mine");
  const auto a = library.counter("a");
  const auto b = library.counter("b");
  a.add(1000);
  for (const auto* member : {"a", "b"}) {
    library.add_to_group("all", EventKind::sum, member);
    library.add_to_group("most", EventKind::maximum, member);
  }
  library.add_to_group("outer", EventKind::sum, "all");
  EXPECT_THROW(library.add_to_group("all", EventKind::sum, "outer"), InputError);
  EXPECT_THROW(library.counter("a"), InputError);
  EventSet set{"sde:::mine::all", "sde:::mine::most", "sde:::mine::outer"};
  set.start();
  a.add(2);
  b.add(5);
  EXPECT_THAT(shown(set.read()), ElementsAre("7", "5", "7"));
  library.remove("b");
  EXPECT_THAT(shown(set.read()), ElementsAre("unreadable", "unreadable", "unreadable"));
}

TEST(Sde, ACountingSetThatIsMadeAgainIsEmpty) {
  auto* library = papi_sde_init("again");
  void* elements = nullptr;
  papi_sde_create_counting_set(library, "s", &elements);
  papi_sde_shutdown(library);
  papi_sde_counting_set_insert(elements, 1, 1, "x", 0);
  papi_sde_create_counting_set(library, "s", &elements);
  EXPECT_THAT(read_once({"sde:::again::s"}), ElementsAre("0"));
  papi_sde_shutdown(library);
}

TEST(Sde, AnotherProcessIsRefused) {
  EXPECT_THAT(trial_of("sde:::a::b", {.target = Target::process, .id = ::getppid()}),
              testing::StartsWith("unsupported: sde:::a::b: a software-defined event can be read only"));
}

const std::string solver_events =
    "sde:::solver::steps,sde:::solver::work,sde:::solver::depth,sde:::solver::depth:max,sde:::solver::sizes,"
    "sde:::solver::sizes:min,sde:::solver::sizes:mean,sde:::solver::sizes:sum";

TEST(SdeInCatStat, ACommandHandsItsValuesOver) {
  EXPECT_THAT(handed_over(solver_events + ",sde:::solver::unused:max,sde:::solver::typo", "plain"),
              ElementsAre("30", "5.0", "7", "7", "30", "2", "5.0", "150", "no-samples", "unregistered"));
}

TEST(SdeInCatStat, SeveralProcessesAddUpButTheirLevelsDoNot) {
  const std::vector<std::string> command{"--", "sh", "-c", R"("$0"; "$0"; true)", sde_workload()};
  EXPECT_THAT(values_in(stat_of(solver_events, command)["counts"]),
              ElementsAre("60", "10.0", "undefined", "7", "60", "2", "5.0", "300"));
  auto alone = command;
  alone.insert(alone.begin(), "--no-children");
  EXPECT_THAT(values_in(stat_of("sde:::solver::steps", alone)["counts"]), ElementsAre("unregistered"));
}

TEST(SdeInCatStat, WhatWasNotHandedOverIsAStatusWithAReason) {
  for (const auto* job : {"killed", "forks"}) {
    const auto count = stat_of("sde:::solver::steps", {"--", sde_workload(), job})["counts"][0];
    EXPECT_EQ(count["status"], "unreadable") << job;
    EXPECT_THAT(count.value("reason", ""), HasSubstr("did not hand this one over"));
  }
  const auto report = stat_of("sde:::solver::steps", {"-I", "5", "--", sde_workload(), "slow"});
  EXPECT_THAT(values_in(report["counts"]), ElementsAre("30"));
  for (const auto& interval : report["intervals"])
    EXPECT_TRUE(report["intervals"].size() == 1 || interval["counts"][0]["value"].is_null()) << interval;
}

TEST(SdeInCatStat, AProcessThatCannotReportSpoilsTheTotal) {
  const auto* script = R"("$0"; trap "" XFSZ; ulimit -f 0; "$0")";
  EXPECT_THAT(values_in(stat_of("sde:::solver::steps", {"--", "sh", "-c", script, sde_workload()})["counts"]),
              ElementsAre("unreadable"));
}

TEST(SdeInCatStat, AProcessWithNoWayToTheFolderMakesTheCountPartial) {
  const auto count_of = [](const std::string& script) {
    const auto count =
        stat_of("sde:::solver::steps", {"--", "sh", "-c", script, sde_workload()})["counts"][0];
    return count["value"].dump() + " " + count.value("status", "") + " " + count.value("reason", "");
  };
  EXPECT_EQ(count_of(R"("$0"; env -i true; "$0" clears-environment)"), "60 counted ");
  EXPECT_THAT(count_of(R"("$0"; env -u CATKIT_SDE_HANDOVER "$0")"),
              testing::MatchesRegex("30 partial .*env -i.*"));
  EXPECT_THAT(count_of(R"(env -u CATKIT_SDE_HANDOVER "$0")"),
              testing::MatchesRegex("null unregistered .*env -i.*"));
  if (::geteuid() != 0) return;
  EXPECT_THAT(count_of(R"("$0"; "$0" changes-user)"), testing::StartsWith("30 partial"));
}

TEST(SdeInCatStat, AVariableOnTheStackIsReadOnlyIfItIsUnregisteredInTime) {
  const std::string events =
      "sde:::old::static,sde:::old::stack,sde:::old::both,sde:::old::samples:CNT,sde:::old::samples:MED,"
      "sde:::old::samples:mean";
  EXPECT_THAT(handed_over(events, "papi"), ElementsAre("5", "unreadable", "15", "3", "2.0", "4.0"));
  EXPECT_THAT(handed_over(events, "papi-shutdown"), ElementsAre("5", "6", "15", "3", "2.0", "4.0"));
}

TEST(SdeInBenchmarks, CountsArePerIterationAndLevelsAreNot) {
  const auto [result, rows] = report_of(linked(solver_events, sde_workload()), "solve");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(rows.size(), 2);
  for (const auto& row : rows) {
    std::vector<double> values;
    for (const auto& name : split_event_list(solver_events)) values.push_back(row.value(name, -1.0));
    EXPECT_THAT(values, ElementsAre(3, 0.5, 7, 7, 3, 2, 5, 15)) << row;
  }
  const auto failed = report_of(linked("sde:::solver::typo", sde_workload()), "solve");
  EXPECT_EQ(failed.result.status, 3);
  EXPECT_THAT(failed.result.err, HasSubstr("sde:::solver::typo has no count: unregistered"));
}

}  // namespace
}  // namespace catkit::test
