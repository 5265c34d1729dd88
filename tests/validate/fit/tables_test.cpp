// Merging inputs, and writing and updating preset tables.
#include "catkit/harness/formats/table_file.hpp"
#include "catkit/tests/validate/fit/toy_pmu.hpp"

namespace catkit::test {
namespace {

/// "PMU PRESET = FORMULA" for every entry, under each of its block's names.
std::vector<std::string> entries_in(const std::filesystem::path& path) {
  std::vector<std::string> entries;
  for (const auto& pmu : read_table(path).pmus) {
    for (const auto& name : names_of(pmu)) {
      for (const auto& preset : pmu.presets)
        entries.push_back(fmt::format("{} {} = {}", name, preset.name, preset.formula.text()));
    }
  }
  return entries;
}

const std::string toy_dp = "toy PAPI_DP_OPS = SCALAR + 2*W128 + 4*W256";
const std::string toy_ins = "toy PAPI_TOT_INS = RETIRED";

}  // namespace

using testing::HasSubstr;
using testing::UnorderedElementsAre;

TEST(Merge, RunsWithDifferentEventsGiveOneFormula) {
  ToyPmu first;
  ToyPmu second;
  first.remove_event("W256");
  second.remove_event("SCALAR");
  const auto fits = json_of(run_tool({"cat-fit", "--json", first.save(), second.save()}))["fits"];
  ASSERT_EQ(fits.size(), 2U);
  EXPECT_EQ(fits[0]["verdict"], "verified");
  EXPECT_EQ(fits[0]["terms"], toy_lanes());
}

TEST(Merge, ASteadyRunMakesUpForAnUnsteadyOne) {
  ToyPmu noisy;
  const ToyPmu steady;
  for (auto& kernel : noisy.recording.kernels) kernel.readings[0] = {99, 50, Status::unstable};
  const auto fit = json_of(run_tool({"cat-fit", "--json", noisy.save(), steady.save()}))["fits"][0];
  EXPECT_EQ(fit["verdict"], "verified");
  EXPECT_EQ(fit["terms"], toy_lanes());
}

TEST(Merge, ALaterRunMakesUpForAKernelThatFailedButNotForOneThatDisagreed) {
  ToyPmu first;
  const ToyPmu second;
  first.kernel("add/64/12").status = KernelStatus::failed;
  first.reading("fma/64/12", "RETIRED").value = 99;
  for (const auto& [a, b] : {std::pair{first.save(), second.save()}, {second.save(), first.save()}}) {
    const auto fits = json_of(run_tool({"cat-fit", "--json", a, b}))["fits"];
    EXPECT_EQ(fits[0]["verdict"], "verified");
    EXPECT_EQ(fits[1]["verdict"], "approximate");
  }
}

TEST(Merge, KeepsPmusCoreTypesSourcesAndConditionsApart) {
  const std::vector<void (*)(Recording&)> changes{
      [](Recording& other) { other.pmu = "other", other.machine.cpu_id = "Toy-2-01"; },
      [](Recording& other) { other.machine.core_type = "cpu_atom"; },
      [](Recording& other) { other.source = Origin::simulated; },
      [](Recording& other) { other.machine.conditions["sve_bits"] = "512"; }};
  for (const auto change : changes) {
    const ToyPmu first;
    ToyPmu second;
    change(second.recording);
    second.recording.events[3].name = "OTHER";
    const auto path = first.folder.path() / "t.toml";
    const auto fits =
        json_of(run_tool({"cat-fit", "--json", first.save(), second.save(), "-o", path}))["fits"];
    ASSERT_EQ(fits.size(), 4U);
    EXPECT_EQ(fits[3]["terms"], Json({{"OTHER", 1}}));
    EXPECT_THAT(entries_in(path),
                testing::IsSupersetOf({testing::EndsWith("= RETIRED"), testing::EndsWith("= OTHER")}));
  }
}

TEST(Merge, KeepsAStandInsRecordingsOfTwoCpusApart) {
  ToyPmu first;
  ToyPmu second;
  first.recording.source = second.recording.source = Origin::traced;
  const auto fits = [&] {
    return json_of(run_tool({"cat-fit", "--json", first.save(), second.save()}))["fits"];
  };
  EXPECT_EQ(fits().size(), 2U);
  second.recording.machine.cpu_id = "Toy-2-01";
  EXPECT_EQ(fits().size(), 4U);
}

TEST(FittedTable, EachEntryCarriesItsEvidence) {
  ToyPmu pmu;
  pmu.recording.machine.conditions["sve_bits"] = "256";
  const auto path = pmu.folder.path() / "t.toml";
  ASSERT_EQ(run_tool({"cat-fit", pmu.save(), "-o", path}).status, 0);
  const auto block = read_table(path).pmus.at(0);
  EXPECT_THAT(block.cpus, testing::ElementsAre("Toy-1-01"));
  EXPECT_EQ(block.encodings.at("W256"), "r3");
  const auto& entry = block.presets.at(0);
  EXPECT_EQ(entry.evidence, Evidence::measured);
  EXPECT_EQ(entry.basis, "toy.json");
  EXPECT_EQ(entry.kernels, 23);
  EXPECT_EQ(entry.conditions.at("sve_bits"), "256");
  EXPECT_THAT(entry.caveats, testing::ElementsAre("misses x87"));

  const auto text = read_file(path);
  run_tool({"cat-fit", pmu.save(), "-o", path});
  EXPECT_EQ(read_file(path), text);
  EXPECT_FALSE(std::filesystem::exists(path.string() + ".bak"));
}

TEST(FittedTable, ApproximateFormulasEnterOnRequestAndNeverReplaceMeasuredOnes) {
  ToyPmu pmu;
  const auto measured = pmu.folder.path() / "measured.toml";
  const auto fresh = pmu.folder.path() / "fresh.toml";
  run_tool({"cat-fit", pmu.save(), "-o", measured});
  pmu.reading("add/256/12", "W256").value = 50;
  run_tool({"cat-fit", pmu.save(), "-o", fresh});
  EXPECT_THAT(entries_in(fresh), UnorderedElementsAre(toy_ins));
  for (const auto& path : {fresh, measured}) run_tool({"cat-fit", pmu.save(), "--approximate", "-o", path});
  EXPECT_EQ(read_table(fresh).pmus.at(0).presets.at(0).evidence, Evidence::approximate);
  EXPECT_EQ(read_table(measured).pmus.at(0).presets.at(0).evidence, Evidence::measured);
}

TEST(FittedTable, UpdatingKeepsOtherEntriesAndSavesComments) {
  const ToyPmu pmu;
  const std::string old = R"(# checked by the night shift
[[pmu]]
name = "toy"
cpus = ["Toy-1-*"]
presets.PAPI_TOT_INS = { formula = "UOPS", evidence = "documented" }
presets.PAPI_TOT_CYC = { formula = "CYCLES" }
[[pmu]]
name = "other"
presets.PAPI_TOT_INS = { formula = "INS" }
)";
  const auto path = pmu.folder.write("t.toml", old);
  const auto result = run_tool({"cat-fit", pmu.save(), "-o", path});
  EXPECT_THAT(entries_in(path),
              UnorderedElementsAre(toy_dp, toy_ins, "toy PAPI_TOT_CYC = CYCLES", "other PAPI_TOT_INS = INS"));
  EXPECT_THAT(result.err, HasSubstr("PAPI_TOT_INS: replaced UOPS"));
  EXPECT_EQ(read_file(path.string() + ".bak"), old);
}

