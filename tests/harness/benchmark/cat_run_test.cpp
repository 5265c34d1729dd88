#include "catkit/tests/harness/benchmark/reports.hpp"
#include "catkit/tests/support/own_suite.hpp"

namespace catkit::test {
namespace {

ProgramResult run_as_benchmarks(const OwnSuite& suite, std::vector<std::string> options) {
  options.insert(options.begin(),
                 {"cat-run", "--benchmark", suite.path("suite.toml"), "--benchmark_min_time=0.002"});
  // In ctest's session, another test's process could be taken for an orphan of this one, and change the
  // label.
  return run_tool(options, {"setsid", "--wait"});
}

}  // namespace

TEST(CatRunBenchmark, TakesGoogleBenchmarksFilterRepetitionAndOutputFlags) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(x86_kernel("add", "add rax, rbx") + x86_kernel("sub", "sub rax, rbx"));
  const auto result =
      run_as_benchmarks(suite, {"--json", "--benchmark_filter=sub", "--benchmark_repetitions=3", "-e",
                                "page-faults", "--benchmark_out=" + suite.path("out.json")});
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(read_file(suite.path("out.json")), testing::HasSubstr("\"sub_median\""));
  const auto rows = json_of(result)["benchmarks"];
  EXPECT_EQ(rows.size(), 3 + 4);
  const auto median = entry_named(rows, "sub_median");
  EXPECT_GT(median["cpu_time"], 0);
  EXPECT_EQ(median["page-faults"], 0);
  EXPECT_THAT(rows[0].value("label", ""), testing::HasSubstr("instructions="));
}

TEST(CatRunBenchmark, AKernelThatCrashesCostsOnlyItsOwnRow) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(x86_kernel("bad", "ud2") + x86_kernel("good", "add rax, rbx"));
  const auto result = run_as_benchmarks(suite, {"--json"});
  EXPECT_EQ(result.status, 1);
  const auto rows = json_of(result)["benchmarks"];
  EXPECT_THAT(entry_named(rows, "bad").value("error_message", ""), testing::HasSubstr("mine.toml:"));
  EXPECT_GT(entry_named(rows, "good")["cpu_time"], 0);
}

TEST(CatRunBenchmark, RefusesWhatItCannotHonour) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(x86_kernel("add", "add rax, rbx"));
  EXPECT_EQ(run_as_benchmarks(suite, {"--benchmark_filtre=add"}).status, 2);
  EXPECT_EQ(run_as_benchmarks(suite, {"--source", "traced"}).status, 2);
  EXPECT_EQ(run_as_benchmarks(suite, {"-e", "page-fault"}).status, 2);
  EXPECT_EQ(run_as_benchmarks(suite, {"--benchmark_filter=none"}).status, 3);
  EXPECT_EQ(suite.run({"--benchmark_filter=add"}).status, 2);
}

TEST(CatRunBenchmark, CountsTheInstructionsThatKernelsDeclareInTheGuest) {
  SKIP_WITHOUT_GUEST();
  const OwnSuite suite(R"([[kernel]]
name = "adds"
arch = "aarch64"
body = "add x2, x2, x3"
unroll = 10
expect = { instructions = 1 }
)");
  const auto result =
      run_in_guest("cat-run --benchmark suite.toml -e PAPI_TOT_INS --json --benchmark_min_time=0.01",
                   {"--add", suite.path("suite.toml"), "--add", suite.path("mine.toml")});
  // Ten additions, and the loop's subtraction and branch.
  EXPECT_NEAR(json_of(result)["benchmarks"].at(0).value("PAPI_TOT_INS", 0.0), 12, 0.001) << result.out;
}

}  // namespace catkit::test
