// Faults that PAPI's table once had and that only measurement reveals, each on a model of its PMU.
#include <fmt/core.h>

#include "catkit/tests/harness/trace/modelled_pmu.hpp"

namespace catkit::test {
namespace {

using Executed = const Instruction&;

Json verdict_on(const Recording& recording, const std::string& preset, const std::string& formula) {
  const ScratchFolder folder;
  const auto table =
      fmt::format("format = 1\n[[pmu]]\nname = \"model\"\npresets.{}.formula = \"{}\"\n", preset, formula);
  return json_of(run_tool({"cat-check", folder.write("table.toml", table), "--json", "--against",
                           folder.write("model.json", json_text(recording))}))["verdicts"]
      .at(0);
}

void expect_exposed(const Recording& recording, const std::string& preset, const std::string& faulty,
                    const std::string& right, const std::string& kernel) {
  const auto verdict = verdict_on(recording, preset, faulty);
  EXPECT_EQ(verdict["verdict"], "wrong") << verdict.dump(1);
  EXPECT_THAT(verdict["kernels"].dump(), testing::HasSubstr(kernel));
  EXPECT_EQ(verdict_on(recording, preset, right)["verdict"], "pass");
}

int operations_of(Executed each) {
  return is_arithmetic(each) ? (is_fused(each) ? 2 : 1) * each.active_lanes : 0;
}

/// Per iteration, the cycles in which a core like A64FX commits no instruction, one, and so on up to four.
/// Each square root waits for the one before; everything else is finished before its turn comes.
std::array<double, 5> commit_cycles(const Iteration& iteration) {
  constexpr int repeats = 100;
  constexpr long root_latency = 43;
  std::array<double, 5> cycles{};
  long now = 0;
  long last_root = 0;
  std::size_t committed = 0;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    for (const auto& each : iteration) {
      const long ready = each.operation == Operation::square_root ? last_root += root_latency : 0;
      for (; now < ready || committed == 4; ++now) cycles[std::exchange(committed, 0)] += 1.0 / repeats;
      ++committed;
    }
  }
  return cycles;
}

}  // namespace

TEST(KnownFault, FloatingPointInstructionsTakenForOperations) {
  const auto recording =
      modelled_recording({{"ARITHMETIC", is_arithmetic},
                          {"OPERATIONS", operations_of},
                          {"LANES", [](Executed each) { return is_arithmetic(each) ? each.lanes : 0; }}},
                         avx512_kernels());
  expect_exposed(recording, "PAPI_FP_OPS", "ARITHMETIC", "OPERATIONS", "avx/fma/double/scalar");
  expect_exposed(recording, "PAPI_FP_INS", "LANES", "ARITHMETIC", "sse/add/single/128-bit");
}

TEST(KnownFault, X87LeftOutOfTheOperationsIsACaveat) {
  const auto recording =
      modelled_recording({{"SSE", [](Executed each) { return each.x87 ? 0 : operations_of(each); }},
                          {"X87", [](Executed each) { return each.x87 ? operations_of(each) : 0; }}},
                         avx512_kernels());
  EXPECT_THAT(verdict_on(recording, "PAPI_FP_OPS", "SSE")["caveats"].dump(), testing::HasSubstr("x87"));
  EXPECT_EQ(verdict_on(recording, "PAPI_FP_OPS", "SSE + X87")["caveats"], Json::array());
}

TEST(KnownFault, JumpsTakenForTakenConditionalBranchesInQemu) {
  constexpr double noise = 0.00001;  // retired branches are exact, but for interrupts
  const ModelledPmu pmu{{"BRANCHES", [](Executed each) { return each.branch; }, noise},
                        {"TAKEN_BRANCHES", [](Executed each) { return each.taken; }, noise},
                        {"CONDITIONAL", [](Executed each) { return each.conditional; }, noise}};
  for (const auto& kernels : {trace_x86_kernels("branch"), trace_arm_kernels("branch", 128)}) {
    expect_exposed(modelled_recording(pmu, kernels, "branch"), "PAPI_BR_TKN", "TAKEN_BRANCHES",
                   "TAKEN_BRANCHES + CONDITIONAL - BRANCHES", "branch-jump/alone");
  }
}

TEST(KnownFault, ExecutedBranchesTakenForRetiredOnes) {
  const auto conditional = [](Executed each) { return each.conditional; };
  const auto recording =
      modelled_recording({{"RETIRED", conditional}, {"EXECUTED", conditional, 0.0005, true}},
                         trace_x86_kernels("branch"), "branch");
  expect_exposed(recording, "PAPI_BR_CN", "EXECUTED", "RETIRED", "branch-fair-coin");
}

TEST(KnownFault, FullWidthCommitsSubtractedFromThemselvesInQemu) {
  auto kernels = trace_arm_kernels("instructions", 512);
  std::erase_if(kernels, [](const TracedKernel& each) { return each.kernel.family != "arm-retire-burst"; });
  auto recording = modelled_recording({}, kernels, "instructions");
  for (const auto* name : {"COMMIT_0", "COMMIT_1", "COMMIT_2", "COMMIT_3", "COMMIT_4", "CYCLES"})
    recording.events.push_back({name});
  for (std::size_t k = 0; k < kernels.size(); ++k) {
    auto& row = recording.kernels[k];
    double total = 0;
    for (const double cycles : commit_cycles(kernels[k].iterations.back())) {
      row.readings.push_back({cycles, 0, Status::counted});
      total += cycles;
    }
    row.readings.push_back({total, 0, Status::counted});
    row.resolution = total / 80'000;  // runs that differ by 40 microseconds at 2 GHz
  }
  const std::string faulty = "CYCLES - COMMIT_0 - COMMIT_1 - COMMIT_2 - COMMIT_3 - COMMIT_4";
  expect_exposed(recording, "PAPI_FUL_CCY", faulty, "COMMIT_4", "arm-retire-burst/64");
}

}  // namespace catkit::test
