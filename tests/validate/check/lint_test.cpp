#include <fmt/core.h>

#include "catkit/base/text.hpp"
#include "catkit/tests/validate/check/checked.hpp"

namespace catkit::test {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

std::string repeated(const std::string& text, int times) {
  std::string result;
  for (int i = 0; i < times; ++i) result += fmt::format(fmt::runtime(text), i);
  return result;
}

TEST(Lint, FindsEachFaultThatPapisTableHasHadAndPassesItsCorrection) {
  SKIP_WITHOUT_SHARED();
  const auto index = read_file(shared_path("preset-faults/README.md"));
  int cases = 0;
  for (const auto line : split(index, '\n')) {
    const auto cells = split(line, '|');
    const auto stem =
        cells.size() < 5 ? "" : shared_path("preset-faults").string() + "/" + std::string(trim(cells[1]));
    if (!std::filesystem::exists(stem + ".bad.csv")) continue;
    ++cases;
    EXPECT_THAT(check_file(stem + ".bad.csv").findings(),
                Contains(HasSubstr(fmt::format(" {} {} ", trim(cells[3]), trim(cells[2])))))
        << stem;
    const auto good = check_file(stem + ".good.csv");
    EXPECT_EQ(good.status, 0) << stem << good.messages();
  }
  EXPECT_GE(cases, 18);
}

TEST(Lint, ReadsAllOfPapisTableAndFindsItsStandingFaults) {
  SKIP_WITHOUT_SHARED();
  const auto checked = check_file(shared_path("papi-table/papi_events.csv"));
  EXPECT_EQ(checked.status, 1);
  EXPECT_THAT(checked.findings(), Contains("error same-encoding-twice PAPI_L2_DCW 964"));
  EXPECT_THAT(checked.findings(), Contains("error too-many-terms PAPI_FP_INS 2781"));
  EXPECT_THAT(checked.findings(), testing::Not(Contains(HasSubstr("unreachable"))));
  EXPECT_THAT(checked.messages(), testing::Not(HasSubstr("ix86arch::")))
      << "these resolve on Intel, whatever the host";
  EXPECT_THAT(checked.findings(), testing::Not(Contains(HasSubstr(" 1380"))))
      << "tagging terms tell loads from stores";
}

TEST(Lint, ReportsEachFormThatPapiMisreads) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"NOT_DERIVED,A # why", "error trailing-comment"},
      {"NOT_DERIVED,A,# why", "error trailing-comment"},
      {"NOT_DERIVED,A,NOTE,\"x\" # why", "warning trailing-comment"},
      {"NOT_DERIVED,A,NOTE,\"one, two\"", "warning comma-in-text"},
      {"NOT_DERIVED,A,B", "error unused-term"},
      {"DERIVED_ADD,A, ,B", "error malformed-line"},
      {"DERIVED_ADD,A,A", "warning same-encoding-twice"},
      {"DERIVED_SUM,A,B", "error malformed-line"},
      {"DERIVED_ADD", "error malformed-line"},
      {"DERIVED_ADD" + repeated(",E{}", 13), "error too-many-terms"},
      {"DERIVED_POSTFIX,N0|" + repeated("1|", 12) + repeated("*|", 12) + ",A", "error stack-too-deep"},
      {"DERIVED_INFIX,N0" + repeated("*1", 12) + ",A", "error stack-too-deep"},
      {"DERIVED_INFIX,N0*0.5,A", "error misread-formula"},
      {"DERIVED_INFIX,N0 + N1,A,B", "error misread-formula"},
      {"DERIVED_INFIX,N0%2,A", "error misread-formula"},
      {"DERIVED_POSTFIX,N0|2|^|,A", "error misread-formula"},
      {"DERIVED_POSTFIX,n0|2|*|,A", "error misread-formula"},
      {"DERIVED_POSTFIX,N0|4294967296|/|,A", "error misread-formula"},
      {"DERIVED_INFIX,N0-100-10,A", "error infix-grouping"},
      {"DERIVED_INFIX,N0-N1*2+3,A,B", "error infix-grouping"},
      {"DERIVED_INFIX,N0/4*3,A", "error infix-grouping"},
      {"DERIVED_INFIX,(N0+1,A", "error bad-formula"},
      {"DERIVED_INFIX,-N0+N1,A,B", "error bad-formula"},
      {"DERIVED_POSTFIX,N0|N1|+|,A", "error bad-formula"},
      {"DERIVED_POSTFIX,N0|N1|,A,B", "error bad-formula"},
      {"DERIVED_POSTFIX,N0|0|/|,A", "error bad-formula"},
      {"DERIVED_ADD,PAPI_TOT_INS,B", "error misread-reference"},
      {"NOT_DERIVED,PAPI_TOT_CYC", "error misread-reference"},
      {"NOT_DERIVED,A,NOTE," + std::string(2048, 'x'), "error line-too-long"},
  };
  for (const auto& [definition, finding] : cases) {
    const auto checked =
        check_text("CPU,new\nPRESET,PAPI_TOT_INS,NOT_DERIVED,I\nPRESET,PAPI_FP_OPS," + definition + "\n");
    EXPECT_THAT(checked.findings(), ElementsAre(finding + " PAPI_FP_OPS 3")) << definition;
    EXPECT_EQ(checked.status, finding.starts_with("error") ? 1 : 0) << definition;
  }
}

