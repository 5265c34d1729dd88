#include "catkit/harness/kernel/resources.hpp"

#include <fmt/core.h>

#include "catkit/harness/recording/recording.hpp"
#include "catkit/harness/sandbox/pinning.hpp"
#include "catkit/tests/support/own_suite.hpp"

namespace catkit::test {
namespace {

std::string in_bytes(std::size_t mebibytes) { return std::to_string(mebibytes * mebibyte); }

/// Enough to verify PAPI_TOT_INS, and then one with that much memory.
std::string kernels_and_footprint(std::size_t mebibytes) {
  std::string text;
  for (int unroll = 1; unroll < 9; ++unroll)
    text += x86_kernel(fmt::format("n{}", unroll), "nop", "instructions = 1",
                       fmt::format("unroll = {}\n", unroll));
  return text + x86_kernel("wide", "nop", "instructions = 1", "memory.bytes = " + in_bytes(mebibytes) + "\n");
}

ProgramResult run_under(std::vector<std::string> command, const OwnSuite& suite) {
  command.insert(command.end(), {build_path("bin/cat-run"), suite.path("suite.toml"), "--source", "traced",
                                 "--json", "-o", suite.path("out")});
  return run_program(command);
}

}  // namespace

TEST(AvailableMemory, IsWhatTheTightestGroupOfVersion2HasLeft) {
  const ScratchFolder root;
  root.write("proc/meminfo", "MemTotal: 9000000 kB\nMemAvailable: 8000000 kB\n");
  root.write("proc/self/cgroup", "0::/slurm/job:7/step/task\n");
  root.write("proc/self/mountinfo",
             "31 24 0:27 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw,nsdelegate\n");
  root.write("sys/fs/cgroup/slurm/job:7/step/task/memory.max", "max\n");
  root.write("sys/fs/cgroup/slurm/job:7/step/memory.max", in_bytes(90));
  root.write("sys/fs/cgroup/slurm/job:7/memory.max", in_bytes(100));
  root.write("sys/fs/cgroup/slurm/job:7/memory.stat",
             fmt::format("anon {}\nfile {}\nshmem {}\n", in_bytes(30), in_bytes(60), in_bytes(5)));
  EXPECT_EQ(available_memory(root.path()), 65 * mebibyte);
  root.write("sys/fs/cgroup/slurm/memory.high", in_bytes(40));
  EXPECT_EQ(available_memory(root.path()), 40 * mebibyte);
  root.write("sys/fs/cgroup/slurm/memory.stat", "anon " + in_bytes(41));
  EXPECT_EQ(available_memory(root.path()), 0);
  root.write("sys/fs/cgroup/slurm/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/slurm/job:7/cpu.max", "150000 100000\n");
  EXPECT_EQ(cpu_budget(root.path()), 1);
}

TEST(AvailableMemory, FollowsVersion1WhereAContainerMountsOnlyItsOwnGroup) {
  const ScratchFolder root;
  root.write("proc/self/cgroup", "5:hugetlb,memory:/docker/a1/inner\n3:cpu,cpuacct:/docker/a1\n0::/\n");
  root.write("proc/self/mountinfo",
             "40 30 0:31 /docker/a1 /cg/mem ro - cgroup cgroup rw,hugetlb,memory\n"
             "41 30 0:32 /docker/a1 /cg/cpu ro - cgroup cgroup rw,cpu,cpuacct\n");
  root.write("cg/mem/memory.limit_in_bytes", "9223372036854771712\n");
  root.write("cg/mem/inner/memory.limit_in_bytes", in_bytes(80));
  EXPECT_EQ(available_memory(root.path()), 80 * mebibyte);
  // A group above the mounted one shows only here.
  root.write("cg/mem/memory.stat", fmt::format("shmem 0\nhierarchical_memory_limit {}\ntotal_rss {}\n",
                                               in_bytes(70), in_bytes(20)));
  EXPECT_EQ(available_memory(root.path()), 50 * mebibyte);
  root.write("cg/cpu/cpu.cfs_period_us", "100000\n");
  root.write("cg/cpu/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cpu_budget(root.path()), 1);
}

TEST(AvailableMemory, IsThatOfTheNumaNodesInTheCpuset) {
  const ScratchFolder root;
  root.write("proc/self/status", "Mems_allowed_list:\t1-2,4\n");
  for (int node = 0; node < 5; ++node) {
    root.write(
        fmt::format("sys/devices/system/node/node{}/meminfo", node),
        fmt::format("Node {0} MemFree: {1} kB\nNode {0} Inactive(file): 1024 kB\n", node, 1024 << node));
  }
  EXPECT_EQ(available_memory(root.path()), (2 + 4 + 16 + 3) * mebibyte);
}

TEST(KernelMemory, BeyondTheLimitIsSkippedAndLeavesItsPresetUndetermined) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(kernels_and_footprint(200));
  EXPECT_EQ(json_of(run_under({"env", "SLURM_MEM_PER_NODE=0"}, suite))["fits"][0]["verdict"], "verified");
  const std::vector<std::vector<std::string>> limits {
    {"env", "SLURM_MEM_PER_NODE=390"}, {"env", "SLURM_MEM_PER_CPU=130", "SLURM_CPUS_ON_NODE=3"},
        {"env", "SLURM_MEM_PER_NODE=1170", "SLURM_STEP_TASKS_PER_NODE=3(x2),1"},
#if !defined(__SANITIZE_ADDRESS__)  // its shadow memory takes terabytes of addresses
        {"prlimit", "--as=" + in_bytes(390)}, {"prlimit", "--data=" + in_bytes(390)},
#endif
  };
  for (const auto& limit : limits) {
    SCOPED_TRACE(limit[1]);
    const auto result = run_under(limit, suite);
    EXPECT_EQ(result.status, 3);
    const auto document = json_of(result);
    EXPECT_EQ(entry_named(document["kernels"], "n1")["status"], "ok");
    EXPECT_EQ(entry_named(document["kernels"], "wide")["status"], "skipped");
    EXPECT_THAT(entry_named(document["kernels"], "wide")["reason"], testing::HasSubstr("needs 200 MiB"));
    EXPECT_EQ(document["fits"][0]["verdict"], "undetermined");
  }
}

TEST(KernelMemory, BeyondARealControlGroupsLimitIsSkippedInTheGuest) {
  SKIP_WITHOUT_GUEST();
  const auto document = json_of(run_in_guest(R"(cd /tmp; mkdir g; mount -t cgroup2 none g
echo +memory >g/cgroup.subtree_control; mkdir -p g/job/step
echo 48M >g/job/memory.max; echo $$ >g/job/step/cgroup.procs
printf '[[kernel]]\nname="k"\narch="aarch64"\nbody="nop"\nexpect.instructions=1\n' >k.toml
printf 'parameters.mib=[1,60]\nmemory.bytes="mib*1048576"\n' >>k.toml
printf 'kernels=["k.toml"]\npresets=["PAPI_TOT_INS"]\n' >s.toml
cat-run s.toml -e INST_RETIRED -o . --json)"));
  EXPECT_EQ(entry_named(document["kernels"], "k/1")["status"], "ok");
  EXPECT_THAT(entry_named(document["kernels"], "k/60")["reason"], testing::ContainsRegex("of the 4. MiB"));
  EXPECT_EQ(document["fits"][0]["verdict"], "undetermined");
}

TEST(KernelsForAllCores, StayOnTheCpusThatWereGiven) {
  SKIP_UNLESS_X86();
  const int cpu = allowed_cpus().front();
  // Each copy crashes unless getcpu names that one.
  const OwnSuite suite(x86_kernel(
      "here",
      fmt::format(
          "mov eax, 309\\nmov rdi, rsp\\nxor esi, esi\\nsyscall\\ncmp dword ptr [rsp], {}\\nje 1f\\nud2\\n1:",
          cpu),
      "instructions = 6", "all_cores = true\n"));
  const auto document = json_of(run_under({"taskset", "-c", std::to_string(cpu)}, suite));
  EXPECT_EQ(document["kernels"][0]["status"], "ok") << document["kernels"];
  const auto cores_used = [](const Json& run) {
    return read_recording(run["recording"]).machine.facts.at("cores_used");
  };
  EXPECT_EQ(cores_used(document), "1");
  EXPECT_EQ(cores_used(json_of(run_under({"env", "SLURM_CPUS_ON_NODE=1"}, suite))), "1");
  if (other_cores(cpu).empty()) return;
  EXPECT_EQ(json_of(run_under({"env"}, suite))["kernels"][0]["status"], "failed") << "or it proves nothing";
}

}  // namespace catkit::test
