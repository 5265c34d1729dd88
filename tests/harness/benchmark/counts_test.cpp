#include "catkit/tests/harness/benchmark/reports.hpp"

namespace catkit::test {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

TEST(BenchmarkCounts, AreExactInALinkedProgram) { expect_exact_counts(linked(faults_and_stores)); }

TEST(BenchmarkCounts, AreExactInAProgramThatIsAlreadyBuilt) {
  expect_exact_counts(preloaded(faults_and_stores));
}

TEST(BenchmarkCounts, AreTakenOnceInALinkedProgramUnderCatStat) {
  expect_exact_counts(preloaded(faults_and_stores, build_path("test-bin/loops-linked")));
}

TEST(BenchmarkCounts, AreChosenAndExpectedByAScope) {
  expect_scoped_counts(build_path("test-bin/loops-linked"));
}

TEST(BenchmarkCounts, AreAbsentWhenNoneAreAskedFor) {
  const auto [result, rows] = report_of(linked(""), "^pauses");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(rows.size(), 3);
  EXPECT_THAT(result.out, Not(HasSubstr("page-faults")));
}

TEST(BenchmarkCounts, AppearOnTheConsoleAndInCsv) {
  auto command = linked("page-faults");
  command.emplace_back("--benchmark_filter=^repeated");
  EXPECT_THAT(run_program(command).out, ContainsRegex("_median[^\n]* page-faults=2\n"));
  command.emplace_back("--benchmark_format=csv");
  EXPECT_THAT(run_program(command).out, ContainsRegex(",\"page-faults\"\n[^\n]*,2\n"));
}

TEST(BenchmarkCounts, SumsArePerIterationAndRatiosStayRatios) {
  const auto events = "sum=2*page-faults+{" + watched_stores + "},ratio={" + watched_stores + "}/page-faults";
  const auto [result, rows] = report_of(linked(events), "^pauses");
  EXPECT_EQ(rows.size(), 3) << result.err;
  for (const auto& row : rows) {
    EXPECT_EQ(row["sum"], 7) << row;
    EXPECT_EQ(row["ratio"], 1.5) << row;
  }
}

TEST(BenchmarkCounts, AClockRunsOnceForAllThreadsAndNotWhilePaused) {
  const auto [result, rows] = report_of(linked("time:::nanoseconds"), "^odd_sleep");
  ASSERT_EQ(rows.size(), 2) << result.err;
  // Google Benchmark's own timer is the peer. Five pauses would add 50 ms.
  const auto total = [](const Json& row, const char* key) {
    return row[key].get<double>() * row["iterations"].get<double>();
  };
  EXPECT_NEAR(total(rows[0], "time:::nanoseconds"), total(rows[0], "real_time"), 40e6);
  // Eight threads sleep side by side, so the clock shows less than the sum of their timers.
  EXPECT_GE(total(rows[1], "time:::nanoseconds"), 9e6);
  EXPECT_LT(total(rows[1], "time:::nanoseconds"), 0.9 * 8 * total(rows[1], "real_time"));
}

TEST(BenchmarkCounts, TakeInAWorkerThatWasForkedInSetUpOrSaySo) {
  const auto rows = report_of(linked(watched_stores), "^odd_forked").rows;
  EXPECT_EQ(rows.at(0)[watched_stores], 3);
  EXPECT_EQ(rows.at(0).value("label", ""), "");
  EXPECT_EQ(rows.at(1).value("label", ""), "[other threads not counted]");
  const auto counts =
      json_of(run_tool({"cat-stat", "--benchmark", "--json", "-e", "io:::wchar", "--",
                        build_path("test-bin/loops-plain"), "--benchmark_filter=^odd_forked"}))["counts"];
  EXPECT_EQ(counts.at(0)["status"], "partial");
}

TEST(BenchmarkCounts, TakeInAnOrphanFromSetUpOrSaySo) {
  for (const auto& command : {linked(watched_stores), preloaded(watched_stores)}) {
    const auto rows = report_of(command, "^odd_orphan").rows;
    EXPECT_EQ(rows.at(0)[watched_stores], 3);
    EXPECT_EQ(rows.at(1).value("label", ""), "[other threads not counted]");
  }
  const auto rows = report_of(linked("page-faults"), "^odd_daemon").rows;
  EXPECT_THAT(rows.at(0).value("label", ""), HasSubstr("other threads not counted"));
}

TEST(BenchmarkCounts, ThatAreAlwaysZeroLeaveTheReportStrictJson) {
  for (const auto& command : {linked("alignment-faults"), preloaded("alignment-faults")}) {
    const auto rows = report_of(command, "^repeated").rows;
    const auto& row = rows.back();
    EXPECT_EQ(row["aggregate_name"], "cv");
    EXPECT_EQ(row["alignment-faults"], 0);
    const double deviation = rows.at(5)["real_time"];
    const double mean = rows.at(3)["real_time"];
    EXPECT_NEAR(row["real_time"].get<double>(), deviation / mean, 1e-5);
  }
}

TEST(BenchmarkErrors, AnUnknownEventFailsEveryRowAndTheProgram) {
  const auto [result, rows] = report_of(linked("page-fault"), "^pauses");
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("did you mean \"page-faults\""));
  EXPECT_EQ(rows.size(), 3);
  for (const auto& row : rows) EXPECT_EQ(row.value("error_occurred", false), true) << row;
}