TEST(Lint, AcceptsEveryFormThatPapiReadsRightly) {
  const auto checked =
      check_text(R"(# a comment, with a comma
cpu, new ,17

 preset , papi_tot_ins , not_derived , A ,,,
PRESET,PAPI_FP_OPS,DERIVED_INFIX,((N0-100)-10)+N1,A,B,NOTE,'#1'
)"
                 "PRESET,PAPI_SP_OPS,DERIVED_INFIX,N0+N1*4/2-3,A,C,SDESC,(short),LDESC,\"long\"\n"
                 "PRESET,PAPI_LD_INS,DERIVED_CMPD,D,E\nPRESET,PAPI_SR_INS,DERIVED_POSTFIX,|N0|#|*|N1|/,F,G\n"
                 "EVENT,rate,DERIVED_ADD_PS,C,A,B\nEVENT,twice,DERIVED_INFIX,N0*2,PAPI_TOT_INS\n"
                 "cuda,GX1\nPRESET,PAPI_CUDA_FP32_FMA,NOT_DERIVED,cuda:::ffma:stat=sum");
  EXPECT_THAT(checked.findings(), IsEmpty());
  EXPECT_EQ(checked.json["pmus"][0]["presets"].size(), 7);
  EXPECT_EQ(checked.json["pmus"][1]["name"], "GX1");
}

TEST(Lint, ReportsWindowsLineEndsOnceAndStillChecksTheRest) {
  const auto checked = check_text(
      "\xEF\xBB\xBF"
      "CPU,new\r\nPRESET,PAPI_TOT_INS,NOT_DERIVED,A\r\nPRESET,PAPI_TOT,NOT_DERIVED,B\r\n");
  EXPECT_THAT(checked.findings(),
              ElementsAre("error byte-order-mark  1", "error crlf  1", "error unknown-preset PAPI_TOT 3"));
}

TEST(Lint, SaysWhichDefinitionsAStrayLineCutsOff) {
  const auto checked = check_text(
      "CPU,a\nstray\nPRESET,PAPI_TOT_INS,NOT_DERIVED,A\nCPU,b\nPRESET,PAPI_TOT_INS,NOT_DERIVED,A\n"
      "cuda,X\nCPU,b\nPRESET,PAPI_TOT_CYC,NOT_DERIVED,C\n");
  EXPECT_THAT(checked.findings(), ElementsAre("error malformed-line  2", "error unreachable PAPI_TOT_INS 3",
                                              "error unreachable PAPI_TOT_CYC 8"));
}

TEST(Lint, AnInvalidSecondDefinitionStillReplacesTheFirst) {
  EXPECT_THAT(
      check_text("CPU,a\nPRESET,PAPI_TOT_INS,NOT_DERIVED,A\nPRESET,PAPI_TOT_INS,NOT_DERIVED\n").findings(),
      ElementsAre("error redefined PAPI_TOT_INS 3", "error malformed-line PAPI_TOT_INS 3"));
}

TEST(Lint, AReferenceToSeveralTermsIsMisread) {
  EXPECT_THAT(check_text("CPU,a\nEVENT,both,DERIVED_ADD,A,B\nEVENT,more,DERIVED_ADD,both,C\n").findings(),
              ElementsAre("error misread-reference more 3"));
}

TEST(Lint, AnUnknownPmuIsUncheckedWhetherOrNotItHasFaults) {
  for (const std::string name : {"PAPI_TOT_INS", "PAPI_NONSENSE"})
    EXPECT_EQ(check_text("CPU,power99\nPRESET," + name + ",NOT_DERIVED,A\n").json["pmus"][0]["status"],
              "unchecked");
}

