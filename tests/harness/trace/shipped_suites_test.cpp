#include <set>

#include "catkit/harness/kernel/assembler.hpp"
#include "catkit/harness/kernel/suite.hpp"
#include "catkit/tests/harness/trace/traced_kernels.hpp"
#include "catkit/tests/support/own_suite.hpp"

namespace catkit::test {
namespace {

Json run_shipped(std::vector<std::string> arguments) {
  const ScratchFolder out;
  arguments.insert(arguments.begin(), {"cat-run", "--json", "-o", out.path()});
  const auto result = run_tool(arguments);
  EXPECT_EQ(result.status, 0) << result.err;
  return json_of(result);
}

void expect_terms(const Json& document, const std::string& quantity, const Json& terms) {
  const auto fit = entry_named(document["fits"], quantity, "quantity");
  EXPECT_EQ(fit["verdict"], "verified") << fit.dump(1);
  EXPECT_EQ(fit["terms"], terms);
}

void expect_os_verified(const Json& document, bool counts_kernel_mode) {
  const std::string writes = "mem:0x20000000/8:w";
  const std::string accesses = "mem:0x20000000/8:rw";
  expect_terms(document, "page_faults", {{"page-faults", 1}});
  expect_terms(document, "watched_writes", {{writes, 1}});
  expect_terms(document, "watched_accesses", {{accesses, 1}});
  expect_terms(document, "watched_reads", {{accesses, 1}, {writes, -1}});
  if (counts_kernel_mode) {
    expect_terms(document, "context_switches", {{"context-switches", 1}});
  } else {
    EXPECT_NE(entry_named(document["fits"], "context_switches", "quantity")["verdict"], "verified");
  }
}

}  // namespace

TEST(OsSuite, VerifiesItsQuantitiesOnTheKernelsCounters) {
  auto document = run_shipped({"os"});
  // Another program that keeps taking the core adds switches, and the verdict then rightly says so.
  for (int again = 0; again < 4 && document["fits"].dump().find("no steady reading") != std::string::npos;
       ++again)
    document = run_shipped({"os"});
  EXPECT_EQ(document["source"], "software");
  const auto trial = run_tool({"cat-stat", "--json", "-e", "context-switches", "--", "true"});
  expect_os_verified(document, trial.status == 0 && json_of(trial)["counts"][0]["status"] == "counted");
}

TEST(ShippedSuites, RunWithEveryKernelConfirmedAndReportTheirTimings) {
  SKIP_UNLESS_X86();
  const auto document = run_shipped({"vector", "branch", "instructions", "gather", "--source", "traced"});
  for (const auto& kernel : document["kernels"])
    EXPECT_TRUE(kernel["status"] == "skipped" || kernel["confirmed"]) << kernel;
  expect_terms(document, "loads_and_stores", {{"traced.loads", 1}, {"traced.stores", 1}});
  expect_terms(document, "untaken_branches", {{"traced.branches", 1}, {"traced.taken_branches", -1}});
  // A trace sees neither predictions nor time.
  for (const auto* quantity : {"mispredicted_branches", "cycles", "cycles_retiring_nothing"})
    EXPECT_NE(entry_named(document["fits"], quantity, "quantity")["verdict"], "verified") << quantity;
  for (const auto* title : {"Cost of a misprediction", "Gather and scatter in memory, GB/s"})
    EXPECT_GT(entry_named(document["characteristics"], title, "title")["value"], 0) << title;
}

TEST(OsSuite, NoCountOfInstructionsPassesForTheOperatingSystems) {
  SKIP_UNLESS_X86();
  const auto fits = run_shipped({"os", "--source", "traced"})["fits"];
  ASSERT_EQ(fits.size(), 5U);
  for (const auto& fit : fits) EXPECT_NE(fit["verdict"], "verified") << fit;
}

TEST(OsSuite, VerifiesItsQuantitiesInTheGuest) {
  SKIP_WITHOUT_GUEST();
  expect_os_verified(json_of(run_in_guest("cat-run os --json -o /tmp")), true);
}

TEST(ShippedSuites, RetireTheDeclaredInstructionsInTheGuest) {
  SKIP_WITHOUT_GUEST();
  const auto document = json_of(run_in_guest(
      "cat-run vector branch instructions --events INST_RETIRED --json -o /tmp", {"--shift", "3"}));
  for (const auto& kernel : document["kernels"]) EXPECT_NE(kernel["status"], "failed") << kernel;
  expect_terms(document, "instructions", {{"INST_RETIRED", 1}});
  EXPECT_LT(entry_named(document["fits"], "instructions", "quantity")["error"], 1e-6);
}

TEST(BranchSuite, NoRunRepeatsTheOutcomesOfAnEarlierOne) {
  SKIP_UNLESS_X86();
  const auto kernels = read_kernel_tree(source_path("kernels/branch"), shipped_quantities(), {});
  const auto* coin = &*std::ranges::find(kernels, "branch-fair-coin", &Kernel::family);
  Program program(*coin, assemble(std::vector{coin}, "as", {})[0].code);
  std::set<std::string> seen;
  for (int run = 0; run < 30; ++run) {
    std::string outcomes;
    for (const auto& iteration : decode_steps(step_through(program, 10, 1000), program.loop())) {
      for (const auto& each : iteration) outcomes += each.taken ? 'T' : '-';
    }
    seen.insert(outcomes);
  }
  EXPECT_EQ(seen.size(), 30);
}

TEST(KernelFile, AKernelTiedToOtherCpusIsSkipped) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(x86_kernel("here", "nop", "instructions = 1", "cpus = [\"none\", \"*-*\"]\n") +
                       x86_kernel("elsewhere", "ud2", "instructions = 1", "cpus = [\"arm-*\"]\n"));
  const auto kernels = json_of(suite.run())["kernels"];
  EXPECT_EQ(entry_named(kernels, "here")["status"], "ok");
  EXPECT_EQ(entry_named(kernels, "elsewhere")["status"], "skipped");
}

}  // namespace catkit::test
