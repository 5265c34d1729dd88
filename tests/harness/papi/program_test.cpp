// A C program built and run as users do: with tables, with regions, from an installed tree, in the guest.
#include "catkit/base/text.hpp"
#include "catkit/tests/harness/engine/known_work.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {
namespace {

using testing::HasSubstr;

ProgramResult run_pages(std::vector<std::string> environment, const std::string& event = "") {
  environment.insert(environment.begin(), "env");
  environment.push_back(build_path("test-bin/papi-pages"));
  if (!event.empty()) environment.push_back(event);
  return run_program(environment);
}

void expect_printed(const ProgramResult& result, int count, int weight = 1) {
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_NEAR(parse_number(result.out).value_or(-1), count, weight * stray_faults) << result.out;
}

std::filesystem::path arm64_root() {
  const auto cache = read_file(arm64_build() / "CMakeCache.txt");
  const auto start = cache.find('=', cache.find("\nCATKIT_ARM64_ROOT:")) + 1;
  return cache.substr(start, cache.find('\n', start) - start);
}

TEST(PapiTables, GiveUsersEventsAndPresetsHoweverTheFileWasSaved) {
  const ScratchFolder folder;
  const std::string lines[] = {"CPU,generic", "EVENT,THRICE,DERIVED_POSTFIX,N0|3|*|,page-faults",
                               "PRESET,PAPI_TLB_SD,NOT_DERIVED,page-faults"};
  for (const auto& text :
       {join(lines, "\n"), "\xEF\xBB\xBF" + join(lines, "\r\n\r\n"), lower(join(lines, "\n"))}) {
    const std::string path = folder.write("events.txt", text);
    expect_printed(run_pages({"PAPI_USER_EVENTS_FILE=" + path}, "THRICE"), 300, 3);
    expect_printed(run_pages({"PAPI_CSV_EVENT_FILE=" + path}, "PAPI_TLB_SD"), 100);
  }
  const std::string own = folder.write(
      "table.toml",
      "format = 1\n[[pmu]]\nname = \"generic\"\n[pmu.presets.PAPI_TLB_SD]\nformula = \"2 * page-faults\"\n");
  expect_printed(run_pages({"PAPI_CSV_EVENT_FILE=" + own}, "PAPI_TLB_SD"), 200, 2);
}

TEST(PapiTables, OneThatCannotBeReadFailsInitialisationByName) {
  const auto result = run_pages({"PAPI_CSV_EVENT_FILE=absent.csv"}, "page-faults");
  EXPECT_NE(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("absent.csv"));
}

class PapiRegions : public testing::Test {
 protected:
  ProgramResult visit(const std::string& events) {
    return run_pages({"PAPI_EVENTS=" + events, "PAPI_OUTPUT_DIRECTORY=" + folder.path().string(),
                      "OMPI_COMM_WORLD_RANK=7"});
  }
  static int number(const Json& text) { return std::stoi(text.get<std::string>()); }

  ScratchFolder folder;
  std::filesystem::path reports = folder.path() / "papi_hl_output";
};

TEST_F(PapiRegions, EachVisitIsReportedUnderItsParent) {
  const auto result = visit("page-faults, nonsense ,minor-faults=instant");
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.err, HasSubstr("nonsense is left out"));
  EXPECT_THAT(result.err, HasSubstr("never ended are not in the report: 1"));
  const auto regions = Json::parse(read_file(reports / "rank_000007.json"))["threads"]["0"]["regions"];
  ASSERT_EQ(regions.size(), 3);
  // The first calls map the program's and the library's own pages.
  EXPECT_NEAR(number(regions["0"]["page-faults"]["read_1"]), 20, 4 + stray_faults);
  EXPECT_NEAR(number(regions["0"]["page-faults"]["region_value"]), 120, 8 + stray_faults);
  EXPECT_EQ(regions["2"]["name"], "in\"ner");
  EXPECT_EQ(regions["2"]["parent_region_id"], "0");
  EXPECT_NEAR(number(regions["2"]["page-faults"]), 50, stray_faults);
  EXPECT_GE(number(regions["2"]["minor-faults"]), 120);
}

TEST_F(PapiRegions, AnExitHandlerCanEndOneAndStopCounters) {
  const auto result =
      run_program({"env", "PAPI_EVENTS=page-faults", "PAPI_OUTPUT_DIRECTORY=" + folder.path().string(),
                   "SLURM_PROCID=0", build_path("test-bin/papi-pages"), "page-faults", "-"});
  ASSERT_EQ(result.status, 0) << result.err;
  EXPECT_GE(std::stoi(result.out), 100);  // exit() may map pages of its own
  const auto regions = Json::parse(read_file(reports / "rank_000000.json"))["threads"]["0"]["regions"];
  EXPECT_GE(number(regions.at("0")["page-faults"]), 100);
}

