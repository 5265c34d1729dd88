// Energy across wraps and through the PMU, and power limits that come back however the program ends.
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "catkit/base/descriptor.hpp"
#include "catkit/components/support/poller.hpp"
#include "catkit/tests/components/trees.hpp"

namespace catkit::test {
namespace {

const std::string package_limit = rapl_zone + "0/constraint_0_power_limit_uw";

/// Returns once the polling thread has gone round twice, each time after `period`.
void await_polls(std::chrono::milliseconds period) {
  std::atomic<int> ticks = 0;
  const Poll poll(period, [&] { ++ticks; });
  while (ticks < 2) std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

/// The checks that only real meters pass are made on the kernel's own files, so one of those stands in.
void link_to_kernel(const std::string& path, const std::string& target) {
  std::filesystem::remove(in_tree(path));
  std::filesystem::create_symlink(target, in_tree(path));
}

std::string limit_in_the_end() {
  for (int i = 0; i < 4000 && line_in(package_limit) != "125000000"; ++i) ::usleep(5000);
  return line_in(package_limit);
}

TEST(Energy, IsRightAcrossManyWrapsWithNoReadInBetween) {
  RUN_IN_OWN_TREE();
  constexpr long range = 10'000'000'000;  // polled every 40 ms, with 2 s to spare
  put_zone(rapl_zone + "0", "package-0", std::to_string(range));
  EXPECT_EQ(poll_thread_id(), 0);
  {
    EventSet set({"energy:::package0", "rapl:::PACKAGE_ENERGY:PACKAGE0", "powercap:::ENERGY_UJ:ZONE0"});
    set.start();
    for (long step = 1; step <= 8; ++step) {
      put_line(rapl_zone + "0/energy_uj", std::to_string(step * 7'000'000'001 % range));
      await_polls(std::chrono::milliseconds(40));
    }
    EXPECT_THAT(shown(set.stop()), ElementsAre("56000.000008", "56000000008000", "56000000008"));
  }
  EXPECT_EQ(poll_thread_id(), 0);
}

TEST(Energy, IsUnstableIfTheProcessWasStoppedForAsLongAsAWrapCouldTake) {
  RUN_IN_OWN_TREE();
  put_zone(rapl_zone + "0", "package-0", "2500000000");  // half a second at 5 kW
  put_zone(rapl_zone + "1", "package-1");
  EventSet set({"energy:::package0", "energy:::package1"});
  set.start();
  put_line(rapl_zone + "1/energy_uj", "3000000");
  run_program({"sh", "-c", "kill -STOP $0; sleep 0.7; kill -CONT $0", std::to_string(::getpid())});
  EXPECT_THAT(shown(set.lap()), ElementsAre("unstable", "3"));
  put_line(rapl_zone + "1/energy_uj", "262143328851");
  EXPECT_EQ(shown(set.stop())[1], "unreadable") << "that is past its range";
}

TEST(Energy, APackageItsMemoryOrThePlatformHasNoValueIfItsCounterStandsStill) {
  RUN_IN_OWN_TREE();
  for (const auto& [entry, name] :
       {std::pair("0", "package-0"), {"0:0", "dram"}, {"0:1", "uncore"}, {"1", "psys"}}) {
    put_zone(rapl_zone + entry, name);
    link_to_kernel(rapl_zone + entry + "/energy_uj", "/proc/sys/kernel/pid_max");
  }
  EventSet set({"energy:::package0", "energy:::dram", "energy:::psys", "energy:::package0:uncore"});
  set.start();
  ::usleep(60'000);
  EXPECT_THAT(shown(set.stop()), ElementsAre("unsupported", "unsupported", "unsupported", "0"))
      << "a GPU can be off";
}

TEST(Energy, AMeterThatWasResetHasNotWrapped) {
  RUN_IN_OWN_TREE();
  put_zone(rapl_zone + "0", "uncore");
  link_to_kernel(rapl_zone + "0/energy_uj", "/proc/self/comm");
  ::prctl(PR_SET_NAME, "262142328850");
  EventSet set({"energy:::uncore"});
  set.start();
  ::prctl(PR_SET_NAME, "9000000");
  EXPECT_EQ(set.lap()[0].number(), 10);
  ::prctl(PR_SET_NAME, "1000");
  EXPECT_THAT(shown(set.stop()), ElementsAre("unstable")) << "a wrap would be 262 kJ in a moment";
}

TEST(Energy, OfAFewUpdatesOrNoneIsAnEstimateAndOfManyShortVisitsIsNot) {
  RUN_IN_OWN_TREE();
  put_zone(rapl_zone + "0", "package-0");
  put_zone(rapl_zone + "0:0", "core");
  link_to_kernel(rapl_zone + "0:0/energy_uj", fmt::format("/proc/{}/comm", ::getpid()));
  long microjoules = 0;
  const auto draw = [&](long more) { ::prctl(PR_SET_NAME, std::to_string(microjoules += more).c_str()); };
  draw(0);
  RegionRecorder regions(EventSet{"energy:::package0:core", "rapl:::PP0_ENERGY:PACKAGE0"});
  const auto visit = [&](const std::string& name, long more, unsigned microseconds) {
    regions.begin(name);
    draw(more);
    ::usleep(microseconds);
    regions.end(name);
  };
  for (int i = 0; i < 25; ++i) visit("many", 250'000, 1000);
  for (int i = 0; i < 6; ++i) visit(std::to_string(i), i % 2 * 40'000L, 0);

  const auto totals = regions.totals();
  EXPECT_THAT(shown(totals[0].values), ElementsAre("6.25", "6250000000"));
  for (int i = 0; i < 6; ++i) {
    const auto& region = totals[1 + i];
    EXPECT_NEAR(region.values[0].number().value_or(-1), i % 2 * 0.04, 1e-12);
    if (region.real_time > std::chrono::milliseconds(19)) continue;  // the machine is busy
    EXPECT_THAT(shown(region.values), ElementsAre("scaled", "scaled"));
  }
}

TEST(Energy, ATotalHasNoValueIfOneOfItsMetersIsMissing) {
  RUN_IN_OWN_TREE();
  put_zone(rapl_zone + "0", "package-0");
  put_zone(rapl_zone + "1", "package-1");
  std::filesystem::remove(in_tree(rapl_zone + "1/energy_uj"));
  EXPECT_THAT(trial_of("energy:::packages"),
              testing::AllOf(testing::StartsWith("unsupported"), HasSubstr("intel-rapl:1/energy_uj")));
  EXPECT_EQ(trial_of("energy:::package0"), "counted: ");
}

TEST(Energy, ThePollingThreadIsNoPartOfTheProcessThatItsSetCounts) {
  if (::geteuid() != 0) GTEST_SKIP() << "context switches are counted in the kernel";
  RUN_IN_OWN_TREE();
  put_zone(rapl_zone + "0", "package-0");
  EventSet set({"context-switches", "energy:::package0"},
               {.scope = {.target = Target::process, .mode = Mode::both}});
  std::atomic<int> ticks = 0;
  const Poll poll(std::chrono::microseconds(200), [&] { ++ticks; });
  set.start();
  for (const int first = ticks; ticks < first + 200;) ::usleep(100'000);
  EXPECT_LT(set.stop()[0].integer().value_or(200), 100);
}

TEST(Energy, TotalsTakeEachJouleOnce) {
  RUN_IN_OWN_TREE();
  const std::vector<std::pair<std::string, std::string>> zones{
      {":0", "package-0-die-0"}, {":0:0", "core"},          {":0:1", "dram"},         {":1", "psys"},
      {":2", "package-0-die-1"}, {":3", "package-1-die-0"}, {"-mmio:0", "package-0"}, {"-mmio:0:0", "dram"}};
  for (const auto& [entry, name] : zones) put_zone("sys/class/powercap/intel-rapl" + entry, name);
  EventSet set({"energy:::packages", "energy:::dram", "energy:::psys", "energy:::intel_rapl_mmio:package0",
                "energy:::package-0-die-0:core", "PACKAGE_ENERGY:PACKAGE0", "rapl:::PP0_ENERGY:PACKAGE0",
                "powercap:::ENERGY_UJ:ZONE1", "powercap:::ENERGY_UJ:ZONE0_SUBZONE1"});
  set.start();
  for (std::size_t i = 0; i < zones.size(); ++i)
    put_line("sys/class/powercap/intel-rapl" + zones[i].first + "/energy_uj",
             std::to_string(1'000'000L << i));
  EXPECT_THAT(shown(set.stop()),
              ElementsAre("49", "4", "8", "64", "2", "17000000000", "2000000000", "32000000", "4000000"));
}

TEST(Energy, OnAmdAPackageHasOneMeterAndTheCoreZoneIsOneCore) {
  RUN_IN_OWN_TREE();
  put_line("proc/cpuinfo", "processor : 0\nvendor_id : AuthenticAMD\ncpu family : 25\nmodel : 17");
  for (int zone = 0; zone < 24; ++zone) {
    put_zone(fmt::format("{}{:x}", rapl_zone, zone), fmt::format("package-{}-die-{}", zone / 12, zone % 12));
    put_zone(fmt::format("{}{:x}:0", rapl_zone, zone), "core");
  }
  EventSet set({"energy:::packages", "energy:::package1", "rapl:::PACKAGE_ENERGY:PACKAGE0",
                "energy:::package0:one_core"});
  set.start();
  for (int zone = 0; zone < 24; ++zone) {
    put_line(fmt::format("{}{:x}/energy_uj", rapl_zone, zone), zone < 12 ? "5000000" : "7000000");
    put_line(fmt::format("{}{:x}:0/energy_uj", rapl_zone, zone), "1000000");
  }
  EXPECT_THAT(shown(set.stop()), ElementsAre("12", "7", "5000000000", "1"));
  EXPECT_THROW(describe_event("energy:::package0:core"), UnknownEvent);
  EXPECT_THROW(describe_event("rapl:::PP0_ENERGY:PACKAGE0"), UnknownEvent);
}

TEST(Energy, ComesFromThePowerPmuWherePowercapIsDeniedOrAbsent) {
  if (::geteuid() != 0) GTEST_SKIP() << "CPU-wide events take privileges";
  RUN_IN_OWN_TREE();
  // The software PMU's clock stands in for the meter, at 100 W.
  const std::string pmu = "sys/bus/event_source/devices/power/";
  put_line(pmu + "type", "1");
  put_line(pmu + "cpumask", "0");
  put_line(pmu + "format/event", "config:0-7");
  put_line(pmu + "events/energy-pkg", "event=0x00");
  put_line(pmu + "events/energy-pkg.scale", "1e-7");
  put_line(pmu + "events/energy-pkg.unit", "Joules");
  // Its dummy event stands in for meters that stand still.
  for (const auto* event : {"ram", "psys", "gpu"}) put_line(pmu + "events/energy-" + event, "event=0x09");
  put_line("sys/devices/system/cpu/online", "0");
  put_line("sys/devices/system/cpu/cpu0/topology/physical_package_id", "0");
  const auto expect_100_watts = [](const std::vector<std::string>& names) {
    EventSet set(names);
    const auto before = real_time();
    set.start();
    ::usleep(20'000);
    const auto values = set.stop();
    const double joules = values[0].number().value_or(0);
    EXPECT_GE(joules, 1.9);
    EXPECT_LE(joules, 101 * std::chrono::duration<double>(real_time() - before).count());
    EXPECT_DOUBLE_EQ(values[1].number().value_or(0), 1e9 * joules);
    return shown(values);
  };
  expect_100_watts({"energy:::packages", "rapl:::PACKAGE_ENERGY:PACKAGE0"});

  EventSet still(
      {"energy:::package0:dram", "energy:::psys", "energy:::package0:uncore", "energy:::package0"});
  for (int interval = 0; interval < 3; ++interval) {
    still.start();
    ::usleep(20'000);
    still.stop();
  }
  EXPECT_THAT(shown(still.read().first(3)), ElementsAre("unsupported", "unsupported", "0"));
  EXPECT_GE(still.read()[3].number(), 1.9);

  put_zone(rapl_zone + "0", "package-0");
  ::chmod(in_tree(rapl_zone + "0/energy_uj").c_str(), 0400);
  ::setfsuid(65534);  // nobody to files, but still root to perf_event
  list_events(find_component("energy"));
  EXPECT_EQ(expect_100_watts({"energy:::package0", "rapl:::PACKAGE_ENERGY:PACKAGE0",
                              "energy:::package0:limit:long_term"})[2],
            "125");
  ::setfsuid(0);
}

TEST(PowerLimits, ComeBackOnAnErrorAndAreHeldByOneAtATime) {
  RUN_IN_OWN_TREE();
  put_zone(rapl_zone + "0", "package-0");
  try {
    PowerLimit limit("package0", 80.5);
    EXPECT_EQ(line_in(package_limit), "80500000");
    EXPECT_EQ(::waitpid(-1, nullptr, WNOHANG), -1) << "the guardian is no child of the program";
    EXPECT_THROW(PowerLimit("energy:::package0:limit:long_term", 60), Refused);
    if (::fork() == 0) std::exit(0);
    ::wait(nullptr);
    EXPECT_EQ(line_in(package_limit), "80500000") << "a child's exit is not the program's";
    limit.set(-1);
    ADD_FAILURE() << "a negative limit was taken";
  } catch (const InputError&) {
    EXPECT_EQ(line_in(package_limit), "125000000");
  }
  EXPECT_THROW(PowerLimit("package1", 60), UnknownEvent);
  const PowerLimit next("package-0", 70);
  ::usleep(50'000);
  EXPECT_EQ(line_in(package_limit), "70000000") << "the first one's guardian was dismissed";
}

TEST(PowerLimits, ComeBackAtExitAndOnAnySignal) {
  RUN_IN_OWN_TREE();
  put_zone(rapl_zone + "0", "package-0");
  for (const int signal : {0, SIGINT, SIGHUP, SIGKILL, SIGTERM, SIGTERM, SIGTERM, SIGTERM, SIGKILL}) {
    const int child = ::fork();
    if (child == 0) {
      ::setpgid(0, 0);
      for (const int ignored : {SIGINT, SIGHUP}) std::signal(ignored, SIG_DFL);
      PowerLimit limit("package0", 50);
      if (line_in(package_limit) != "50000000" || limit.old_watts() != 125) ::_exit(1);
      if (signal == 0) std::exit(0);
      std::thread([signal] { ::pthread_kill(::pthread_self(), signal); }).detach();
      while (true) limit.set(60);
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    EXPECT_EQ(status, signal);
    if (signal == SIGKILL) continue;  // the next holder waits for the guardian
    EXPECT_EQ(line_in(package_limit), "125000000") << "by the time that signal " << signal << " has ended it";
  }
  EXPECT_EQ(limit_in_the_end(), "125000000");
}

TEST(PowerLimits, LeaveTheProgramItsSignalsAndItsStandardStreams) {
  RUN_IN_OWN_TREE();
  put_zone(rapl_zone + "0", "package-0");
  static std::atomic<int> handled = 0;
  std::signal(SIGINT, [](int) { ++handled; });
  {
    const Descriptor output(::dup(STDOUT_FILENO));
    ::close(STDOUT_FILENO);
    const PowerLimit limit("package0", 50);
    const auto written = ::write(STDOUT_FILENO, "7\n", 2);
    ::dup2(output.get(), STDOUT_FILENO);
    EXPECT_EQ(written, -1);
    std::raise(SIGINT);
    EXPECT_EQ(handled, 1);
    EXPECT_EQ(line_in(package_limit), "50000000");
  }
  EXPECT_EQ(std::signal(SIGTERM, SIG_DFL), SIG_DFL);
}

TEST(PowerLimits, OneThatTheKernelStoresAsAnotherNumberIsRefused) {
  RUN_IN_OWN_TREE();
  put_zone(rapl_zone + "0", "package-0");
  link_to_kernel(package_limit, fmt::format("/proc/{}/coredump_filter", ::getpid()));  // it keeps 9 bits
  put_line(package_limit, "3");
  EXPECT_THAT([] { PowerLimit("package0", 4000); }, testing::ThrowsMessage<Refused>(HasSubstr("4000 W")));
  EXPECT_EQ(line_in(package_limit), "00000003");
}

TEST(PowerLimits, CatStatSetsOneOnlyWhenAskedAndOnlyWhileItCounts) {
  RUN_IN_OWN_TREE();
  put_zone(rapl_zone + "0", "package-0");
  const auto run = [](const std::string& limit, const std::string& script) {
    std::vector<std::string> command{
        "cat-stat", "--json", "-e",   "energy:::package0",    "--",
        "sh",       "-c",     script, in_tree(package_limit), in_tree(rapl_zone + "0/energy_uj")};
    if (!limit.empty()) command.insert(command.begin() + 1, {"--power-limit", limit});
    return run_tool(command);
  };
  EXPECT_EQ(run("", "cat $0").err, "125000000\n");
  const auto limited = run("package0=80", "cat $0; echo 2500000 >$1; exit 7");
  EXPECT_EQ(limited.err, "80000000\n");
  EXPECT_EQ(limited.status, 7);
  EXPECT_EQ(json_of(limited)["counts"][0]["value"], 2.5);
  EXPECT_EQ(line_in(package_limit), "125000000");
  for (const char* bad : {"package0", "package0=0", "package0=nan", "package0=80W", "socket0=80"})
    EXPECT_EQ(run(bad, "true").status, 2) << bad;
  EXPECT_EQ(run("package0=80", "kill -KILL $PPID").status, 128 + SIGKILL);
  EXPECT_EQ(limit_in_the_end(), "125000000");
}

}  // namespace
}  // namespace catkit::test
