#include "catkit/tests/harness/benchmark/reports.hpp"

namespace catkit::test {
namespace {

/// The rows that each command reports, in one boot.
std::vector<Json> rows_in_guest(const std::vector<std::string>& commands) {
  std::string script = "echo [";
  for (const auto& command : commands) script += "\n" + command + " --benchmark_format=json; echo ,";
  const auto result =
      run_in_guest(script + "\necho null]", {"--add", arm64_build() / "test-bin/known-length-linked", "--add",
                                             arm64_build() / "test-bin/known-length-plain"});
  auto reports = json_of(result);
  std::vector<Json> rows;
  for (std::size_t i = 0; i < commands.size(); ++i) rows.push_back(reports[i]["benchmarks"]);
  return rows;
}

}  // namespace

TEST(BenchmarkInGuest, ALoopOfKnownLengthReportsItsExactInstructions) {
  SKIP_WITHOUT_GUEST();
  const std::string program = " --benchmark_filter=-long";
  for (const auto& rows :
       rows_in_guest({"CATKIT_EVENTS=PAPI_TOT_INS,IPC ./known-length-linked" + program,
                      "cat-stat --benchmark -e PAPI_TOT_INS,IPC -- ./known-length-plain" + program})) {
    EXPECT_EQ(rows.size(), 5 + 3 + 4);
    int exact_with_pauses = 0;
    for (const auto& row : rows) {
      if (row["run_type"] == "aggregate") continue;
      const auto name = name_in(row);
      const double instructions = row.value("PAPI_TOT_INS", 0.0);
      // Two iterations leave the loop's entry and exit showing. The clock that a pause reads takes a longer
      // path for one tick in each second.
      const double allowed = name.starts_with("brief") ? 5 : name.starts_with("paused") ? 12 : 0;
      EXPECT_NEAR(instructions, 1003, allowed) << row;
      if (name.starts_with("paused") && instructions == 1003) ++exact_with_pauses;
      EXPECT_EQ(row["IPC"], 1) << row;  // the emulator takes a cycle for each instruction
      EXPECT_FALSE(row.contains("label")) << row;
    }
    EXPECT_GT(exact_with_pauses, 0) << rows;
  }
}

TEST(BenchmarkInGuest, TwelveEventsTakeTurnsAndAreMarkedAsEstimates) {
  SKIP_WITHOUT_GUEST();
  const auto rows =
      rows_in_guest({"CATKIT_EVENTS=PAPI_TOT_INS,r1,r2,r3,r4,r5,r10,r12,r13,r16,r17,r19 "
                     "./known-length-linked --benchmark_filter='timed|long|brief'"})[0];
  EXPECT_EQ(rows.size(), 3);
  for (const auto& row : rows) {
    if (name_in(row).starts_with("brief")) {
      EXPECT_THAT(row.value("error_message", ""), testing::HasSubstr("never reached a counter")) << row;
      continue;
    }
    EXPECT_NEAR(row.value("PAPI_TOT_INS", 0.0), 1003, 10.03) << row;
    EXPECT_THAT(row.value("label", ""), testing::HasSubstr("estimated: PAPI_TOT_INS")) << row;
    EXPECT_NEAR(row.value("counted_share", 0.0), 0.5, 0.2) << row;  // six counters
  }
}

}  // namespace catkit::test