TEST_F(PapiRegions, AnEarlierRunsReportIsKeptApart) {
  const auto earlier = folder.write("papi_hl_output/rank_000003.json", "{}");
  ASSERT_EQ(visit("page-faults").status, 0);
  EXPECT_FALSE(exists(earlier));
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path())) {
    if (entry.is_regular_file()) files.push_back(entry.path().filename());
  }
  EXPECT_THAT(files, testing::UnorderedElementsAre("rank_000003.json", "rank_000007.json"));
}

TEST_F(PapiRegions, TheOutputWriterInTheGuestsRootReadsTheReport) {
  SKIP_WITHOUT_GUEST();
  ASSERT_EQ(visit("perf::TASK-CLOCK,perf::PAGE-FAULTS").status, 0);
  const auto written = [&](const std::string& type) {
    return json_of(
        run_program({"env", "-C", folder.path(), "python3", arm64_root() / "usr/bin/papi_hl_output_writer",
                     "--type=" + type, "--notation=raw", "--source=" + reports.string()}));
  };
  const auto inner = written("summary")["in\"ner"];
  EXPECT_EQ(inner["region_count"], 2);
  EXPECT_NEAR(inner["perf::PAGE-FAULTS"]["total"].get<double>(), 100, 2);
  EXPECT_EQ(written("detail")["ranks"]["7"]["threads"]["0"]["regions"].size(), 3);
}

TEST(PapiInstalled, AMovedTreeBuildsWithPapiDirPkgConfigAndCMake) {
  if (sanitized) GTEST_SKIP() << "a plain C program cannot load a sanitized library";
  const ScratchFolder folder;
  // The libraries and the package alone: the commands take no part.
  const auto script = R"script(
    cd "$1" && cmake=$2 build=$3 project=$4
    "$cmake" --install "$build/base" --prefix "$PWD/first"
    "$cmake" --install "$build/harness" --prefix "$PWD/first"
    "$cmake" -DCMAKE_INSTALL_PREFIX="$PWD/first" -DCMAKE_INSTALL_LOCAL_ONLY=ON -P "$build/cmake_install.cmake"
    mv first moved
    test ! -e moved/include/papi.h && test ! -e moved/lib/libpapi.so || exit 1
    PAPI_DIR=$PWD/moved/lib/catkit-papi
    gcc -std=gnu99 -pedantic -Werror "$project/pages.c" -I"$PAPI_DIR/include" -L"$PAPI_DIR/lib" -lpapi -o by-dir
    gcc "$project/pages.c" $(PKG_CONFIG_PATH=$PWD/moved/lib/pkgconfig pkg-config --cflags --libs catkit-papi) -o by-pc
    "$cmake" -S "$project" -B . -DCMAKE_PREFIX_PATH="$PWD/moved" && "$cmake" --build .
    echo counts $(LD_LIBRARY_PATH=$PAPI_DIR/lib ./by-dir page-faults) $(./by-pc page-faults) $(./pages page-faults)
  )script";
  const auto result = run_program({"sh", "-ec", script, "sh", folder.path(), CATKIT_CMAKE, build_path(),
                                   source_path("tests/harness/papi/project")});
  EXPECT_THAT(result.out, testing::EndsWith("counts 100 100 100\n")) << result.err;
}

TEST(PapiGuest, CountsOnACpuThatLibpfmDoesNotKnow) {
  SKIP_WITHOUT_GUEST();
  const auto result = run_in_guest(
      "LD_LIBRARY_PATH=/catkit/lib ./papi-pages perf::PAGE-FAULTS && ./papi_command_line perf::PAGE-FAULTS "
      ">&2; true",
      {"--cpu", "cortex-a76", "--add", arm64_build() / "test-bin/papi-pages", "--add",
       arm64_root() / "usr/bin/papi_command_line"});
  expect_printed(result, 100);
  EXPECT_THAT(result.err, HasSubstr("Failed adding")) << "Debian's PAPI knows this CPU after all";
}

TEST(PapiGuest, ARateCoversTheTimeSinceTheCallBefore) {
  SKIP_WITHOUT_GUEST();
  const auto result = run_in_guest("LD_LIBRARY_PATH=/catkit/lib ./papi-rates",
                                   {"--add", arm64_build() / "test-bin/papi-rates"});
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(result.out, "2.00 1.00 2.00 1.00");  // the emulator takes a cycle for each instruction
}

TEST(PapiGuest, AQuickSubsetOfDebiansExamplesPasses) {
  SKIP_WITHOUT_GUEST();
  // Each passes with Debian's PAPI, which need not be shown again.
  const std::vector<std::string> programs{"serial_hl",     "all_events",        "describe",
                                          "johnmay2",      "disable_component", "hwinfo",
                                          "max_multiplex", "zero_fork",         "overflow_index"};
  std::vector<std::string> command{source_path("scripts/papi-examples"), "--build", arm64_build(), "--run",
                                   "catkit"};
  command.insert(command.end(), programs.begin(), programs.end());
  const auto result = run_program(command);
  for (const auto& name : programs)
    EXPECT_THAT(result.out, testing::ContainsRegex("\n" + name + " [^\n]* pass\n")) << result.err;
}

}  // namespace
}  // namespace catkit::test
