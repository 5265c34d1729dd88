// PAPI programs keep their descriptors, their next program and their report, and lose no thread's count.
#include "catkit/base/text.hpp"
#include "catkit/tests/harness/engine/known_work.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {
namespace {

TEST(PapiLibrary, LoadsNothingThatOnlyReadsRecordings) {
  using testing::HasSubstr;
  const auto loaded = run_program({"ldd", build_path("test-bin/papi-host")}).out;
  EXPECT_THAT(loaded, HasSubstr("libcatkit-engine"));
  EXPECT_THAT(loaded, testing::Not(testing::AnyOf(HasSubstr("simdjson"), HasSubstr("libcsv"))));
}

class PapiHost : public testing::Test {
 protected:
  ProgramResult run(const std::string& job) {
    auto result =
        run_program({"env", "PAPI_EVENTS=page-faults", "PAPI_OUTPUT_DIRECTORY=" + folder.path().string(),
                     "SLURM_PROCID=0", build_path("test-bin/papi-host"), job});
    EXPECT_EQ(result.status, 0) << result.err;
    return result;
  }
  Json first_thread() {
    return Json::parse(read_file(folder.path() / "papi_hl_output/rank_000000.json"))["threads"]["0"];
  }

  ScratchFolder folder;
};

TEST_F(PapiHost, AnEventAddedAfterThreadsStartedCountsThemToo) {
  EXPECT_NEAR(parse_number(run("late-event").out).value_or(0), 4000, 10 + 4 * stray_faults);
}

TEST_F(PapiHost, StartingASetInAChildClosesNoneOfItsFiles) {
  EXPECT_EQ(run("closing-child").out, "xxxxxxxxxx");
}

TEST_F(PapiHost, AnOverflowDoesNotKillTheNextProgram) { EXPECT_EQ(run("overflow-then-exec").status, 0); }

TEST_F(PapiHost, TheReportHasLateRegionsAndNamesUncountedThreads) {
  EXPECT_THAT(run("regions").err, testing::HasSubstr("leave out the work of other threads"));
  const auto thread = first_thread();
  EXPECT_EQ(thread["regions"].at("5002")["name"], "cleanup");
  EXPECT_EQ(thread["uncounted"].at("outside")["threads"], "3");
  EXPECT_FALSE(thread["uncounted"].contains("busy"));
}

TEST_F(PapiHost, TheReportNamesTheChildOfOneShortVisitAmongMany) {
  run("rare-child");
  const auto uncounted = first_thread()["uncounted"];
  EXPECT_EQ(uncounted.at("rare")["processes"], "1");
  EXPECT_FALSE(uncounted.contains("beside"));
}

TEST_F(PapiHost, TheReportNamesThreadsThatOnceHadARegionOfTheSameName) {
  run("same-name");
  EXPECT_EQ(first_thread()["uncounted"].at("solve")["threads"], "3");
}

TEST_F(PapiHost, TheLogsPagesAreNoFaultsOfTheRegionAround) {
  run("regions");
  // The log of 5,000 visits takes 70 pages. The first calls map a few of the program's and the library's own.
  EXPECT_LE(std::stoi(first_thread()["regions"]["0"]["page-faults"].get<std::string>()), 8 + stray_faults);
}

TEST_F(PapiHost, VisitsThatFilledTheMemoryAreAllReported) {
  if (sanitized) GTEST_SKIP() << "the sanitizers do not run under a limit on memory";
  const auto result = run("no-memory");
  EXPECT_EQ(std::to_string(first_thread()["regions"].size()), result.out);
  EXPECT_THAT(result.err, testing::HasSubstr("for lack of memory: 1"));
}

}  // namespace
}  // namespace catkit::test
