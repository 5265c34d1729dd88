#include "catkit/harness/sources/energy/energy.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <thread>

#include "catkit/base/descriptor.hpp"
#include "catkit/tests/support/own_suite.hpp"

namespace catkit::test {
namespace {

const std::string package_zone = "sys/class/powercap/intel-rapl:0/";
constexpr std::uint64_t package_range = 100'000'000;  // microjoules, so that it wraps within the test

void add_package(const ScratchFolder& root) {
  root.write(package_zone + "name", "package-0\n");
  root.write(package_zone + "max_energy_range_uj", std::to_string(package_range));
  root.write(package_zone + "energy_uj", "000000000\n");
}

/// Advances the package's meter each millisecond, as RAPL does.
std::jthread drawing_power(const ScratchFolder& root, double watts) {
  return std::jthread([&root, watts](const std::stop_token& stop) {
    const Descriptor file(::open((root.path() / package_zone / "energy_uj").c_str(), O_WRONLY | O_CLOEXEC));
    const auto start = std::chrono::steady_clock::now();
    while (!stop.stop_requested()) {
      const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
      const auto text =
          fmt::format("{:09}\n", static_cast<std::uint64_t>(watts * time.count()) % package_range);
      if (::pwrite(file.get(), text.data(), text.size(), 0) < 0) return;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  });
}

/// Sleeping takes a known time on any CPU: 50 ms for each million operations that it declares.
OwnSuite sleeping_suite() {
  return OwnSuite(
      x86_kernel("sleep", "mov rdi, rsp\\nxor esi, esi\\nmov eax, 35\\nsyscall", "bytes_moved = 1e6",
                 "setup = \"mov qword ptr [rsp], 0; mov qword ptr [rsp + 8], 50000000\"\n"
                 "parameters.size = [1]\n"),
      "source = \"energy\"\npresets = []\n[[costs]]\ntitle = \"pJ per byte\"\n"
      "quantity = \"bytes_moved\"\nrows = \"family\"\ncolumns = \"size\"\n");
}

ProgramResult run_with_root(const OwnSuite& suite, const ScratchFolder& root) {
  return run_tool(
      {"cat-run", suite.path("suite.toml"), "--trace-steps", "0", "--json", "-o", suite.path("out")},
      {"CATKIT_SYSROOT=" + root.path().string()});
}

}  // namespace

TEST(EnergySuite, ExitsWithTheReasonWhereThereIsNoRapl) {
  const ScratchFolder root;
  const auto result =
      run_tool({"cat-run", "energy", "-o", root.path()}, {"CATKIT_SYSROOT=" + root.path().string()});
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, testing::HasSubstr("no RAPL"));
}

TEST(EnergySuite, FindsTheCostOnAMeterOfKnownWattageAndDoesNotCallItHardware) {
  SKIP_UNLESS_X86();
  const ScratchFolder root;
  add_package(root);
  const auto meter = drawing_power(root, 40);
  const auto suite = sleeping_suite();
  const auto result = run_with_root(suite, root);
  const auto document = json_of(result);
  EXPECT_EQ(document["source"], "simulated");
  EXPECT_EQ(read_recording(document["recording"]).source, Origin::simulated);
  EXPECT_THAT(document["caveats"].dump(), testing::HasSubstr("not from this machine"));
  if (result.status == 3 && (result.out.find("unsteady") != std::string::npos ||
                             result.out.find("too much of the CPU") != std::string::npos))
    GTEST_SKIP() << "this machine is too busy to keep the meter steady";
  EXPECT_EQ(result.status, 0) << result.err;
  const auto value = [&](const char* title) -> double {
    return entry_named(document["characteristics"], title, "title")["value"];
  };
  EXPECT_NEAR(value("Idle power"), 40, 6);
  EXPECT_NEAR(value("pJ per byte, energy:::packages, with idle power"), 2e6, 3e5);  // 40 W for 50 ns
  EXPECT_THAT(result.out, testing::Not(testing::HasSubstr("above idle")));
}

TEST(EnergySuite, GivesNoCostOnAMeterThatStandsStill) {
  SKIP_UNLESS_X86();
  const ScratchFolder root;
  add_package(root);
  const auto result = run_with_root(sleeping_suite(), root);
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(json_of(result)["characteristics"], Json::array());
}

TEST(EnergySuite, GoesOnWithoutAMemoryMeterThatIsAFake) {
  SKIP_UNLESS_X86();
  const ScratchFolder root;
  add_package(root);
  // Only a file of the kernel's is held to moving.
  const auto dram = root.write("sys/class/powercap/intel-rapl:0:0/name", "dram\n").parent_path();
  std::filesystem::create_symlink("/proc/sys/kernel/pid_max", dram / "energy_uj");
  const OwnSuite suite(x86_kernel("none", "nop", "instructions = 1", "requires = [\"absent\"]\n"),
                       "source = \"energy\"\npresets = []\n");
  const auto events = read_recording(json_of(run_with_root(suite, root))["recording"]).events;
  ASSERT_EQ(events.size(), 1);
  EXPECT_EQ(events[0].name, "energy:::packages");
}

TEST(EnergyCosts, AboveIdleLeaveOutWhatTheMachineDrawsAnyway) {
  // 4 operations in 2 ns at 50 W, of which 30 W are idle power.
  const Recording recording{.events = {{"meter"}},
                            .kernels = {{.family = "fma",
                                         .parameters = {{"width", "128"}},
                                         .expect = {{"fp_ops", 4}},
                                         .nanoseconds = 2,
                                         .readings = {{100e-9, 1e-9, Status::counted}}}}};
  const RateTable table{"pJ", "fp_ops", "family", "width"};
  const auto cells = energy_costs(table, recording, 0, {30, 0.5});
  ASSERT_EQ(cells.size(), 2);
  EXPECT_NEAR(cells[0].value, 25'000, 1e-6);
  EXPECT_EQ(cells[1].title, "pJ, meter, above idle");
  EXPECT_NEAR(cells[1].value, 10'000, 1e-6);
  EXPECT_EQ(energy_costs(table, recording, 0, {30, 10}).size(), 1) << "idle power that wanders hides it";
}

}  // namespace catkit::test
