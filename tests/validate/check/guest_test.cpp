// cat-check on a real PMU driver, and its tables in Debian's PAPI.
#include <map>

#include "catkit/base/text.hpp"
#include "catkit/tests/validate/check/checked.hpp"

namespace catkit::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

/// A suite of integer kernels, which the emulator counts exactly and quickly.
class CheckInGuest : public testing::Test {
 protected:
  void SetUp() override {
    SKIP_WITHOUT_GUEST();
    folder_.write("in/suite.toml",
                  "name = \"adds\"\nkernels = [\"adds.toml\"]\npresets = [\"PAPI_TOT_INS\"]\n");
    std::string kernels;
    for (const int count : {1, 2, 3, 5, 8}) {
      kernels += "[[kernel]]\nname = \"add" + std::to_string(count) + "\"\narch = \"aarch64\"\nbody = \"" +
                 join(std::vector<std::string>(count, "add x1, x1, x2"), "\\n") +
                 "\"\nexpect = { instructions = " + std::to_string(count) + " }\n";
    }
    folder_.write("in/adds.toml", kernels);
  }

  void run(const std::string& script) {
    const auto result = run_in_guest("cd in; PATH=$PATH:/work\n" + script,
                                     {"--add", folder_.path() / "in", "--add",
                                      arm64_build() / "test-bin/papi-loop", "--out", folder_.path() / "out"});
    ASSERT_EQ(result.status, 0) << result.out << result.err;
  }

  [[nodiscard]] Json output(const std::string& name) const {
    return Json::parse(read_file(folder_.path() / "out" / name));
  }

  /// What the 200,000 further instructions of papi-loop's longer run added.
  static long added(const Json& counts) { return counts[1].get<long>() - counts[0].get<long>(); }

  ScratchFolder folder_;
};

TEST_F(CheckInGuest, TheShippedArmTablesHaveNoErrorAndTheirNamesResolve) {
  run("cd /catkit/share/catkit/results; for pmu in arm_*; do cat-check $pmu/presets.toml --json >/out/$pmu "
      "|| exit; done");
  for (const auto* pmu : {"arm_ac57", "arm_n1", "arm_v1", "arm_v2"})
    EXPECT_EQ(output(pmu)["pmus"][0]["status"], "passed") << output(pmu);
}

TEST_F(CheckInGuest, PapiLoadsAFittedTableAndCountsAKnownLoop) {
  run(R"(set -e
    cat-run suite.toml -e INST_RETIRED,SW_INCR -o run
    cat-fit run/*.json -o fitted.csv
    cat-check fitted.csv --against run/*.json
    PAPI_CSV_EVENT_FILE=fitted.csv papi-loop PAPI_TOT_INS PAPI_TOT_CYC >/out/counts)");
  EXPECT_EQ(added(output("counts")["PAPI_TOT_INS"]), 200'000);
  EXPECT_EQ(output("counts")["PAPI_TOT_CYC"][0], -1)
      << "PAPI's built-in table has it, and must not be the one in use";
}

TEST_F(CheckInGuest, PapiMisreadsWhatTheCheckReportsButNotItsConversion) {
  folder_.write("in/hand.csv", R"(CPU,arm_n1
PRESET,PAPI_TOT_INS,NOT_DERIVED,INST_RETIRED
PRESET,PAPI_FP_OPS,DERIVED_INFIX,N0*0.5,INST_RETIRED
PRESET,PAPI_SP_OPS,DERIVED_INFIX,N0/4*2,INST_RETIRED
PRESET,PAPI_DP_OPS,DERIVED_INFIX,N0*3 + N0,INST_RETIRED
PRESET,PAPI_LD_INS,DERIVED_POSTFIX,N0|5|*|,INST_RETIRED # a comment
EVENT,both,DERIVED_ADD,INST_RETIRED,CPU_CYCLES
PRESET,PAPI_SR_INS,DERIVED_INFIX,N0*3,both
)");
  folder_.write("in/raw.toml",
                "[[pmu]]\nname = \"arm_n1\"\nencodings.unlisted = \"r8\"\npresets.PAPI_BR_INS.formula = "
                "\"3*unlisted/4\"\n");
  run(R"(cat-check hand.csv --convert mended.csv --json >/out/check; cat-check raw.toml --convert raw.csv
    for table in hand mended raw; do
      PAPI_CSV_EVENT_FILE=$table.csv papi-loop PAPI_FP_OPS PAPI_SP_OPS PAPI_DP_OPS PAPI_LD_INS PAPI_SR_INS PAPI_BR_INS >/out/$table
    done)");
  const Checked checked{.json = output("check")};
  for (const auto& [preset, meant] : std::map<std::string, long>{{"PAPI_FP_OPS", 100'000},
                                                                 {"PAPI_SP_OPS", 100'000},
                                                                 {"PAPI_DP_OPS", 800'000},
                                                                 {"PAPI_LD_INS", 1'000'000},
                                                                 {"PAPI_SR_INS", 1'200'000}}) {
    EXPECT_THAT(checked.findings(), Contains(testing::ContainsRegex("^error .* " + preset)));
    EXPECT_NE(added(output("hand")[preset]), meant) << preset;
    EXPECT_EQ(added(output("mended")[preset]), meant) << preset;
  }
  EXPECT_EQ(added(output("raw")["PAPI_BR_INS"]), 150'000);
}

TEST_F(CheckInGuest, MeasureJudgesPresetsAndFindsTermsThatDoNotFitTogether) {
  folder_.write(
      "in/right.csv",
      "CPU,arm_n1\nPRESET,PAPI_TOT_INS,NOT_DERIVED,INST_RETIRED\nPRESET,PAPI_BR_INS,NOT_DERIVED,NO_SUCH\n");
  folder_.write("in/wrong.toml", R"([[pmu]]
name = "mine"
cpus = ["arm-41-*"]
encodings.retired = "r8"
presets.PAPI_TOT_INS.formula = "2*retired"
presets.many.formula = "r1 + r2 + r3 + r4 + r5 + r6 + r7 + r9 + ra"
)");
  run(R"(cat-check right.csv --measure --suite suite.toml --json >/out/right
    cat-check wrong.toml --measure --suite suite.toml --json >/out/wrong; test $? = 1)");
  const Checked right{.json = output("right")};
  EXPECT_EQ(right.verdict("PAPI_TOT_INS")["verdict"], "pass");
  EXPECT_EQ(right.verdict("PAPI_TOT_INS")["source"], "hardware");
  EXPECT_EQ(right.verdict("PAPI_BR_INS")["verdict"], "not-measured");
  const Checked wrong{.json = output("wrong")};
  EXPECT_EQ(wrong.verdict("PAPI_TOT_INS")["right"], Json({{"retired", 1}})) << wrong.json;
  EXPECT_THAT(wrong.findings(), Contains("error not-together many 6"));
}

TEST(Measure, NeverTakesAStandInsCountsForThePmus) {
  const auto checked = check_text("CPU,traced\nPRESET,PAPI_TOT_INS,NOT_DERIVED,traced.instructions\n",
                                  {"--measure", "--suite", "flops"});
  EXPECT_EQ(checked.status, 3) << checked.json;
  EXPECT_THAT(checked.json["verdicts"].dump(), testing::Not(HasSubstr("\"pass\"")));
}

}  // namespace
}  // namespace catkit::test
