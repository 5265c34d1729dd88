#include <csignal>

#include "catkit/base/text.hpp"
#include "catkit/components/perf/probe.hpp"
#include "catkit/tests/harness/engine/fixtures.hpp"
#include "catkit/tests/harness/engine/known_work.hpp"

namespace catkit::test {
namespace {

constexpr const char* family_word = "mem:0x20000000/8:w";

/// Root's programs get every capability back at exec, unless these are taken away for good.
ProgramResult run_unprivileged(std::vector<std::string> arguments) {
  if (::geteuid() == 0)
    arguments.insert(arguments.begin(), {"setpriv", "--bounding-set=-all", "--inh-caps=-all"});
  return run_program(arguments);
}

std::string cat_stat() { return build_path("bin/cat-stat"); }

TEST(CatStat, CountsThreadsAndChildrenExactly) {
  const auto stores = [](const char* option) {
    const auto result =
        run_unprivileged({cat_stat(), "--json", option, "-e", family_word, "--", workload(), "family"});
    return count_of(json_of(result), family_word)["value"];
  };
  EXPECT_EQ(stores("--mode=user"), 100 + 64 * 20 + 300);
  EXPECT_EQ(stores("--no-children"), 100 + 64 * 20);
}

TEST(CatStat, AgreesWithPerfStat) {
  const auto perf = [](const std::string& event, std::vector<std::string> command) {
    command.insert(command.begin(), {"perf", "stat", "-x,", "-e", event, "--"});
    const auto result = run_unprivileged(command);
    return parse_number(split(result.err, ',').front()).value_or(-1);
  };
  EXPECT_EQ(perf(std::string(family_word) + ":u", {workload(), "family"}), 1680);
  // Loading a program takes a few faults more or fewer from run to run, as its addresses are shuffled.
  const auto own =
      run_unprivileged({cat_stat(), "--json", "-e", "page-faults", "--", workload(), "touch", "5000"});
  EXPECT_NEAR(count_of(json_of(own), "page-faults")["value"].get<double>(),
              perf("page-faults:u", {workload(), "touch", "5000"}), sanitized ? 150 : 25);
}

TEST(CatStat, PassesOnTheCommandsStatusArgumentsAndOutput) {
  const auto result = run_tool({"cat-stat", "--json", "-e", "page-faults", "--", "sh", "-c",
                                "echo \"$@\"; exit 7", "sh", "[a,b]", "--json", ""});
  EXPECT_EQ(result.status, 7);
  EXPECT_EQ(result.err, "[a,b] --json \n");
  EXPECT_EQ(count_of(json_of(result), "page-faults")["status"], "counted");
  EXPECT_EQ(run_tool({"cat-stat", "--", "sh", "-c", "kill -TERM $$"}).status, 128 + SIGTERM);
  EXPECT_EQ(run_tool({"cat-stat", "--", "sh", "-c", "kill -TERM $PPID; exec sleep 60"}).status,
            128 + SIGTERM);
  EXPECT_EQ(run_tool({"cat-stat", "--", "/no/such/program"}).status, 127);
}

TEST(CatStat, GivesNullForWhatItCannotCountAndRunsNothingForABadName) {
  const std::string misaligned = "mem:0x1001/8:w";
  const auto partly = run_tool({"cat-stat", "--json", "-e", misaligned + ",page-faults", "--", "true"});
  EXPECT_EQ(partly.status, 0);
  EXPECT_EQ(count_of(json_of(partly), misaligned)["value"], nullptr);
  EXPECT_EQ(count_of(json_of(partly), misaligned)["status"], "unsupported");
  EXPECT_GT(count_of(json_of(partly), "page-faults")["value"], 0);
  for (const auto& [event, status] : {std::pair{misaligned, 3}, {"page-fault", 2}, {"a + * b", 2}}) {
    const auto result = run_tool({"cat-stat", "-e", event, "--", "echo", "it ran"});
    EXPECT_EQ(result.status, status) << event;
    EXPECT_EQ(result.out, "");
  }
}

TEST(CatStat, SaysOnceWhyAnEventHasNoNumber) {
  const auto lines = [](const std::string& events) {
    return run_tool(
               {"cat-stat", "--no-children", "-e", "task-clock," + events, "--", "sh", "-c", "sleep 0; true"})
        .err;
  };
  EXPECT_THAT(lines("io:::wchar,twice=2 * io:::wchar"),
              testing::MatchesRegex("[^\n]*waited for a child[^\n]*\n"));
  EXPECT_THAT(lines("mem:0x1001/8:w,twice=2 * {mem:0x1001/8:w}"),
              testing::MatchesRegex("[^\n]*cannot watch[^\n]*\n"));
  EXPECT_THAT(run_tool({"cat-stat", "-e", "sde:::a::b", "--", "true"}, {"TMPDIR=/no/such"}).err,
              HasSubstr("TMPDIR"));
}

TEST(CatStat, CallsACommandOrChildThatChangesUserAtExecDenied) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can give a program to another user";
  const ScratchFolder folder;
  const auto shell = folder.path() / "sh";
  std::filesystem::copy_file("/bin/sh", shell);
  const std::string work = "id -u";
  const auto count_child = [&] {
    return run_tool({"cat-stat", "--json", "-e", "page-faults,task-clock", "--", "sh", "-c",
                     R"("$0" -pc "$1"; true)", shell, work});
  };
  EXPECT_EQ(count_of(json_of(count_child()), "page-faults")["status"], "counted");

