#include <fmt/core.h>

#include <map>

#include "catkit/base/toml.hpp"
#include "catkit/harness/formats/table_file.hpp"
#include "catkit/harness/recording/recording.hpp"
#include "catkit/tests/validate/check/checked.hpp"

namespace catkit::test {
namespace {

using testing::HasSubstr;

/// S, V2 and V4 count instructions by width, a fused multiply-add once. F, F2 and F4 count the fused ones.
std::string flop_counts() {
  std::string text =
      "kernel,expect.fp64_ops,expect.fp_instructions,expect.fma_instructions,S,V2,V4,F,F2,F4,OPS,ONCE,"
      "MOVES\n";
  for (int n = 100'000; n <= 300'000; n += 100'000) {
    for (const int lanes : {1, 2, 4}) {
      for (const int fused : {0, 1}) {
        const int ops = n * lanes * (1 + fused);
        text += fmt::format("{}{}/{},{},{},{}", fused != 0 ? "fma" : "add", lanes, n, ops, n, n * fused);
        for (const int share : {1, fused})
          text += fmt::format(",{},{},{}", lanes == 1 ? n * share : 0, lanes == 2 ? n * share : 0,
                              lanes == 4 ? n * share : 0);
        text += fmt::format(",{},{},0\n", ops, n * lanes);
      }
    }
    text += fmt::format("move/{0},0,0,0,0,0,0,0,0,0,0,0,{0}\n", n);
  }
  return text;
}

std::string one_preset(const std::string& formula, const std::string& pmu = "mine") {
  return fmt::format("[[pmu]]\nname = \"{}\"\npresets.PAPI_DP_OPS.formula = \"{}\"\n", pmu, formula);
}

Checked against_flops(const std::string& table, const std::string& name = "table.toml",
                      std::vector<std::string> options = {}) {
  const ScratchFolder folder;
  options.insert(options.end(), {"--against", folder.write("counts.csv", flop_counts())});
  return check_text(table, options, name);
}

Recording exact_recording() {
  Recording recording{.source = Origin::hardware, .pmu = "mine", .events = {{"OPS", "r1c7"}}};
  recording.quantities = {*find_quantity(shipped_quantities(), "fp64_ops")};
  for (const double ops : {1, 2, 4, 8}) {
    recording.kernels.push_back({.name = fmt::format("k{}", ops),
                                 .family = "k",
                                 .expect = {{"fp64_ops", ops}},
                                 .readings = {{.value = ops, .status = Status::counted}}});
  }
  return recording;
}

Checked against(const Recording& recording, const std::string& table) {
  const ScratchFolder folder;
  return check_text(table, {"--against", folder.write("run.json", json_text(recording))}, "table.toml");
}

TEST(Verdict, NoneGoesToABlockThatTheEngineWouldNotUseOnThatCpu) {
  auto recording = exact_recording();
  recording.machine.cpu_id = "Toy-1-0A";
  const auto with = [&](const PmuPresets& block) {
    PresetTable table{{block}};
    table.pmus[0].name = "mine";
    table.pmus[0].presets = {{"PAPI_DP_OPS", Formula::sum(std::vector<Term>{{"OPS", 1}})}};
    return against(recording, toml_text(table));
  };
  EXPECT_EQ(with({.cpus = {"toy-1-0a"}}).verdict("PAPI_DP_OPS")["verdict"], "pass");
  for (const auto& block : {PmuPresets{.cpus = {"Toy-2-*"}}, PmuPresets{.core_type = "cpu_atom"},
                            PmuPresets{.source = Origin::traced}}) {
    const auto checked = with(block);
    EXPECT_EQ(checked.status, 3);
    EXPECT_THAT(checked.json["notes"].dump(), testing::HasSubstr("would not count with mine on Toy-1-0A"));
  }
}

TEST(Verdict, PassesEveryRightFormulaOfTheRealRecordingsAndNoWrongOne) {
  SKIP_WITHOUT_SHARED();
  int formulas = 0;
  for (const auto& set : std::filesystem::directory_iterator(shared_path("recordings"))) {
    if (!set.is_directory()) continue;
    // A block for each formula, and a run for each list of outliers.
    std::map<std::vector<std::string>, std::pair<PresetTable, std::vector<std::string>>> runs;
    for (const auto& [quantity, answers] : Toml::read(set.path() / "answers.toml").entries()) {
      auto& [table, expected] = runs[answers.texts_at("outliers")];
      for (const std::string kind : {"right", "wrong"}) {
        for (const auto& answer : answers.items_at(kind)) {
          std::vector<Term> terms;
          for (const auto& [event, weight] : answer.entries_at("weights"))
            terms.push_back({event, weight.number()});
          table.pmus.push_back({.name = "set", .presets = {{quantity, Formula::sum(terms)}}});
          const bool open = answers.text_at("verdict") == "undetermined";
          expected.emplace_back(kind == "wrong" ? "wrong" : open ? "inconclusive" : "pass");
        }
      }
    }
    for (const auto& [outliers, run] : runs) {
      std::vector<std::string> options{"--pmu", "set", "--against", set.path() / "table.csv"};
      for (const auto& kernel : outliers) options.insert(options.end(), {"--ignore", kernel});
      if (set.path().filename() == "cat-dcache") options.insert(options.end(), {"--abs-tol", "0.25"});
      const auto verdicts = check_text(toml_text(run.first), options, "table.toml").json.at("verdicts");
      ASSERT_EQ(verdicts.size(), run.second.size()) << set.path();
      for (std::size_t i = 0; i < verdicts.size(); ++i, ++formulas)
        EXPECT_EQ(verdicts[i]["verdict"], run.second[i])
            << set.path() << verdicts[i]["formula"] << verdicts[i]["reason"];
    }
  }
  EXPECT_GE(formulas, 70);
}

TEST(Verdict, NamesTheCauseAndTheRightFormula) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"S + V2 + V4", "instructions are counted for operations"},
      {"ONCE", "fused multiply-add is counted once"},
      {"S + F + 2*V2 + 2*F2", "a width or a kind of operation is missing"},
      {"3*OPS", "3 times the true count on every kernel"},
      {"OPS + MOVES", "also counts other work"}};
  for (const auto& [formula, cause] : cases) {
    const auto checked = against_flops(one_preset(formula));
    const auto verdict = checked.verdict("PAPI_DP_OPS");
    EXPECT_EQ(checked.status, 1);
    EXPECT_EQ(verdict["verdict"], "wrong");
    EXPECT_THAT(verdict["cause"].dump(), HasSubstr(cause)) << formula;
    EXPECT_EQ(verdict["right"], Json({{"OPS", 1}})) << formula;
  }
}

