#include "catkit/harness/formats/export/export.hpp"

#include <fmt/core.h>

#include <cmath>
#include <map>
#include <random>

#include "catkit/base/text.hpp"
#include "catkit/harness/formats/papi_csv.hpp"
#include "catkit/harness/formats/table_file.hpp"
#include "catkit/tests/validate/check/checked.hpp"

namespace catkit::test {
namespace {

using testing::HasSubstr;
using testing::Not;

/// The formula's value where each event counts a number made from its name.
double sample_value(const Formula& formula) {
  std::vector<double> values;
  for (const auto& name : formula.names())
    values.push_back(static_cast<double>(std::hash<std::string>{}(name) % 100'000 + 1));
  return formula.evaluate(values);
}

std::map<std::string, double> sample_values(const PresetTable& table) {
  std::map<std::string, double> values;
  for (const auto& pmu : table.pmus) {
    for (const auto& name : names_of(pmu)) {
      for (const auto& preset : pmu.presets)
        values[pmu_key(pmu, name) + " " + preset.name] = sample_value(preset.formula);
    }
  }
  return values;
}

std::string random_formula(std::mt19937& random, int depth) {
  const std::vector<std::string> operands{"A", "B:C", "D", "E", "F", "2", "0.5", "0.3", "1024", "{#}"};
  if (depth == 0 || random() % 5 == 0) return operands[random() % operands.size()];
  const auto left = random_formula(random, depth - 1);
  const char sign = "++--*/"[random() % 6];
  return fmt::format("({} {} {})", left, sign, random_formula(random, depth - 1));
}

TEST(Export, DefinitionsAboveTheFirstPmuAreNoPmusTwin) {
  const std::string line = "PRESET,PAPI_TOT_INS,NOT_DERIVED,RETIRED\n";
  const auto table = parse_papi_csv(line + "CPU,skx\n" + line + "CPU,clx\n" + line, "t.csv").table;
  const auto merged = with_twins_merged(table).pmus;
  ASSERT_EQ(merged.size(), 2);
  EXPECT_THAT(merged[0].aliases, testing::IsEmpty());
  EXPECT_THAT(merged[1].aliases, testing::ElementsAre("skx", "clx"));
}

TEST(PapiCsv, GivesEachKindItsDocumentedValue) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"DERIVED_SUB,A,B,C", "A - B - C"},
      {"DERIVED_CMPD,A,B", "A + 0*B"},
      {"DERIVED_PS,A,B", "B*{#}/A"},
      {"DERIVED_ADD_PS,A,B,C", "(B + C)*{#}/A"},
      {"DERIVED_POSTFIX,N1|N0|3|*|-|,A,B", "B - A*3"},
      {"DERIVED_INFIX,(N0+N1)/2-N0,A,B", "(A + B)/2 - A"}};
  for (const auto& [definition, formula] : cases)
    EXPECT_EQ(parse_papi_csv("CPU,a\nEVENT,e," + definition, "t.csv").table.pmus[0].presets[0].formula.text(),
              formula);
}

TEST(PapiCsv, AnyFormulaComesBackWithTheSameValueAndNoMisreading) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 500; ++trial) {
    const auto formula = Formula::parse("G + " + random_formula(random, 4));
    if (!std::isfinite(sample_value(formula))) continue;
    const auto text =
        export_table({{{.name = "p", .presets = {{"PAPI_FP_OPS", formula}}}}}, TableFormat::papi_csv).text;
    const auto parsed = parse_papi_csv(text, "t.csv");
    ASSERT_TRUE(parsed.findings.empty()) << text << parsed.findings[0].message;
    ASSERT_EQ(parsed.table.pmus.size(), 1) << formula.text();
    EXPECT_NEAR(sample_value(parsed.table.pmus[0].presets[0].formula), sample_value(formula),
                1e-6 * (1 + std::abs(sample_value(formula))))
        << text;
  }
}

TEST(PapiCsv, PapisOwnTableSurvivesTomlAndBack) {
  SKIP_WITHOUT_SHARED();
  const auto original = shared_path("papi-table/papi_events.csv");
  const auto [csv, notes] =
      converted(converted(read_file(original), "papi.csv", "papi.toml").first, "papi.toml", "papi.csv");
  const auto back = parse_papi_csv(csv, "back.csv");
  auto before = sample_values(parse_table(original).table);
  EXPECT_GT(before.size(), 4800);
  // These have more terms than PAPI reads.
  EXPECT_EQ(
      before.erase("bgp PAPI_FP_INS") + before.erase("bgp PAPI_FP_OPS") + before.erase("bgp PAPI_L3_TCA"), 3);
  EXPECT_EQ(sample_values(back.table), before);
  for (const auto& finding : back.findings) ADD_FAILURE() << finding.message;
}