TEST(BenchmarkErrors, AnEventThatCannotBeCountedIsNoZero) {
  // No CPU watches eight bytes at an odd address.
  const auto [result, rows] = report_of(linked("page-faults,mem:0x20000001/8:w"), "^timed");
  EXPECT_NE(result.status, 0);
  EXPECT_THAT(rows.at(0).value("error_message", ""), HasSubstr("mem:0x20000001"));
  EXPECT_FALSE(rows.at(0).contains("page-faults"));
}

TEST(BenchmarkErrors, ARatioOfZerosIsNoZero) {
  const auto [result, rows] = report_of(linked("share=page-faults/{mem:0x20000800/8:w}"), "^timed");
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(rows.at(0).value("label", ""), HasSubstr("ERROR: share divides by zero"));
  EXPECT_FALSE(rows.at(0).contains("share"));
}

TEST(BenchmarkErrors, APauseThatNoHookSawFailsTheRow) {
  for (const auto& command : {linked("page-faults"), preloaded("page-faults")}) {
    const auto [result, rows] = report_of(command, "^odd_pause");
    EXPECT_EQ(result.status, 3);
    EXPECT_THAT(rows.at(0).value("error_message", ""), HasSubstr("a call that catkit did not see"));
  }
}

TEST(BenchmarkErrors, ALibraryOfBenchmarksThatWasNotLinkedIsNamed) {
  const auto [result, rows] =
      report_of(linked("page-faults", build_path("test-bin/loops-half-linked")), "^(scoped|timed)");
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, HasSubstr("libloops-shared.so were not counted"));
  EXPECT_EQ(report_of(preloaded("page-faults", build_path("test-bin/loops-half-linked")), "^timed")
                .rows.at(0)["page-faults"],
            2);
}

TEST(BenchmarkErrors, CountingNothingFailsButListingDoesNot) {
  auto command = linked("page-faults");
  command.emplace_back("--benchmark_filter=gives_up/0/.*threads:1");
  const auto result = run_program(command);
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, HasSubstr("nothing was counted"));
  command.emplace_back("--benchmark_list_tests");
  EXPECT_EQ(run_program(command).status, 0);
}

TEST(BenchmarkErrors, TheProbeForAddressRandomisationMayCountNothing) {
  // This release does not know the flag, so it goes in the filter.
  auto command = linked("page-faults");
  command.emplace_back("--benchmark_filter=^--benchmark_aslr_test_child=4");
  const auto result = run_program(command);
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, Not(HasSubstr("nothing was counted")));
}

