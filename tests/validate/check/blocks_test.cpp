// Tables that have several blocks for one PMU.
#include "catkit/tests/validate/check/checked.hpp"

namespace catkit::test {
namespace {

using testing::HasSubstr;

const std::string emulated_first = R"([[pmu]]
name = "mine"
encodings = { A = "r11" }
presets.PAPI_TOT_INS = { formula = "EMULATED", conditions.emulator = "QEMU" }
presets.PAPI_TOT_CYC.formula = "A"
[[pmu]]
name = "mine"
encodings = { A = "r21" }
presets.PAPI_TOT_INS.formula = "REAL"
presets.PAPI_BR_INS.formula = "A"
)";

TEST(Blocks, EveryOtherFormGetsEachPresetOnceAndTheHardwaresFirst) {
  const auto [csv, notes] = converted(emulated_first, "in.toml", "out.csv");
  for (const char* line :
       {"PAPI_TOT_INS,NOT_DERIVED,REAL", "PAPI_TOT_CYC,NOT_DERIVED,r11", "PAPI_BR_INS,NOT_DERIVED,r21"})
    EXPECT_THAT(csv, HasSubstr(line));
  EXPECT_THAT(csv, testing::Not(HasSubstr("EMULATED")));
  EXPECT_THAT(notes, HasSubstr("left out EMULATED"));
  const auto metrics = Json::parse(converted(emulated_first, "in.toml", "out.json").first);
  ASSERT_EQ(metrics.size(), 3U);
  EXPECT_EQ(metrics[2]["MetricExpr"], "REAL");
}

TEST(Blocks, ANameThatOnlyOneOfThemHasGetsOnlyItsEntries) {
  const auto csv = converted(R"([[pmu]]
name = "one"
aliases = ["one", "two"]
presets.PAPI_TOT_INS.formula = "INS"
[[pmu]]
name = "two"
presets.PAPI_TOT_CYC.formula = "CYC"
)",
                             "in.toml", "out.csv")
                       .first;
  EXPECT_THAT(
      csv, testing::EndsWith("CPU,one\nPRESET,PAPI_TOT_INS,NOT_DERIVED,INS\n#\nCPU,two\n"
                             "PRESET,PAPI_TOT_CYC,NOT_DERIVED,CYC\nPRESET,PAPI_TOT_INS,NOT_DERIVED,INS\n"));
}

TEST(Blocks, OfDifferentCpusAreNeverJoinedByTheirLabel) {
  const std::string table = R"([[pmu]]
name = "mine"
cpus = ["GenuineIntel-6-55"]
presets.PAPI_DP_OPS.formula = "r1c7"
[[pmu]]
name = "mine"
cpus = ["AuthenticAMD-25-*"]
presets.PAPI_FP_OPS.formula = "rff03"
)";
  const auto [csv, notes] = converted(table, "in.toml", "out.csv");
  EXPECT_THAT(csv, testing::Not(HasSubstr("rff03")));
  EXPECT_THAT(notes, HasSubstr("a second block named mine is left out"));
  const ScratchFolder folder;
  EXPECT_EQ(check_text(table, {"--convert", folder.path() / "out.json"}, "in.toml").status, 2);
}

TEST(Blocks, RelationsAndRedefinitionsAreCheckedAcrossThem) {
  const auto checked = check_text(R"([[pmu]]
name = "mine"
source = "imported"
presets.PAPI_BR_TKN.formula = "A"
presets.PAPI_TOT_INS.formula = "B"
[[pmu]]
name = "mine"
source = "hardware"
presets.PAPI_BR_NTK.formula = "A"
presets.PAPI_TOT_INS.formula = "C"
)",
                                  {}, "table.toml");
  EXPECT_THAT(checked.findings(), testing::ElementsAre("error distinct-presets-identical PAPI_BR_TKN 4",
                                                       "error distinct-presets-identical PAPI_BR_NTK 9",
                                                       "error redefined PAPI_TOT_INS 10"));
}

}  // namespace
}  // namespace catkit::test