  ASSERT_EQ(::chown(shell.c_str(), 65534, 65534), 0);
  std::filesystem::permissions(shell, std::filesystem::perms::set_uid, std::filesystem::perm_options::add);
  for (const auto& result :
       {run_tool({"cat-stat", "--json", "-e", "page-faults,task-clock", "--", shell, "-pc", "id -u"}),
        count_child()}) {
    if (!result.err.starts_with("65534")) GTEST_SKIP() << "setuid has no effect here";
    for (const char* event : {"page-faults", "task-clock"}) {
      EXPECT_EQ(count_of(json_of(result), event)["status"], "denied");
      EXPECT_EQ(count_of(json_of(result), event)["value"], nullptr);
    }
  }
}

TEST(CatStat, SaysSoWhenDescriptorsRunOutAsItFollowsTheCommand) {
  if (sanitized) GTEST_SKIP() << "the sanitizers need descriptors of their own";
  int refusals = 0;
  for (int limit = 6; limit < 20; ++limit) {
    const auto result = run_program({"prlimit", "--nofile=" + std::to_string(limit),
                                     build_path("bin/cat-stat"), "-e", "page-faults", "--", "true"});
    EXPECT_THAT(result.err, testing::Not(HasSubstr("ulimit -l"))) << limit;
    refusals += result.err.find("counted processes: out of file descriptors") != std::string::npos ? 1 : 0;
  }
  EXPECT_GT(refusals, 0);
}

TEST(CatStat, CountsTheIoOfOrphans) {
  // The pipe to cat stays open until the orphan has ended.
  const auto result =
      json_of(run_tool({"cat-stat", "--json", "-e", "io:::wchar,io:::syscw", "--", "sh", "-c",
                        "(dd if=/dev/zero of=/dev/null bs=1000 count=70 status=none 3>&1 &) | cat"}));
  EXPECT_EQ(count_of(result, "io:::wchar")["value"], 70000);
  EXPECT_EQ(count_of(result, "io:::syscw")["value"], 70);
  EXPECT_EQ(count_of(result, "io:::wchar")["status"], "counted");
}

TEST(CatStat, CallsIoPartialWhereLinuxDiscardsAChild) {
  const auto statuses = [](std::vector<std::string> command) {
    command.insert(command.begin(), {"cat-stat", "--json", "-e", "io:::wchar,page-faults", "--"});
    const auto counts = json_of(run_tool(command))["counts"];
    return counts[0].value("status", "") + " " + counts[1].value("status", "");
  };
  EXPECT_EQ(statuses({"env", "--ignore-signal=CHLD", workload(), "family"}), "partial counted");
  EXPECT_EQ(statuses({"env", "--ignore-signal=CHLD", "true"}), "counted counted") << "it has no child";
  EXPECT_EQ(statuses({workload(), "family"}), "counted counted");
#ifndef __SANITIZE_ADDRESS__
  EXPECT_EQ(statuses({workload(), "discard-child"}), "partial counted");
#endif
}

TEST(CatStat, CallsCountsPartialWhileAChildOutlivesTheCommand) {
  // The child lasts as long as cat-stat does.
  const auto result =
      json_of(run_tool({"cat-stat", "--json", "-e", "io:::wchar,page-faults,time:::seconds", "--", "sh", "-c",
                        "printf 12345 >/dev/null; tail -s 0.1 --pid=$PPID -f /dev/null &"}));
  EXPECT_EQ(count_of(result, "io:::wchar")["value"], 5);
  EXPECT_EQ(count_of(result, "io:::wchar")["status"], "partial");
  EXPECT_EQ(count_of(result, "page-faults")["status"], "partial");
  EXPECT_EQ(count_of(result, "time:::seconds")["status"], "counted");
}

TEST(CatStat, IgnoresAChildThatItsShellLeftIt) {
  const auto result = json_of(run_program(
      {"sh", "-c", R"(tail -s 0.1 --pid=$$ -f /dev/null & exec "$0" --json -e io:::wchar -- true)",
       build_path("bin/cat-stat")}));
  EXPECT_EQ(count_of(result, "io:::wchar")["status"], "counted");
}

TEST(CatStat, IntervalsAddUpToTheTotal) {
  const auto result = json_of(run_tool({"cat-stat", "--json", "-I", "20", "-e", family_word, "--", "sh", "-c",
                                        "$0 family; sleep 0.2; $0 family", workload()}));
  int sum = 0;
  for (const auto& interval : result["intervals"]) sum += count_of(interval, family_word)["value"].get<int>();
  EXPECT_GE(result["intervals"].size(), 2);
  EXPECT_EQ(sum, 2 * 1680);
  EXPECT_EQ(count_of(result, family_word)["value"], sum);
}

TEST(CatStat, AttachesToARunningProcessUntilItEnds) {
  const ScratchFolder folder;
  // The target waits for cat-stat's first interval, so that it is counted from before its work.
  const auto result = run_program({"sh", "-c", R"(cd "$3"; : >out
    (while ! test -s out; do sleep 0.02; done; "$1" family) &
    "$0" -I 50 -e "$2" -p $! >out; tail -n 3 out)",
                                   cat_stat(), workload(), family_word, folder.path()});
  EXPECT_THAT(result.out, HasSubstr(" 1680 "));
  EXPECT_EQ(run_tool({"cat-stat", "-p", "999999999"}).status, 2);
}

