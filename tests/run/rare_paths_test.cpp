// Kernels whose iterations differ, and instructions that single-stepping gets wrong.
#include <fmt/core.h>

#include "catkit/harness/recording/recording.hpp"
#include "catkit/tests/run/own_suite.hpp"

namespace catkit::test {
namespace {

/// Makes `adds` additions in the passes whose number, from `first`, has none of the bits of `mask`.
std::string adding_unless(int mask, int adds, int first = 1) {
  return fmt::format(
      "lea eax, [rbx + {}]; inc ebx; test eax, {}; jnz 1f; .rept {}; addsd xmm0, xmm1; .endr; 1:", first,
      mask, adds);
}

/// Makes an addition in half of the passes, by a generator with a fixed seed.
const std::string coin = "imul ebx, ebx, 1664525; add ebx, 1013904223; js 1f; addsd xmm0, xmm1; 1:";

struct TraceCase {
  std::string body;
  std::string expect;
  std::string outcome;  ///< confirmed, unconfirmed or failed
  std::string reason;
  std::string flag = "sse2";
};

/// Returns the recording.
Recording expect_outcomes(const std::vector<TraceCase>& cases) {
  std::string text;
  for (std::size_t i = 0; i < cases.size(); ++i)
    text +=
        x86_kernel(std::to_string(i), cases[i].body, cases[i].expect, "requires = '" + cases[i].flag + "'\n");
  const OwnSuite suite(text);
  auto recording =
      read_recording(json_of(suite.run({"--source", "traced", "--trace-steps", "8000"}))["recording"]);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const auto& kernel = recording.kernels.at(i);
    if (kernel.reason.starts_with("this CPU lacks")) continue;
    const auto* ran = kernel.confirmed ? "confirmed" : "unconfirmed";
    EXPECT_EQ(kernel.status == KernelStatus::ok ? ran : name_of(kernel.status), cases[i].outcome)
        << cases[i].body << " with " << cases[i].expect << ": " << kernel.reason;
    EXPECT_THAT(kernel.reason, testing::HasSubstr(cases[i].reason));
  }
  return recording;
}

}  // namespace

TEST(RarePaths, APeriodicCountIsJudgedExactly) {
  SKIP_UNLESS_X86();
  expect_outcomes({{adding_unless(63, 64), "fp64_ops = 0", "failed", "but executes 1"},
                   {adding_unless(15, 16), "fp64_ops = 1.5", "failed", "but executes 1"},
                   {adding_unless(1, 10), "fp64_ops = 5.1", "failed", "but executes 5"},
                   {adding_unless(1, 10), "fp64_ops = 5", "confirmed"},
                   {adding_unless(255, 256), "fp64_ops = 1", "confirmed"},
                   {adding_unless(128, 1), "fp64_ops = 0.5", "confirmed"}});
}

TEST(RarePaths, APathThatTheStepsMissIsFoundAtFullSpeed) {
  SKIP_UNLESS_X86();
  const auto recording =
      expect_outcomes({{adding_unless(2047, 64), "fp64_ops = 0", "unconfirmed", "too rare"},
                       {adding_unless(2047, 2048), "fp64_ops = 1", "unconfirmed", "too rare"},
                       {adding_unless(511, 1), "fp64_ops = 0", "failed", "declares fp64_ops = 0"},
                       {adding_unless(511, 1, 0), "fp64_ops = 0", "failed", "declares fp64_ops = 0"},
                       {"test rsp, rsp; jnz 1f; addsd xmm0, xmm1; 1:", "fp64_ops = 0", "confirmed"}});
  for (const auto& reading : recording.kernels[0].readings) EXPECT_EQ(reading.status, Status::unstable);
}

TEST(RarePaths, AWideIntervalConfirmsNothing) {
  SKIP_UNLESS_X86();
  expect_outcomes({{coin, "fp64_ops = 0.53", "unconfirmed", "closely enough"},
                   {coin, "fp64_ops = 0.9", "failed", " +- "},
                   {coin, "cond_branches = 1", "confirmed"},
                   {adding_unless(512, 1), "fp64_ops = 0.5", "unconfirmed", "closely enough"}});
}

TEST(RarePaths, AMaskThatChangesIsFollowed) {
  SKIP_UNLESS_X86();
  expect_outcomes(
      {{"kshiftrq k1, k1, 1; vaddpd zmm0{k1}, zmm1, zmm2", "fp64_ops = 8", "failed", "", "avx512bw"},
       {"kmovw k1, eax; inc eax; vaddpd zmm0{k1}, zmm1, zmm2", "fp64_ops = 4", "confirmed", "", "avx512f"}});
}

TEST(OddInstructions, AreCountedRightOrLeftUnconfirmed) {
  SKIP_UNLESS_X86();
  // A CPU without cldemote takes it for a no-op.
  expect_outcomes(
      {{"cldemote [rdi]", "loads = 0, stores = 0", "confirmed"},
       {"mov rax, rdi; clzero", "loads = 0, stores = 1", "confirmed", "", "clzero"},
       {"mov eax, ss; mov ss, eax; nop; nop", "instructions = 4", "unconfirmed", "follows its mov"}});
}

TEST(OddInstructions, TheSummaryNamesTheStandInAndWhyAKernelIsUnconfirmed) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(x86_kernel("sine", "fld1; fsin; fstp st(0)", "fp64_ops = 1"));
  const auto text =
      run_tool({"cat-run", suite.path("suite.toml"), "--source=traced", "-o", suite.path("out")}).out;
  EXPECT_THAT(text, testing::StartsWith("Source: traced, a stand-in"));
  EXPECT_THAT(text, testing::HasSubstr("Unconfirmed: sine: the tracer cannot tell its fp64_ops"));
}

}  // namespace catkit::test
