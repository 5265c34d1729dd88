// Kernels whose iterations differ, and instructions that single-stepping gets wrong.
#include <fmt/core.h>

#include "catkit/harness/recording/recording.hpp"
#include "catkit/tests/support/own_suite.hpp"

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
  const auto event = std::ranges::find(recording.events, "traced.fp64_ops", &RecordedEvent::name);
  EXPECT_EQ(recording.kernels[0].readings.at(event - recording.events.begin()).status, Status::unstable);
}

TEST(RarePaths, ThatRunNoNewCodeOfTheBodyAreFoundToo) {
  SKIP_UNLESS_X86();
  // The same kernels with a path that is taken once in 2,048 passes, and never.
  std::vector<TraceCase> cases;
  for (const bool taken : {true, false}) {
    const auto add = [&](const std::string& body, const std::string& expect,
                         const std::string& flag = "sse2") {
      const auto rarely =
          fmt::format("inc ebx; xor ecx, ecx; test {}; setz cl; ", taken ? "ebx, 2047" : "rsp, rsp");
      cases.push_back(
          {rarely + body, expect, taken ? "unconfirmed" : "confirmed", taken ? "too rare" : "", flag});
    };
    const std::string outside = ".subsection 1; 2: addsd xmm0, xmm1; jmp 1f; .subsection 0; 1:";
    const std::string target = "lea rax, [rip + 1f]; lea rdx, [rip + 2f]; cmovz rax, rdx; ";
    add("inc ecx; 1: addsd xmm0, xmm1; dec ecx; jnz 1b", "fp64_ops = 1");
    add("inc ecx; 1: addsd xmm0, xmm1; loop 1b", "fp64_ops = 1");
    add("jz 1f; addsd xmm0, xmm1; 1:", "fp64_ops = 1");
    add("jz 2f; " + outside, "fp64_ops = 0");
    add(target + "jmp rax; 2: addsd xmm0, xmm1; 1:", "fp64_ops = 0");
    add(target + "mov [r14], rax; call [r14]; 2: addsd xmm0, xmm1; 1: pop rax", "fp64_ops = 0");
    add(target + "push rax; ret; 2: addsd xmm0, xmm1; 1:", "fp64_ops = 0");
    add("mov rdi, r14; rep stosb", "stores = 0");
    add("sub ecx, 1; kmovw k1, ecx; vaddpd zmm0{k1}, zmm1, zmm2", "fp64_ops = 8", "avx512f");
  }
  expect_outcomes(cases);
}

TEST(RarePaths, AreTracedThoughTheCallerBlocksSigtrap) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(x86_kernel("branch", "jz 1f; 1:"));
  const auto result =
      run_program({"env", "--block-signal=TRAP", build_path("bin/cat-run"), suite.path("suite.toml"),
                   "--source=traced", "-o", suite.path("out"), "--json"});
  EXPECT_EQ(json_of(result)["kernels"][0]["confirmed"], true) << result.out;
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