TEST(Presets, AWordThatAlsoReadsAsARawCodeIsTheUsersPreset) {
  const ScratchFolder folder;
  const auto table = folder.write("t.toml", "[[pmu]]\nname = 'mine'\npresets.read.formula = 'page-faults'\n");
  const auto counts = json_of(run_tool({"cat-stat", "--json", "-e", "read,page-faults", "--", "true"},
                                       {"CATKIT_PRESETS=" + table.string()}));
  EXPECT_GT(count_of(counts, "read")["value"], 0);
  EXPECT_EQ(count_of(counts, "read")["value"], count_of(counts, "page-faults")["value"]);
}

TEST(Presets, ComeFromTheUsersTableWithTheirEvidence) {
  const ScratchFolder folder;
  const auto table = [&](const std::string& head) {
    return "CATKIT_PRESETS=" + folder
                                   .write("t.toml", "[[pmu]]\n" + head + R"(
      encodings = { STORES = "mem:0x20000000/8:w" }
      presets.PAPI_SR_INS = { formula = "2 * STORES", evidence = "measured", caveats = ["one word only"] }
      presets.PAPI_LD_INS = { formula = "STORES", conditions = { sve_bits = "1" } }
      presets.PAPI_BR_CN = { formula = "PAPI_BR_CN + STORES" })")
                                   .string();
  };
  const auto count = [](const std::string& event, const std::string& setting) {
    return count_of(
        json_of(run_tool({"cat-stat", "--json", "-e", event, "--", workload(), "family"}, {setting})), event);
  };
  const auto own = "name = 'mine'\ncpus = ['" + host_cpu(0).id + "']";
  const auto stores = count("PAPI_SR_INS", table(own));
  EXPECT_EQ(stores["value"], 2 * 1680);
  EXPECT_EQ(stores["definitions"][0]["evidence"], "measured");
  EXPECT_THAT(run_tool({"cat-stat", "-e", "half=PAPI_SR_INS/2", "--", "true"}, {table(own)}).out,
              HasSubstr("measured, table mine; one word only"));
  EXPECT_NE(count("PAPI_LD_INS", table(own))["value"], 1680) << "its condition does not hold";
  EXPECT_NE(count("PAPI_SR_INS", table("name = 'mine'\ncpus = ['Other-1-*']"))["value"], 2 * 1680);
  EXPECT_NE(count("PAPI_SR_INS", table("name = 'traced'\nsource = 'traced'"))["value"], 2 * 1680);
  EXPECT_THAT(run_tool({"cat-stat", "-e", "PAPI_BR_CN", "--", "true"}, {table(own)}).err,
              HasSubstr("in terms of itself"));
  EXPECT_EQ(
      run_tool({"cat-stat", "-e", "PAPI_TOT_INS", "--", "true"}, {"CATKIT_PRESETS=/no/such.toml"}).status, 2);
}

