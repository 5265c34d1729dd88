// Limits that a shell or a batch system puts on a process.
#include <csignal>

#include "catkit/tests/support/own_suite.hpp"

namespace catkit::test {

TEST(ProcessLimits, AFileTooLargeIsAFailedWrite) {
  const ScratchFolder out;
  const auto result =
      run_program({"prlimit", "--fsize=1000", build_path("bin/cat-run"), "os", "-o", out.path()});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, testing::HasSubstr("File too large"));
}

TEST(ProcessLimits, ACountedCommandKeepsItsOwnWayWithAFileTooLarge) {
  for (const auto& [trap, status] : {std::pair{"trap - XFSZ", 128 + SIGXFSZ}, {"trap '' XFSZ", 0}}) {
    const auto script = std::string(trap) + R"(; ulimit -c 0; "$0" -e page-faults -- sh -c 'kill -XFSZ $$')";
    EXPECT_EQ(run_program({"bash", "-c", script, build_path("bin/cat-stat")}).status, status) << trap;
  }
}

TEST(ProcessLimits, AKernelThatMeetsTheCpuLimitIsNotBlamed) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(x86_kernel("busy", "1: jmp 1b") + x86_kernel("next", "nop"));
  const auto kernels = json_of(
      run_program({"prlimit", "--cpu=2", build_path("bin/cat-run"), suite.path("suite.toml"),
                   "--source=traced", "--time-limit=600", "-o", suite.path("out"), "--json"}))["kernels"];
  EXPECT_EQ(kernels[0]["status"], "skipped");
  EXPECT_THAT(kernels[0]["reason"].get<std::string>(), testing::HasSubstr("2 s of CPU time (ulimit -t)"));
  EXPECT_EQ(kernels[1]["confirmed"], true);
}

TEST(ProcessLimits, RunningOutOfMemoryInTheChildIsNoFaultOfAKernel) {
  SKIP_UNLESS_X86();
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "ASan needs more address space";
#endif
  // The tracer makes room for all of its steps.
  const OwnSuite suite(x86_kernel("plain", "nop"));
  const auto result =
      run_program({"prlimit", "--as=300000000", build_path("bin/cat-run"), suite.path("suite.toml"),
                   "--source=traced", "--trace-steps=10000000", "-o", suite.path("out"), "--json"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(json_of(result).value("error", ""), testing::HasSubstr("out of memory"));
}

TEST(ProcessLimits, NoLimitOnMemoryGivesExitStatus3) {
#ifdef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "ASan needs more address space";
#endif
  SKIP_UNLESS_X86();
  // From too little to load the command, through its libraries and its child, to too little for valgrind.
  const OwnSuite suite(x86_kernel("plain", "nop"));
  int refusals = 0;
  for (int megabytes = 10; megabytes < 48; megabytes += megabytes < 20 ? 1 : 4) {
    const auto result = run_program({"prlimit", "--core=0", "--as=" + std::to_string(megabytes << 20),
                                     build_path("bin/cat-run"), suite.path("suite.toml"),
                                     "--source=simulated", "-o", suite.path("out"), "--json"});
    if (result.status == 127 || result.out.find("\"kernels\"") != std::string::npos) continue;
    ++refusals;
    EXPECT_EQ(result.status, 2) << megabytes << " MiB: " << result.err;
    EXPECT_THAT(result.err, testing::HasSubstr("memory")) << megabytes;
  }
  EXPECT_GT(refusals, 0);
}

TEST(Callgrind, TakesAPercentSignInTmpdirAsItIs) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(x86_kernel("plain", "nop"));
  suite.folder().write("100%p/file", "");
  const auto result =
      run_tool({"cat-run", suite.path("suite.toml"), "--source=simulated", "-o", suite.path("out"), "--json"},
               {"TMPDIR=" + suite.path("100%p")});
  EXPECT_EQ(json_of(result)["kernels"][0]["status"], "ok") << result.err;
}

}  // namespace catkit::test