TEST(FittedTable, AKeptEntryCountsTheSameEventWhenANameGetsAnotherEncoding) {
  const ToyPmu pmu;
  const auto path = pmu.folder.write("t.toml", R"([[pmu]]
name = "toy"
encodings = { SCALAR = "r1c7", W128 = "cpu/config=0x2/" }
presets.PAPI_FP_OPS.formula = "SCALAR + 2*W128"
)");
  const auto result = run_tool({"cat-fit", pmu.save(), "-q", "PAPI_DP_OPS", "-o", path});
  EXPECT_THAT(entries_in(path), UnorderedElementsAre(toy_dp, "toy PAPI_FP_OPS = r1c7 + 2*W128"));
  EXPECT_EQ(read_table(path).pmus.at(0).encodings.at("SCALAR"), "r1");
  EXPECT_THAT(result.err, HasSubstr("PAPI_FP_OPS: now names r1c7"));
}

TEST(FittedTable, ARecordingsEntryWinsOverOneFromACsvTable) {
  const ToyPmu pmu;
  const auto path = pmu.folder.write("t.toml", R"([[pmu]]
name = "toy"
source = "imported"
presets.PAPI_TOT_INS = { formula = "UOPS", evidence = "measured" }
presets.PAPI_TOT_CYC = { formula = "CYCLES", evidence = "measured" }
)");
  const auto result = run_tool({"cat-fit", pmu.save(), "-q", "PAPI_TOT_INS", "-o", path});
  EXPECT_THAT(entries_in(path), UnorderedElementsAre(toy_ins, "toy PAPI_TOT_CYC = CYCLES"));
  EXPECT_THAT(result.err, HasSubstr("replaced the imported entry UOPS"));

  const auto counts = pmu.folder.write(
      "counts.csv", "kernel,expect.instructions,UOPS\na,1e6,1e6\nb,3e6,3e6\nc,7e6,7e6\nd,5e6,5e6\n");
  EXPECT_THAT(run_tool({"cat-fit", counts, "--pmu", "toy", "-o", path}).err,
              HasSubstr("kept the entry from a recording"));
  EXPECT_THAT(entries_in(path), UnorderedElementsAre(toy_ins, "toy PAPI_TOT_CYC = CYCLES"));
}

