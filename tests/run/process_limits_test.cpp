// Limits that a shell or a batch system puts on a process.
#include <csignal>

#include "catkit/tests/run/own_suite.hpp"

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

}  // namespace catkit::test