TEST(Presets, GoByTheCpusIdentityAndNeverANeighbours) {
  const FakeMachine machine;
  machine.pmu("cpu", 4, {{"format/event", "config:0-7,32-35"}});
  const auto table_for = [&](int family, int model, const char* preset) {
    machine.x86("AuthenticAMD", family, model);
    const auto found =
        json_of(run_tool({"cat-events", "--json", "-e", preset}, {machine.setting()}))["presets"][0];
    return found.contains("definitions") ? found["definitions"][0]["table"].get<std::string>() : "none";
  };
  EXPECT_EQ(table_for(26, 0x02, "PAPI_FP_OPS"), "amd64_fam1ah_zen5");
  EXPECT_EQ(table_for(25, 0x11, "papi_fp_ops"), "amd64_fam19h_zen4");
  EXPECT_EQ(table_for(27, 0x02, "PAPI_FP_OPS"), "none");
  EXPECT_EQ(table_for(27, 0x02, "PAPI_TOT_INS"), "generic");
}

TEST(Regions, AreReportedPerThreadAtExitWithoutOverwriting) {
  const ScratchFolder folder;
  const auto taken = folder.write("report.json", "mine");
  ASSERT_EQ(run_program({"env", "CATKIT_REPORT=" + taken.string(), workload(), "regions"}).status, 0);
  EXPECT_EQ(read_file(taken), "mine");
  const auto threads = Json::parse(read_file(folder.path() / "report-2.json"))["threads"];
  ASSERT_EQ(threads.size(), 4);
  const auto regions = threads[0]["regions"];
  EXPECT_EQ(regions[0]["name"], "a \"quoted\" name");
  EXPECT_EQ(count_of(regions[0], "stores")["value"], 7);
  EXPECT_THAT(count_of(regions[0], "page-faults")["value"].get<int>(),
              testing::AllOf(testing::Ge(7), testing::Le(7 + stray_faults)));
  EXPECT_EQ(regions[1]["open"], true);
  EXPECT_EQ(count_of(regions[1], "stores")["value"], nullptr);
  EXPECT_EQ(threads[3]["regions"][0]["visits"], 1);
  EXPECT_EQ(run_program({"env", "CATKIT_REPORT=" + taken.string(), workload(), "stress"}).status, 0);
}

