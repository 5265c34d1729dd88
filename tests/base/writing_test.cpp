// A write that fails or is killed leaves earlier results whole, and an update changes only what was fitted.
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "catkit/harness/formats/table_file.hpp"
#include "catkit/tests/base/workspace.hpp"
#include "catkit/tests/validate/fit/toy_pmu.hpp"

namespace catkit::test {
namespace {

const std::string results_checksum = "find out -type f ! -name '.*' | sort | xargs cksum";

/// Fills out/ with earlier results, and gives commands that would each replace one or add to them.
std::vector<std::string> writers_over_results(const Workspace& here) {
  here.write_kernel("body = 'nop'");
  here.write("faulty.csv", "CPU,x\nPRESET,PAPI_NONE,NOT_DERIVED,A\n");
  here.write("out/t.toml", "format = 1\n");
  here.write("out/t.csv", here.read("papi_events.csv"));
  for (const std::string name : {"t.json", "t.xml", "t.md", "t.html", "known.toml", "PAPI_TOT_INS.txt"})
    here.write("out/" + name, "# earlier\n");
  return {"cat-fit counts.csv -o out/t.toml",
          "cat-fit counts.csv -o out/t.csv",
          "cat-fit counts.csv -o out/t.json",
          "cat-fit counts.csv -o out/",
          "cat-check presets.toml --convert out/t.toml",
          "cat-report recording.json -o out/t.html",
          "cat-check presets.toml --junit out/t.xml",
          "cat-check presets.toml --markdown out/t.md",
          "cat-check faulty.csv --baseline out/known.toml --accept why"};
}

/// Runs the script where out/ is a small file system of its own.
ProgramResult run_on_own_disk(const Workspace& here, const std::string& script) {
  here.write(
      "script",
      "mv out before && mkdir out && mount -t tmpfs -o size=64k none out && cp before/* out || exit 77\n" +
          script);
  return here.run("unshare -rm true || exit 77; unshare -rm bash script");
}

/// From now on, a program that this thread starts dies when it syncs a file, with no chance to tidy up.
bool kill_at_fsync() {
  std::array<sock_filter, 4> filter{{BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                     BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fsync, 0, 1),
                                     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
                                     BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)}};
  const sock_fprog program{filter.size(), filter.data()};
  return ::prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
         ::prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

}  // namespace

TEST(Writing, AKillInMidWriteLeavesEarlierResultsWhole) {
  const Workspace here;
  const auto commands = writers_over_results(here);
  const auto before = here.run(results_checksum).out;
  std::thread([&] {
    if (!kill_at_fsync()) GTEST_SKIP() << "this system has no seccomp";
    for (const auto& command : commands)
      EXPECT_EQ(here.run("ulimit -c 0; " + command + " &>/dev/null").status, 128 + SIGSYS) << command;
  }).join();
  EXPECT_EQ(here.run(results_checksum).out, before);
}

TEST(Writing, ALimitOnFileSizeFailsTheWriteAndLeavesEarlierResultsWhole) {
  const Workspace here;
  const auto commands = writers_over_results(here);
  const auto before = here.run(results_checksum).out;
  for (const auto& command : commands)
    EXPECT_EQ(here.run("prlimit --fsize=5 " + command + " &>/dev/null").status, 2) << command;
  EXPECT_EQ(here.run(results_checksum).out, before);
}

TEST(Writing, AFullOrReadOnlyDiskIsNamedAndLeavesEarlierResultsWhole) {
  for (const auto& [fault, cause] : {std::pair{"cat /dev/zero >out/.fill 2>/dev/null", "No space left"},
                                     {"mount -o remount,ro,bind out", "Read-only"}}) {
    const Workspace here;
    auto commands = writers_over_results(here);
    commands.emplace_back("cat-run s.toml --source software -e page-faults --csv -o out");
    std::string script = std::string(fault) + "\n";
    for (const auto& command : commands)
      script += fmt::format(
          "{0} >/dev/null 2>err; [[ $? == 2 ]] && grep -q '{1}' err || echo '{0}' $(<err)\n", command, cause);
    const auto before = here.run(results_checksum).out;
    const auto result = run_on_own_disk(here, script + results_checksum + "; ls -A out | grep catkit");
    if (result.status == 77) GTEST_SKIP() << "this user cannot mount a file system";
    EXPECT_EQ(result.out, before) << cause;
  }
}