TEST(PapiCsv, LeavesOutWhatPapiCannotCountAndNamesWhatItCannotResolve) {
  const auto [text, notes] = converted(R"([[pmu]]
name = "skl"
encodings.linux_name = "r1c4"
presets.PAPI_BR_CN = { formula = "linux_name/2", evidence = "measured", caveats = ["one, \"two\"\nPRESET"] }
presets.PAPI_LD_INS = { formula = "r1 + r2", together = false }
presets.PAPI_SR_INS.formula = "NOPE"
presets.PAPI_FP_OPS.formula = "r1+r2+r3+r4+r5+r6+r7+r8+r9+ra+rb+rc+rd"
[[pmu]]
name = "empty"
)",
                                       "t.toml", "t.csv");
  EXPECT_THAT(
      text,
      testing::EndsWith(
          "#\nCPU,skl\nPRESET,PAPI_BR_CN,DERIVED_POSTFIX,N0|2|/|,r1c4,NOTE,\"[measured] one; 'two' PRESET\"\n"
          "PRESET,PAPI_SR_INS,NOT_DERIVED,NOPE\n"));
  EXPECT_THAT(text, Not(HasSubstr("empty")));
  EXPECT_THAT(notes, HasSubstr("PAPI_LD_INS is left out: its events cannot be counted together"));
  EXPECT_THAT(notes, HasSubstr("PAPI_FP_OPS is left out: it has 13 terms"));
  EXPECT_THAT(notes, testing::ContainsRegex("could not resolve.*NOPE"));
  EXPECT_EQ(parse_papi_csv(text, "t.csv").table.pmus[0].presets[0].evidence, Evidence::measured);
}

TEST(Likwid, GivesEachEventOneCounterAndLeavesOutWhatDoesNotFit) {
  const auto [text, notes] = converted(R"([[pmu]]
name = "skx"
presets.PAPI_DP_OPS.formula = "FP_ARITH:SCALAR_DOUBLE + 2*FP_ARITH:128B_PACKED_DOUBLE + 4*FP_ARITH:256B_PACKED_DOUBLE"
presets.PAPI_SP_OPS.formula = "FP_ARITH:SCALAR_SINGLE + 4*FP_ARITH:128B_PACKED_SINGLE"
presets.PAPI_TOT_INS.formula = "INST_RETIRED:ANY_P"
presets.PAPI_VEC_DP.formula = "FP_ARITH:128B_PACKED_DOUBLE + FP_ARITH:256B_PACKED_DOUBLE"
)",
                                       "t.toml", "group.txt");
  EXPECT_THAT(text, HasSubstr("EVENTSET\nFIXC0 INSTR_RETIRED_ANY\nPMC0 FP_ARITH_INST_RETIRED_SCALAR_DOUBLE\n"
                              "PMC1 FP_ARITH_INST_RETIRED_128B_PACKED_DOUBLE\nPMC2 "
                              "FP_ARITH_INST_RETIRED_256B_PACKED_DOUBLE\n\n"));
  EXPECT_THAT(
      text,
      HasSubstr("\nPAPI_DP_OPS PMC0+2*PMC1+4*PMC2\nPAPI_TOT_INS FIXC0\nPAPI_VEC_DP PMC1+PMC2\n\nLONG\n"));
  EXPECT_THAT(notes, HasSubstr("PAPI_SP_OPS is left out"));
}

TEST(Likwid, AFolderGetsAGroupForEachPresetAndAmdFlopsTakeAPair) {
  const ScratchFolder folder;
  check_text(
      "CPU,amd64_fam19h_zen3\nPRESET,PAPI_FP_OPS,NOT_DERIVED,RETIRED_SSE_AVX_FLOPS:ANY\nPRESET,PAPI_TOT_INS,"
      "NOT_DERIVED,RETIRED_INSTRUCTIONS\n",
      {"--convert", folder.path() / "zen3/"});
  EXPECT_THAT(read_file(folder.path() / "zen3/PAPI_FP_OPS.txt"),
              HasSubstr("PMC0 RETIRED_SSE_AVX_FLOPS_ALL\nPMC1 MERGE\n\n"));
  EXPECT_THAT(read_file(folder.path() / "zen3/PAPI_TOT_INS.txt"), HasSubstr("PMC0 RETIRED_INSTRUCTIONS\n\n"));
}

// The names are those of LIKWID 5.5's event lists.
TEST(Likwid, SpellsAnEventAsLikwidDoesOnThatPmuAndLeavesOutOneThatItLacks) {
  const auto group = [](const std::string& pmu) {
    return converted("CPU," + pmu +
                         "\nPRESET,PAPI_BR_CN,NOT_DERIVED,BR_INST_RETIRED:COND\n"
                         "PRESET,PAPI_L1_ICM,NOT_DERIVED,FRONTEND_RETIRED:L1I_MISS\n",
                     "t.csv", "group.txt");
  };
  EXPECT_THAT(group("skx").first,
              HasSubstr("PMC0 BR_INST_RETIRED_CONDITIONAL\nPMC1 FRONTEND_RETIRED_L1I_MISS\n\n"));
  const auto [text, notes] = group("spr");
  EXPECT_THAT(text, HasSubstr("PMC0 BR_INST_RETIRED_COND\n\n"));
  EXPECT_THAT(notes, HasSubstr("PAPI_L1_ICM is left out: LIKWID has no name for FRONTEND_RETIRED:L1I_MISS"));
}

TEST(PerfMetrics, NameEventsByEncodingInPerfsEscapes) {
  const auto metrics = Json::parse(converted(R"([[pmu]]
name = "skl"
encodings.M = "cpu/config=0x1c6,config1=0x12/"
presets.PAPI_BR_CN = { formula = "BR_INST_RETIRED:CONDITIONAL - (M - page-faults)/2", evidence = "documented" }
)",
                                             "t.toml", "t.json")
                                       .first);
  EXPECT_EQ(metrics[0]["MetricName"], "PAPI_BR_CN");
  EXPECT_EQ(metrics[0]["MetricExpr"],
            R"(cpu@config\=0x1c4@ - (cpu@config\=0x1c6\,config1\=0x12@ - page\-faults)/2)");
  EXPECT_THAT(metrics[0]["PublicDescription"].dump(), HasSubstr("documented"));
}

}  // namespace
}  // namespace catkit::test