TEST(BenchmarkExpectations, AWrongCountFailsTheRowAndTheProgram) {
  for (const std::string name : {"expects_wrongly/", "expects_wrongly_fixed", "expects_wrongly_once"}) {
    const auto [result, rows] = report_of(linked(""), name);
    EXPECT_EQ(result.status, 1) << name;
    EXPECT_THAT(rows.at(0).dump(), HasSubstr(watched_stores + " is 3 per iteration, but"));
  }
}

TEST(BenchmarkExpectations, AnotherBenchmarksLongerRunDoesNotExcuseAFailure) {
  for (const auto* filter : {"expects_wrongly_once|expects_next_argument", "expects_stores"}) {
    const auto [result, rows] = report_of(linked(""), filter);
    EXPECT_EQ(rows.size(), 2);
    EXPECT_EQ(result.status, 1) << filter;
  }
}

TEST(BenchmarkErrors, AUsersCounterWithAnEventsNameIsRefused) {
  expect_own_counters_refused(linked("page-faults"));
  expect_own_counters_refused(preloaded("page-faults"));
}

TEST(BenchmarkErrors, ReadingACountAfterTheLoopIsNone) {
  const auto [result, rows] = report_of(linked("page-faults"), "^odd_derived");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(rows.size(), 3);
  for (const auto& row : rows) EXPECT_THAT(row.value("twice", 0.0), testing::Ge(4));
}

TEST(BenchmarkExpectations, ARunThatIsNotReportedDoesNotFail) {
  for (const auto* name : {"expects_once_warm", "expects_until_memory"}) {
    const auto [result, rows] = report_of(linked(""), name);
    EXPECT_EQ(result.status, 0) << result.err;
    EXPECT_EQ(rows.at(0)[watched_stores], 0);
  }
}

TEST(BenchmarkExpectations, AScopeOrExpectationAfterTheLoopIsAnError) {
  const auto [result, rows] = report_of(linked(""), "expects_too_late|odd_scope");
  EXPECT_EQ(result.status, 2);
  EXPECT_EQ(rows.size(), 2);
  for (const auto& row : rows) EXPECT_THAT(row.value("error_message", ""), HasSubstr("before the loop"));
}

TEST(CatStatBenchmark, FailsIfNoHookFires) {
  auto command = preloaded("page-faults", build_path("bin/cat-events"));
  command.emplace_back("--version");
  const auto result = run_program(command);
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, HasSubstr("no hook fired"));
}

TEST(CatStatBenchmark, RefusesABadEventBeforeRunningAnything) {
  const auto result = run_program(preloaded("page-fault"));
  EXPECT_EQ(result.status, 2);
  EXPECT_EQ(result.out, "");
}

TEST(CatStatBenchmark, CallsAnEventThatCannotBeCountedUnsupported) {
  const auto result = run_tool({"cat-stat", "--benchmark", "--json", "-e", "mem:0x20000001/8:w", "--",
                                build_path("test-bin/loops-plain"), "--benchmark_filter=^timed"});
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(json_of(result)["counts"][0]["status"], "unsupported");
}

TEST(CatStatBenchmark, GivesTheMeanWhereOnlyAggregatesAreReported) {
  const auto result = run_tool({"cat-stat", "--benchmark", "--json", "-e", "page-faults", "--",
                                build_path("test-bin/loops-plain"), "--benchmark_filter=^timed",
                                "--benchmark_repetitions=2", "--benchmark_report_aggregates_only=true"});
  EXPECT_EQ(json_of(result)["counts"], Json::parse(R"([{"benchmark": "timed/min_time:0.002_mean",
    "event": "page-faults", "value": 2, "status": "counted"}])"));
}

TEST(CatStatBenchmark, GivesEachBenchmarksCountsAsJson) {
  const auto result = run_tool({"cat-stat", "--benchmark", "--json", "-e", "page-faults", "--",
                                build_path("test-bin/loops-plain"), "--benchmark_filter=^timed"});
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(json_of(result)["counts"], Json::parse(R"([{"benchmark": "timed/min_time:0.002",
    "event": "page-faults", "value": 2, "status": "counted"}])"));
}

}  // namespace catkit::test
