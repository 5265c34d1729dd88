#include "catkit/harness/recording/recording.hpp"
#include "catkit/harness/sources/callgrind/callgrind.hpp"
#include "catkit/tests/support/own_suite.hpp"

#define SKIP_WITHOUT_CALLGRIND() \
  if (!why_no_callgrind().empty()) GTEST_SKIP() << why_no_callgrind()

namespace catkit::test {
namespace {

void expect_formula(const Json& document, const std::string& preset, const Json& terms) {
  const auto fit = entry_named(document["fits"], preset, "preset");
  EXPECT_EQ(fit["verdict"], "verified") << fit;
  EXPECT_EQ(fit["terms"], terms) << fit;
}

}  // namespace

// The expected events are those of callgrind's manual.
TEST(Simulated, GivesTheFormulasOfLoadsStoresBranchesAndMisses) {
  SKIP_WITHOUT_CALLGRIND();
  const ScratchFolder folder;
  const auto suite =
      folder.write("levels.toml", "kernels = ['" + source_path("kernels/cache").string() + R"(']
    presets = ["PAPI_LD_INS", "PAPI_SR_INS", "PAPI_L1_DCM", "PAPI_L1_ICM", "PAPI_L2_DCM", "PAPI_L2_ICM",
               "PAPI_L3_DCM", "PAPI_L3_ICM"])");
  const auto result =
      run_tool({"cat-run", suite, "branch", "--source", "simulated", "-o", folder.path(), "--json"});
  const auto document = json_of(result);
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(document["pmu"], "simulated");
  expect_formula(document, "PAPI_LD_INS", {{"Dr", 1}});
  expect_formula(document, "PAPI_SR_INS", {{"Dw", 1}});
  expect_formula(document, "PAPI_BR_CN", {{"Bc", 1}});
  expect_formula(document, "PAPI_BR_MSP", {{"Bcm", 1}});

  const auto levels = std::min<std::size_t>(document["caches"].size(), 3);
  if (levels < 2) GTEST_SKIP() << "timing finds no two cache levels here";
  const auto last = "PAPI_L" + std::to_string(levels);
  expect_formula(document, "PAPI_L1_DCM", {{"D1mr", 1}, {"D1mw", 1}});
  expect_formula(document, "PAPI_L1_ICM", {{"I1mr", 1}});
  expect_formula(document, last + "_DCM", {{"DLmr", 1}, {"DLmw", 1}});
  expect_formula(document, last + "_ICM", {{"ILmr", 1}});
  // The model has two levels, so its last must not pass for the machine's other outer one.
  const std::string other = levels == 3 ? "PAPI_L2_DCM" : "PAPI_L3_DCM";
  EXPECT_NE(entry_named(document["fits"], other, "preset")["verdict"], "verified");

  for (const auto& kernel : read_recording(document["recording"].get<std::string>()).kernels) {
    if (kernel.status != KernelStatus::ok || kernel.family != "chase") continue;
    EXPECT_GE(std::stol(kernel.parameters.at("memory.page_bytes")), 4096);
  }
}

TEST(Simulated, LosesOnlyTheKernelThatValgrindCannotRun) {
  SKIP_WITHOUT_CALLGRIND();
  SKIP_UNLESS_X86();
  // The second is `lea eax, [rbx]` with a repeat prefix, which a CPU ignores and valgrind's decoder refuses.
  const OwnSuite suite(x86_kernel("before", "nop") + x86_kernel("odd", ".byte 0xf3, 0x8d, 0x03") +
                       x86_kernel("after", "mov rax, [rdi]\\nmov rax, [rdi]", "instructions = 2"));
  const auto document = json_of(suite.run({"--source", "simulated", "-e", "Dr"}));
  const auto recording = read_recording(document["recording"].get<std::string>());
  const auto& kernels = recording.kernels;
  EXPECT_EQ(kernels[0].readings.at(0).value, 0);
  EXPECT_EQ(kernels[1].status, KernelStatus::skipped);
  EXPECT_THAT(kernels[1].reason, testing::HasSubstr("stops callgrind"));
  for (const auto& [quantity, lacking] : recording.untested)
    EXPECT_THAT(lacking, testing::Not(testing::Contains("odd")));
  EXPECT_EQ(kernels[2].readings.at(0).value, 2);
}

TEST(Simulated, AnInstructionSetThatItLacksCostsNoVerdictAndIsNamed) {
  SKIP_WITHOUT_CALLGRIND();
  if (std::ranges::count(host_cpu(0).flags, "avx512f") == 0) GTEST_SKIP() << "this CPU lacks AVX-512";
  const ScratchFolder out;
  const auto text = run_tool({"cat-run", "instructions", "--source", "simulated", "-o", out.path()}).out;
  EXPECT_THAT(text, testing::StartsWith("Source: simulated, a stand-in"));
  EXPECT_THAT(text, testing::ContainsRegex("Skipped: [^\n]*callgrind lacks avx512f"));
  EXPECT_THAT(text, testing::ContainsRegex("PAPI_TOT_INS +verified"));
}

TEST(Simulated, IsRefusedWithoutValgrind) {
  const ScratchFolder empty;
  const auto result =
      run_tool({"cat-run", "branch", "--source", "simulated"}, {"PATH=" + empty.path().string()});
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, testing::HasSubstr("valgrind is not installed"));
}

TEST(MemorySuitesInGuest, RunTheInstructionsThatTheyDeclareAndClaimNoCache) {
  SKIP_WITHOUT_GUEST();
  const ScratchFolder out;
  // An emulator has no cache to outgrow, so a small job's footprints and a slow clock's short runs prove as
  // much.
  const auto result =
      run_in_guest("SLURM_MEM_PER_NODE=32 cat-run dcache icache tlb -e INST_RETIRED -o /out --json",
                   {"--shift", "3", "--out", out.path()});
  const auto document = json_of(result);
  EXPECT_EQ(document["caches"], Json::array());
  for (const auto& fit : document["fits"]) EXPECT_NE(fit["verdict"], "verified") << fit;
  int ran = 0;
  for (const auto& kernel :
       read_recording(out.path() / std::filesystem::path(document["recording"]).filename()).kernels) {
    if (testing::Value(kernel.reason,
                       testing::ContainsRegex("^(written for x86_64|this machine lacks|timed for a table)")))
      continue;
    ASSERT_EQ(kernel.status, KernelStatus::ok) << kernel.reason;
    EXPECT_NEAR(kernel.readings.at(0).value.value(), kernel.expect.at("instructions"), 1e-6) << kernel.name;
    ++ran;
  }
  EXPECT_GT(ran, 180);
}

}  // namespace catkit::test