TEST(Writing, AFullStandardOutputIsAFailure) {
  const Workspace here;
  for (const std::string command :
       {"cat-fit counts.csv", "cat-fit counts.csv --json", "cat-check presets.toml"})
    expect_refused(here.run(command + " >/dev/full"), "cannot write to standard output");
}

TEST(Writing, DevStdoutAddsToALogAndDoesNotReplaceIt) {
  const Workspace here;
  here.write("log", "earlier\n");
  ASSERT_EQ(here.run("cat-check presets.toml --pmu GH100 --markdown /dev/stdout >>log").status, 0);
  EXPECT_THAT(here.read("log"), testing::StartsWith("earlier\n## cat-check"));
}

TEST(Writing, AWriteProtectedFileStays) {
  const Workspace here;
  here.write("t.md", "earlier");
  const std::string as_user = ::geteuid() == 0 ? "setpriv --bounding-set -dac_override " : "";
  expect_refused(here.run("chmod a-w t.md; " + as_user + "cat-check presets.toml --markdown t.md"),
                 "Permission denied");
  EXPECT_EQ(here.read("t.md"), "earlier");
}

TEST(Writing, AFolderOfGroupsThatCannotBeMadeIsAFailure) {
  expect_refused(Workspace().run("cat-fit counts.csv -o presets.toml/groups/"), "cannot write");
}

TEST(Writing, AReportNeverTakesThePlaceOfATable) {
  expect_refused(Workspace().run("cat-check --junit papi_events.csv presets.toml"), "named like a table");
}

TEST(Writing, ATableThatWouldLoseALineIsCopiedAsideAndNoOtherIs) {
  const Workspace here;
  const std::string fit = "cat-fit counts.csv --pmu toy -o ";
  const std::string convert = "cat-check presets.toml --convert ";
  const std::vector<std::array<std::string, 3>> edits{
      {convert + "a.csv", "a.csv", "$a # mine"},
      {convert + "a.toml", "a.toml", "s/^formula = .*/formula = 'MINE'/"},
      {fit + "b.toml", "b.toml", R"(/^evidence/a caveats = ["mine"])"},
      {fit + "b.csv", "b.csv", "s/,RETIRED,/,SCALAR,/"},
      {fit + "groups/", "groups/PAPI_TOT_INS.txt", "$a mine"}};
  for (const auto& [command, file, edit] : edits) {
    std::ignore = here.run(command + "; " + command);
    EXPECT_FALSE(std::filesystem::exists(here.path(file + ".bak"))) << command;
    here.write("edit", edit);
    std::ignore = here.run(fmt::format("sed -i -f edit {0}; cp {0} edited; {1}", file, command));
    EXPECT_EQ(here.read(file + ".bak"), here.read("edited")) << command;
  }
}