TEST(Regions, ThatAreStaticOrThreadLocalEndAndAreCounted) {
  const ScratchFolder folder;
  const auto file = folder.path() / "report.json";
  ASSERT_EQ(run_program({"env", "CATKIT_REPORT=" + file.string(), workload(), "late-regions"}).status, 0);
  const auto report = Json::parse(read_file(file));
  ASSERT_EQ(report["threads"].size(), 2);
  for (const auto& thread : report["threads"]) EXPECT_EQ(thread["regions"][0]["visits"], 1);
  EXPECT_EQ(report["task_types"][0]["cut_short"], 0);
}

TEST(CatStat, CallsATracepointThatMayNotBeLookedUpDenied) {
  const FakeMachine machine;
  const auto id = machine.put("sys/kernel/tracing/events/sched/sched_switch/id", "316");
  std::filesystem::permissions(id, std::filesystem::perms::none);
  const auto count = [&](const std::string& event) {
    return run_unprivileged(
        {"env", machine.setting(), cat_stat(), "--json", "-e", event + ",page-faults", "--", "true"});
  };
  for (const char* event : {"sched:sched_switch", "sched:sched_switch:k"})
    EXPECT_EQ(count_of(json_of(count(event)), event)["status"], "denied");
  EXPECT_EQ(count("sched:sched_swatch").status, 2);

  const auto tracing = machine.root() / "sys/kernel/tracing";
  std::filesystem::permissions(tracing, std::filesystem::perms::none);
  EXPECT_THAT(count("sched:sched_swatch").err, HasSubstr("may not read"));
  for (const char* misspelt : {"page-faults:x", "INST_RETIRD:ANY", "page-fault"})
    EXPECT_EQ(count(misspelt).status, 2) << misspelt;
  std::filesystem::permissions(tracing, std::filesystem::perms::owner_all);
}

TEST(Hypervisor, OfAnArmGuestIsAnEmulatorOnlyIfItsCpuIsEmulated) {
  // As QEMU's hw/arm/virt.c describes the machine, with and without KVM.
  const auto name = [](const FakeMachine::Files& files) {
    const FakeMachine machine;
    for (const auto& [path, text] : files) machine.put("sys/" + path, text);
    return hypervisor_in_firmware(machine.root());
  };
  const auto with_tree = [&](const char* cpu) {
    return name({{"firmware/devicetree/base/compatible", "linux,dummy-virt"},
                 {"firmware/devicetree/base/cpus/cpu@0/compatible", cpu}});
  };
  const auto with_uefi = [&](const char* product) {
    return name({{"class/dmi/id/sys_vendor", "QEMU"}, {"class/dmi/id/product_name", product}});
  };
  EXPECT_EQ(with_tree("arm,neoverse-n1"), "QEMU");
  EXPECT_EQ(with_uefi("QEMU Virtual Machine"), "QEMU");
  for (const auto& real : {with_tree("arm,arm-v8"), with_tree("arm,armv8"), with_uefi("KVM Virtual Machine")})
    EXPECT_THAT(real, testing::StartsWith("KVM"));
  EXPECT_EQ(name({}), "");
}

TEST(Programs, KeepTheirExitStatusWhereChildrenAreIgnored) {
  std::signal(SIGCHLD, SIG_IGN);
  EXPECT_EQ(run_program({"sh", "-c", "exit 7"}).status, 7);
}

TEST(CatEvents, CallsAvailableOnlyWhatRuns) {
  const auto listing = json_of(run_tool({"cat-events", "--json", "-c", "perf"}));
  EXPECT_EQ(listing["components"][0]["available"], true);
  std::map<std::string, bool> available;
  for (const auto& event : listing["events"]) available[event["name"]] = event["available"];
  EXPECT_TRUE(available.at("page-faults"));
  EXPECT_EQ(available.at("instructions"), probe_pmu(0).state == PmuState::counts);
  EXPECT_THAT(run_tool({"cat-events", "-c", "perf", "FAULTS", "no i/o"}).out,
              testing::AllOf(HasSubstr("minor-faults"), testing::Not(HasSubstr("major-faults"))));
  EXPECT_EQ(run_tool({"cat-events", "-e", "page-fault"}).status, 2);
}

