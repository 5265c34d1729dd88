#include "catkit/tests/validate/check/checked.hpp"

namespace catkit::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

constexpr const char* one_fault =
    "CPU,hsw\nCPU,skl\nPRESET,PAPI_TOT_INS,NOT_DERIVED,INSTRUCTION_RETIRED\nPRESET,PAPI_BR_CN,NOT_DERIVED,"
    "NOPE\n";

TEST(CheckReport, TextGivesFileAndLineOnceForAllPmusOfABlock) {
  const ScratchFolder folder;
  const auto table = folder.write("t.csv", one_fault).string();
  const auto out = run_tool({"cat-check", table, "--coverage"}).out;
  EXPECT_THAT(out, testing::StartsWith(table + ":4: error: PAPI_BR_CN on hsw"));
  EXPECT_THAT(out, HasSubstr("skl: 108 missing: PAPI_L1_DCM "));
  EXPECT_THAT(out, Not(HasSubstr(" PAPI_TOT_INS")));
}

TEST(CheckReport, JunitIsWellFormedAndSkipsWhatWasUnchecked) {
  const ScratchFolder folder;
  const auto xml = (folder.path() / "out.xml").string();
  check_text(std::string(one_fault) + "CPU,<b>&\x01\xFF\nPRESET,PAPI_TOT_INS,NOT_DERIVED,A\n",
             {"--junit", xml});
  const auto count = [&](const std::string& path) {
    return std::stoi(run_program({"xmllint", "--xpath", "count(" + path + ")", xml}).out);
  };
  EXPECT_EQ(count("//testcase"), 5);
  EXPECT_EQ(count("//testcase[@name='PAPI_BR_CN']/failure"), 2);
  EXPECT_EQ(count("//testsuite[starts-with(@name,'<b>&')]/testcase/skipped"), 1);
}

TEST(CheckReport, MarkdownKeepsATablesTextAsText) {
  const ScratchFolder folder;
  check_text("CPU,<img>|[x](y)\nPRESET,PAPI_X,NOT_DERIVED,A\n", {"--markdown", folder.path() / "out.md"});
  EXPECT_THAT(read_file(folder.path() / "out.md"),
              HasSubstr(R"(| 2 | error | unknown-preset | PAPI\_X | \<img\>\|\[x\](y) |)"));
}

TEST(Baseline, AcceptsKnownFindingsWhereverTheyMoveAndFailsOnNewOnes) {
  const ScratchFolder folder;
  const std::string baseline = folder.path() / "known.toml";
  EXPECT_EQ(check_text(one_fault, {"--baseline", baseline, "--accept", "no such event yet"}).status, 0);
  const auto moved = check_text(std::string("# moved\n") + one_fault, {"--baseline", baseline});
  EXPECT_EQ(moved.status, 0);
  EXPECT_EQ(moved.json["accepted"][0]["reason"], "no such event yet");

  const auto other_pmu = check_text(std::string("CPU,snb\n") + one_fault, {"--baseline", baseline});
  EXPECT_THAT(other_pmu.findings(), ElementsAre("error unknown-event PAPI_BR_CN 5"));
  const auto other_term =
      check_text("CPU,skl\nPRESET,PAPI_BR_CN,NOT_DERIVED,NOR_THIS\n", {"--baseline", baseline});
  EXPECT_EQ(other_term.status, 1);
  EXPECT_THAT(other_term.json["notes"].dump(), HasSubstr("no such finding"));
  const auto left_out = check_text("CPU,snb\nPRESET,PAPI_TOT_CYC,NOT_DERIVED,cycles\n",
                                   {"--baseline", baseline, "--pmu", "snb"});
  EXPECT_EQ(left_out.json["notes"], Json::array());
}

TEST(Baseline, NeedsAReason) {
  const ScratchFolder folder;
  const auto baseline = folder.write(
      "known.toml", "[[accept]]\nrule = \"unknown-event\"\npreset = \"PAPI_BR_CN\"\nreason = \" \"\n");
  const auto checked = check_text(one_fault, {"--baseline", baseline});
  EXPECT_EQ(checked.status, 2);
  EXPECT_THAT(checked.json["error"].dump(), HasSubstr("known.toml:4: "));
}

TEST(CheckReport, NeverReplacesItsInput) {
  const ScratchFolder folder;
  const auto table = folder.write("t.csv", one_fault);
  EXPECT_EQ(check_file(table, {"--convert", folder.path() / "./t.csv"}).status, 2);
  EXPECT_EQ(read_file(table), one_fault);
}

TEST(Baseline, AcceptsOneMalformedLineAndNotTheNext) {
  const ScratchFolder folder;
  const std::string baseline = folder.path() / "known.toml";
  const std::string table =
      "CPU,skl\nPRESET,PAPI_TOT_CYC,NOT_DERIVED,cycles\nPRSET,mine,NOT_DERIVED,cycles\n";
  EXPECT_EQ(check_text(table, {"--baseline", baseline, "--accept", "old"}).status, 0);
  EXPECT_THAT(
      check_text("#\n" + table + "PRSET,other,NOT_DERIVED,cycles\n", {"--baseline", baseline}).findings(),
      ElementsAre("error malformed-line  5"));
}

}  // namespace
}  // namespace catkit::test