TEST(Updating, OnlyTheFittedLinesOfPapisCsvChange) {
  const std::string old = "PRESET,PAPI_TOT_INS,NOT_DERIVED,OLD\n";
  const std::string cycles = "PRESET,PAPI_TOT_CYC,NOT_DERIVED,CYCLES\n";
  const std::string fitted =
      "PRESET,PAPI_TOT_INS,NOT_DERIVED,RETIRED,NOTE,\"[measured]\",LDESC,\"Instructions retired\"\n";
  const std::string others = "# a fault\nCPU,other\nPRESET,PAPI_FP_OPS,DERIVED_POSTFIX,N0|+|,A\n";
  const std::string gpu = "cuda,GH100\nEVENT,E,NOT_DERIVED,A\n";
  const std::vector<std::pair<std::string, std::string>> updates{
      {"CPU,toy\n" + old + cycles + others, "CPU,toy\n" + fitted + cycles + others},
      {"cpu,TOY\n" + cycles + others, "cpu,TOY\n" + cycles + fitted + others},
      {"CPU,toy\nCPU,twin\n" + old + others, "CPU,twin\n" + old + "CPU,toy\n" + fitted + others},
      {"CPU,toy\nCPU,twin\n" + old + cycles,
       "CPU,toy\nCPU,twin\n" + cycles + "CPU,toy\n" + fitted + "CPU,twin\n" + old},
      {"CPU,toy\n" + old + others + "CPU,toy\n" + old + gpu, "CPU,toy\n" + fitted + others + gpu},
      {others + gpu, others + "CPU,toy\n" + fitted + gpu}};
  const Workspace here;
  for (const auto& [before, after] : updates) {
    here.write("t.csv", before);
    const std::string fit = "cat-fit counts.csv --pmu toy -q PAPI_TOT_INS -o t.csv";
    EXPECT_EQ(here.run(fit + " && cp t.csv once && " + fit).status, 0);
    EXPECT_EQ(here.read("once"), after);
    EXPECT_EQ(here.read("t.csv"), after);
  }
}

TEST(Updating, PapisOwnTableTakesAFitAndKeepsItsOtherPmus) {
  SKIP_WITHOUT_SHARED();
  const Workspace here;
  here.write("t.csv", read_file(shared_path("papi-table/papi_events.csv")));
  const auto formulas = [&] {
    std::map<std::string, std::string> all;
    for (const auto& pmu : parse_table(here.path("t.csv")).table.pmus) {
      for (const auto& preset : pmu.presets) all[pmu.name + " " + preset.name] = preset.formula.text();
    }
    return all;
  };
  auto wanted = formulas();
  wanted.at("skx PAPI_TOT_INS") = "RETIRED";
  const auto result = here.run("cat-fit counts.csv --pmu skx -o t.csv");
  ASSERT_EQ(result.status, 0);
  EXPECT_THAT(result.err, testing::HasSubstr("skx PAPI_DP_OPS: kept"));
  EXPECT_TRUE(formulas() == wanted);
}

TEST(Updating, AGpusBlockKeepsItsComponent) {
  ToyPmu pmu;
  const Workspace here;
  pmu.recording.machine.arch = "ptx";
  here.write("gpu.json", json_text(pmu.recording));
  ASSERT_EQ(here.run("cat-fit gpu.json -o t.toml").status, 0);
  EXPECT_EQ(read_table(here.path("t.toml")).pmus.at(0).component, "cuda");
}

TEST(Updating, AnEmulatorsFitNeitherReplacesTheHardwaresNorPassesForIt) {
  ToyPmu pmu;
  const Workspace here;
  here.write("real.json", json_text(pmu.recording));
  pmu.recording.machine.hypervisor = "QEMU";
  pmu.recording.events[3] = {"TICKS"};
  here.write("emulated.json", json_text(pmu.recording));
  const auto entries_after = [&](const std::string& order, const std::string& table) {
    std::ignore = here.run(fmt::format(
        "rm -f {1}; for r in {0}; do cat-fit $r.json -q PAPI_TOT_INS -o {1}; done", order, table));
    std::vector<std::string> entries;
    for (const auto& block : read_table(here.path(table)).pmus) {
      for (const auto& entry : block.presets) {
        const auto name = entry.formula.text() == "TICKS" ? "emulated" : "real";
        entries.push_back(
            name + (entry.conditions.contains("emulator") ? " in " + entry.conditions.at("emulator") : ""));
      }
    }
    return entries;
  };
  for (const auto* order : {"real emulated emulated", "emulated real real"}) {
    EXPECT_THAT(entries_after(order, "t.toml"), testing::ElementsAre("emulated in QEMU", "real")) << order;
    EXPECT_THAT(entries_after(order, "t.csv"), testing::ElementsAre("real")) << order;
  }
}

}  // namespace catkit::test