TEST(FittedTable, AnEntryRecordsTheToleranceThatWasAskedFor) {
  const ToyPmu pmu;
  const auto path = pmu.folder.path() / "t.toml";
  run_tool({"cat-fit", pmu.save(), "-q", "PAPI_TOT_INS", "--rel-tol", "0.5", "-o", path});
  EXPECT_THAT(read_table(path).pmus.at(0).presets.at(0).caveats, testing::Contains(HasSubstr("50%")));
}

TEST(FittedTable, UpdatingPapisCsvLeavesAPmuThatSharedTheBlockAlone) {
  ToyPmu pmu;
  pmu.recording.events[3].encoding.clear();  // or PAPI would be given the raw code
  const auto path = pmu.folder.write(
      "t.csv",
      "CPU,toy\nCPU,twin\nPRESET,PAPI_TOT_INS,NOT_DERIVED,UOPS\nPRESET,PAPI_TOT_CYC,NOT_DERIVED,CYCLES\n");
  ASSERT_EQ(run_tool({"cat-fit", pmu.save(), "-q", "PAPI_TOT_INS", "-o", path}).status, 0);
  EXPECT_THAT(entries_in(path),
              UnorderedElementsAre(toy_ins, "toy PAPI_TOT_CYC = CYCLES", "twin PAPI_TOT_INS = UOPS",
                                   "twin PAPI_TOT_CYC = CYCLES"));
}

TEST(FittedTable, WritesForPerfAndLikwid) {
  const ToyPmu pmu;
  const auto path = pmu.folder.write("metrics.json", "[\"mine\"]");
  ASSERT_EQ(run_tool({"cat-fit", pmu.save(), "-o", path}).status, 0);
  EXPECT_EQ(Json::parse(read_file(path)).at(0).at("MetricName"), "PAPI_DP_OPS");
  EXPECT_EQ(read_file(path.string() + ".bak"), "[\"mine\"]");
  ASSERT_EQ(run_tool({"cat-fit", pmu.save(), "-o", pmu.folder.path() / "groups/"}).status, 0);
  EXPECT_THAT(read_file(pmu.folder.path() / "groups/PAPI_DP_OPS.txt"), HasSubstr("EVENTSET"));
}

TEST(FittedTable, LeavesAnInputOrAnUnreadableTableUntouched) {
  const ToyPmu pmu;
  const std::filesystem::path input = pmu.save();
  for (const auto& path : {input, pmu.folder.write("broken.toml", "[[pmu]\n"),
                           pmu.folder.write("counts.csv", "kernel,expect.q,A\nk,1,1\n")}) {
    const auto before = read_file(path);
    EXPECT_EQ(run_tool({"cat-fit", input, "-o", path}).status, 2) << path;
    EXPECT_EQ(read_file(path), before);
  }
}

}  // namespace catkit::test