TEST(Verdict, ShowsTheWorstKernelWithMeasuredBesideExpected) {
  const auto kernel = against_flops(one_preset("S + V2 + V4")).verdict("PAPI_DP_OPS")["kernels"][0];
  EXPECT_EQ(kernel, Json({{"name", "fma4/300000"}, {"measured", 300'000}, {"expected", 2'400'000}}));
}

TEST(Verdict, AnEventWithNoReadingsNeverPassesEvenWithNoWeight) {
  const auto checked = against_flops(one_preset("OPS + 0*ABSENT"));
  EXPECT_EQ(checked.verdict("PAPI_DP_OPS")["verdict"], "not-measured");
  EXPECT_EQ(checked.status, 3);
}

TEST(Verdict, AFormulaThatPapiMisreadsDoesNotPass) {
  EXPECT_EQ(against_flops("CPU,a\nPRESET,PAPI_DP_OPS,DERIVED_INFIX,N0/2*2,OPS\n", "t.csv")
                .verdict("PAPI_DP_OPS")["verdict"],
            "inconclusive");
}

TEST(Verdict, ColumnsCountAsKnownEventsAndPmuPicksTheBlock) {
  const std::string table =
      "CPU,hsw\nPRESET,PAPI_DP_OPS,NOT_DERIVED,ONCE\nCPU,skl\nPRESET,PAPI_DP_OPS,NOT_DERIVED,ops\n";
  EXPECT_THAT(against_flops(table, "t.csv").json["error"].dump(), HasSubstr("--pmu"));
  const auto checked = against_flops(table, "t.csv", {"--pmu", "SKL"});
  EXPECT_EQ(checked.status, 0) << checked.messages();
  EXPECT_EQ(checked.verdict("PAPI_DP_OPS")["verdict"], "pass");
}

TEST(Verdict, AnUnstableOrMultiplexedCounterIsInconclusive) {
  EXPECT_EQ(against(exact_recording(), one_preset("OPS")).status, 0);
  for (const auto status : {Status::unstable, Status::scaled}) {
    auto recording = exact_recording();
    recording.kernels[1].readings[0] = {.value = 70, .status = status};
    const auto checked = against(recording, one_preset("OPS"));
    EXPECT_EQ(checked.verdict("PAPI_DP_OPS")["verdict"], "inconclusive");
    EXPECT_EQ(checked.status, 3);
  }
}

TEST(Verdict, KernelsThatShouldHaveRunLeaveItInconclusive) {
  auto recording = exact_recording();
  recording.untested["fp64_ops"] = {"avx512"};
  EXPECT_EQ(against(recording, one_preset("OPS")).verdict("PAPI_DP_OPS")["verdict"], "inconclusive");
}

TEST(Verdict, AMissedEdgeKernelIsOnlyACaveat) {
  auto recording = exact_recording();
  recording.kernels[0].edges = {"x87"};
  recording.kernels[0].readings[0].value = 0;
  const auto verdict = against(recording, one_preset("OPS")).verdict("PAPI_DP_OPS");
  EXPECT_EQ(verdict["verdict"], "pass");
  EXPECT_THAT(verdict["caveats"].dump(), HasSubstr("k1"));
}

TEST(Verdict, MatchesEventsByEncodingAndNeverJudgesAnotherCpu) {
  EXPECT_EQ(against(exact_recording(), one_preset("other") + "encodings.other = \"r01c7\"\n").status, 0);
  EXPECT_EQ(against(exact_recording(), one_preset("OPS") + "encodings.OPS = \"r2c7\"\n").status, 3);
  EXPECT_EQ(against(exact_recording(), one_preset("OPS", "theirs")).status, 3);
}

}  // namespace
}  // namespace catkit::test