TEST(Lint, ChecksASharedLineOnEachPmuAndNamesTheNearestMask) {
  const auto checked = check_text(
      "CPU,hsw\nCPU,skl\nPRESET,PAPI_L1_LDM,NOT_DERIVED,L2_TRANS:RFO\n"
      "PRESET,PAPI_L3_TCM,NOT_DERIVED,ix86arch::LLC_MISSES\nPRESET,PAPI_TOT_CYC,NOT_DERIVED,cycles\n"
      "PRESET,PAPI_BR_CN,NOT_DERIVED,BR_INST_RETIRED:CONDITIONL\nPRESET,PAPI_BR_INS,NOT_DERIVED,BR_INST_"
      "RETIRED:c=999\n");
  EXPECT_THAT(checked.findings(),
              ElementsAre("error unknown-umask PAPI_L1_LDM 3", "error unknown-umask PAPI_BR_CN 6",
                          "error bad-modifier PAPI_BR_INS 7"));
  EXPECT_EQ(checked.json["findings"][0]["pmu"], "skl");
  EXPECT_THAT(checked.messages(), HasSubstr("did you mean \"CONDITIONAL\""));
}

TEST(Lint, ATotalOverOtherEventsIsNoFaultButOneThatOmitsAPartIs) {
  const std::string parts =
      "CPU,a\nPRESET,PAPI_LD_INS,NOT_DERIVED,L\nPRESET,PAPI_SR_INS,DERIVED_ADD,S,T\nPRESET,PAPI_LST_INS,";
  EXPECT_THAT(check_text(parts + "NOT_DERIVED,MEMORY\n").findings(), IsEmpty());
  EXPECT_THAT(check_text(parts + "DERIVED_POSTFIX,N0|N1|N2|+|+|,t,l,s\n").findings(), IsEmpty());
  const auto checked = check_text(parts + "DERIVED_ADD,L,S\n");
  EXPECT_THAT(checked.findings(), testing::Each(StartsWith("error parts-do-not-sum")));
  EXPECT_THAT(
      checked.messages(),
      HasSubstr(
          "PAPI_LST_INS (line 4) is less than its parts PAPI_LD_INS (line 2) + PAPI_SR_INS (line 3) by T\n"));
}

TEST(Lint, ChecksATomlTablePastABadFormula) {
  const auto checked = check_text(R"([[pmu]]
name = "Skylake"
aliases = ["skl"]
encodings = { "BR_INST_RETIRED:CONDITIONAL" = "r2c4", "INST_RETIRED:ANY_P" = "r00C0" }
presets.PAPI_LD_INS.formula = "A + * B"
presets.PAPI_BR_CN.formula = "BR_INST_RETIRED:CONDITIONAL"
presets.PAPI_TOT_INS.formula = "INST_RETIRED:ANY_P"
[[pmu]]
name = "future"
encodings = { "a.b" = "r1c7", "a.c" = "cpu/config=0x01c7/" }
presets.PAPI_DP_OPS.formula = "a.b + 2*a.c"
[[pmu]]
name = "future"
presets.papi_dp_ops.formula = "other"
)",
                                  {}, "table.toml");
  EXPECT_THAT(checked.findings(),
              ElementsAre("error bad-formula PAPI_LD_INS 5", "error encoding-mismatch PAPI_BR_CN 6",
                          "error same-encoding-twice PAPI_DP_OPS 11", "error redefined papi_dp_ops 14"));
}

TEST(Lint, ATableWithNothingInItDecidesNothing) { EXPECT_EQ(check_text("# empty\nCPU,skl\n").status, 3); }

TEST(Lint, RefusesInputThatWouldGrowWithoutBound) {
  const auto wide = check_text(repeated("CPU,p{}\n", 1000) + repeated("EVENT,e{},NOT_DERIVED,A\n", 1000));
  EXPECT_EQ(wide.status, 2);
  std::string doubling = "CPU,a\nEVENT,e0,NOT_DERIVED,A\n";
  for (int i = 0; i < 64; ++i) doubling += fmt::format("EVENT,e{},DERIVED_INFIX,N0+N0,e{}\n", i + 1, i);
  EXPECT_THAT(check_text(doubling).messages(), HasSubstr("more than 4096 steps"));
}

TEST(ShippedTables, HaveNoErrorAndTheirNamesResolveWhereLibpfmHasTheCpu) {
  int tables = 0;
  for (const auto& folder : std::filesystem::directory_iterator(source_path("results"))) {
    if (!std::filesystem::exists(folder.path() / "presets.toml")) continue;
    ++tables;
    const auto checked = check_file(folder.path() / "presets.toml");
    EXPECT_EQ(checked.status, 0) << folder.path() << checked.messages();
    if (folder.path().filename() == "spr" || folder.path().filename() == "amd64_fam19h_zen4") {
      EXPECT_EQ(checked.json["pmus"][0]["status"], "passed");
    }
  }
  EXPECT_GE(tables, 14);
}

}  // namespace
}  // namespace catkit::test