TEST(CatEvents, ListsWhatCanJoinASet) {
  std::vector<std::string> full;
  while (try_events(full).ran()) full.push_back("mem:" + std::to_string(4096 * (full.size() + 1)) + "/8:w");
  const auto extra = full.back();
  full.pop_back();
  const auto events = json_of(
      run_tool({"cat-events", "--json", "--with", join(full, ","), "-e", extra + ",page-faults"}))["events"];
  ASSERT_EQ(events.size(), 1);
  EXPECT_EQ(events[0]["name"], "page-faults");
}

TEST(CatDoctor, NamesTheLayerThatLacksANewCpu) {
  const FakeMachine machine;
  machine.x86("AuthenticAMD", 27, 1);
  machine.put("proc/sys/kernel/perf_event_paranoid", "2");
  machine.put("proc/sys/kernel/nmi_watchdog", "1");
  machine.put("run/.containerenv", "");
  const auto text = run_tool({"cat-doctor"}, {machine.setting()}).out;
  for (const char* finding : {"podman", "kernel.nmi_watchdog=0", "no table for this CPU", "in user mode"})
    EXPECT_THAT(text, HasSubstr(finding));
}

TEST(CatDoctor, BlamesNothingForACoreTypeThatItMayNotRunOn) {
  const FakeMachine machine;
  machine.x86("GenuineIntel", 6, 0x97);
  machine.intel_core("cpu_core", 4, {{"cpus", "0-7999"}});
  machine.intel_core("cpu_atom", 10, {{"cpus", "8000-8007"}});
  const auto text = run_tool({"cat-doctor"}, {machine.setting()}).out;
  EXPECT_THAT(text, testing::ContainsRegex("limited +pmu +cpu_atom: not tried"));
  EXPECT_THAT(text, testing::ContainsRegex("(ok|problem) +pmu +cpu_core: "));
  EXPECT_THAT(text, testing::Not(testing::ContainsRegex("problem +pmu +cpu_atom")));
}

TEST(EngineInGuest, PassesItsTestsOnARealPmuDriver) {
  SKIP_WITHOUT_GUEST();
  const auto result = run_in_guest(
      "LD_LIBRARY_PATH=/catkit/lib ./engine-guest-tests && cat-doctor && cat-stat -e IPC -- true && "
      "cat-events -a --native retired",
      {"--add", arm64_build() / "test-bin/engine-guest-tests"});
  EXPECT_EQ(result.status, 0) << result.out << result.err;
  for (const char* line : {"6 general counters", "knows arm-41-D0C as arm_n1", "with no system call",
                           "PAPI_TOT_CYC = ", "INST_RETIRED"})
    EXPECT_THAT(result.out, HasSubstr(line));
}

TEST(EngineInGuest, DoctorBlamesTheHypervisorForAMissingPmu) {
  SKIP_WITHOUT_GUEST();
  const auto result = run_in_guest("cat-doctor", {"--cpu", "neoverse-n1,pmu=off"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, testing::AllOf(HasSubstr("(QEMU) gives this virtual machine no PMU"),
                                         HasSubstr("pmu=on"), HasSubstr("as arm_n1")));
}

TEST(EngineInGuest, DoctorBlamesParanoidLevel3) {
  SKIP_WITHOUT_GUEST();
  const auto result = run_in_guest(
      "mkdir /etc; echo user:x:1000:1000::/tmp:/bin/sh >/etc/passwd; su user -c /catkit/bin/cat-doctor",
      {"--paranoid", "3"});
  EXPECT_EQ(result.status, 1) << result.err;
  EXPECT_THAT(result.out, testing::ContainsRegex("problem +pmu +perf_event_paranoid is 3"));
  EXPECT_THAT(result.out, HasSubstr("sysctl kernel.perf_event_paranoid=2"));
}

}  // namespace
}  // namespace catkit::test
