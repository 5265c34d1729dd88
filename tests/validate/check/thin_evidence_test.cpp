// What cat-check says of a formula that misses no kernel, where that does not settle it.
#include "catkit/tests/validate/check/checked.hpp"
#include "catkit/tests/validate/fit/toy_pmu.hpp"

namespace catkit::test {
namespace {

using testing::HasSubstr;

Json toy_verdict(const std::filesystem::path& input, const std::string& preset, const std::string& entry) {
  const auto table = fmt::format("[[pmu]]\nname = 'toy'\npresets.{} = {{ {} }}\n", preset, entry);
  return check_text(table, {"--against", input}, "table.toml").verdict(preset);
}

const std::string toy_formula = "formula = 'SCALAR + 2*W128 + 4*W256'";

}  // namespace

TEST(ThinEvidence, OneKernelCannotPassAFormulaOfTwoTerms) {
  const ScratchFolder folder;
  const auto table =
      folder.write("table.toml", "[[pmu]]\nname = \"mine\"\npresets.PAPI_DP_OPS.formula = \"9*S - 7*P\"\n");
  const auto counts = folder.write("counts.csv", "kernel,expect.fp64_ops,S,P\nk/1,2000000,1000000,1000000\n");
  const auto result = run_tool({"cat-check", table, "--against", counts, "--json"});
  EXPECT_EQ(json_of(result)["verdicts"][0]["verdict"], "inconclusive");
  EXPECT_EQ(result.status, 3);
}

TEST(ThinEvidence, EventsThatMoveInStepOrNeverFireAreNamed) {
  const ScratchFolder folder;
  std::string text = "kernel,expect.fp64_ops,S,P,Q,WIDE\n";
  for (int n = 100'000; n <= 800'000; n += 100'000)
    text += fmt::format("a{0},{1},{0},{2},0,0\nb{0},{0},0,0,{0},0\n", n, 5 * n, n + n % 7);
  const auto verdict =
      toy_verdict(folder.write("counts.csv", text), "PAPI_DP_OPS", "formula = '4*S + P + Q'");
  EXPECT_EQ(verdict["verdict"], "inconclusive");
  EXPECT_THAT(verdict["reason"].dump(), HasSubstr("move in step: S, P;"));
  EXPECT_THAT(verdict["caveats"].dump(), HasSubstr("weights are unknown: WIDE\""));
  const ToyPmu rich;
  EXPECT_THAT(toy_verdict(rich.save(), "PAPI_DP_OPS", toy_formula)["caveats"].dump(),
              testing::Not(HasSubstr("in step")));
}

TEST(ThinEvidence, AFormulaThatMissedWhenCountedTogetherDoesNotPass) {
  ToyPmu pmu;
  const std::vector<Term> terms{{"W256", 4}, {"SCALAR", 1}, {"W128", 2}};
  pmu.recording.recounts = {{.quantity = "fp64_ops", .terms = terms, .together = true, .error = 0.5}};
  EXPECT_EQ(toy_verdict(pmu.save(), "PAPI_DP_OPS", toy_formula)["verdict"], "inconclusive");
  pmu.recording.recounts = {{.quantity = "fp64_ops", .terms = terms}};
  const auto apart = toy_verdict(pmu.save(), "PAPI_DP_OPS", toy_formula);
  EXPECT_EQ(apart["verdict"], "pass");
  EXPECT_THAT(apart["caveats"].dump(), HasSubstr("cannot be counted together"));
}

TEST(ThinEvidence, AClockThatKeepsStepProvesNoCount) {
  for (const std::string generic : {"task-clock", "ref-cycles", ""}) {
    ToyPmu pmu;
    pmu.remove_event("RETIRED");
    pmu.add_event("TICKS", [](ToyWork work) { return work.instructions / 4; });
    pmu.recording.events.back().generic = generic;
    EXPECT_EQ(pmu.fit(1)["verdict"], generic.empty() ? "verified" : "not-expressible");
    EXPECT_EQ(toy_verdict(pmu.save(), "PAPI_TOT_INS", "formula = '4*TICKS'")["verdict"],
              generic.empty() ? "pass" : "inconclusive");
  }
}

TEST(ThinEvidence, ANamesakeWithAnotherEncodingIsNotTheEvent) {
  const ToyPmu pmu;  // RETIRED is r4
  for (const auto& [encoding, verdict] : {std::pair{"cpu/event=4,umask=0/", "pass"},
                                          {"cpu/event=3,umask=0/", "wrong"},
                                          {"cpu/event=4,umask=1/", "not-measured"},
                                          {"cpu/event=4,in_tx/", "not-measured"}}) {
    const auto entry = fmt::format("formula = 'RETIRED' }}\nencodings = {{ RETIRED = '{}'", encoding);
    EXPECT_EQ(toy_verdict(pmu.save(), "PAPI_TOT_INS", entry)["verdict"], verdict) << encoding;
  }
}

TEST(ThinEvidence, ALineThatPapiMisreadsOrNeverReachesDoesNotPass) {
  const ToyPmu pmu;
  for (const std::string lines : {"PRESET,PAPI_TOT_INS,NOT_DERIVED,RETIRED # all of them\n",
                                  "PRSET,mine\nPRESET,PAPI_TOT_INS,NOT_DERIVED,RETIRED\n"}) {
    EXPECT_EQ(check_text("CPU,toy\n" + lines, {"--against", pmu.save()}).verdict("PAPI_TOT_INS")["verdict"],
              "inconclusive");
  }
}

TEST(Conditions, EachRecordingJudgesTheEntryThatHoldsOnItsMachine) {
  const ToyPmu metal;
  ToyPmu emulated;
  emulated.recording.machine.hypervisor = "QEMU";
  for (auto& kernel : emulated.recording.kernels) *kernel.readings[3].value *= 2;
  const auto table = metal.folder.path() / "both.toml";
  ASSERT_EQ(run_tool({"cat-fit", "-q", "PAPI_TOT_INS", metal.save(), emulated.save(), "-o", table}).status,
            0);
  for (const auto& [input, formula] : {std::pair{metal.save(), "RETIRED"}, {emulated.save(), "RETIRED/2"}}) {
    const auto checked = check_file(table, {"--against", input});
    EXPECT_EQ(checked.status, 0) << checked.json;
    ASSERT_EQ(checked.json["verdicts"].size(), 2U);
    for (const auto& verdict : checked.json["verdicts"])
      EXPECT_EQ(verdict["verdict"], verdict["formula"] == formula ? "pass" : "not-measured") << verdict;
  }
  EXPECT_EQ(
      toy_verdict(metal.save(), "PAPI_DP_OPS", toy_formula + ", conditions.sve_bits = '256'")["verdict"],
      "not-measured");
}

}  // namespace catkit::test
