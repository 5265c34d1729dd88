#include <random>

#include "catkit/tests/support/own_suite.hpp"
#include "catkit/tests/validate/fit/toy_pmu.hpp"

namespace catkit::test {

using testing::HasSubstr;

TEST(Verdict, AMissedEdgeIsACaveat) {
  const auto fit = ToyPmu().fit();
  EXPECT_EQ(fit["verdict"], "verified");
  EXPECT_EQ(fit["terms"], toy_lanes());
  EXPECT_EQ(fit["caveats"], Json::array({"misses x87"}));
}

TEST(Verdict, NoTermIsAddedToFitAnEdge) {
  ToyPmu pmu;
  pmu.add_event("X87", [](ToyWork work) { return work.x87 ? work.adds : 0; });
  const auto fit = pmu.fit();
  EXPECT_EQ(fit["terms"], toy_lanes());
  EXPECT_THAT(fit["caveats"].dump(), HasSubstr("misses x87"));
}

TEST(Verdict, AnUnfinishedSearchVerifiesOnlyAShippedFormula) {
  ToyPmu pmu;
  pmu.recording.search_finished = false;
  EXPECT_EQ(pmu.fit()["verdict"], "undetermined");
  EXPECT_EQ(pmu.fit()["terms"], toy_lanes());

  pmu.add_event("SILENT", [](ToyWork) { return 0; });
  std::vector<Term> terms{{"SILENT", 1000}};
  const Json lanes = toy_lanes();
  for (const auto& [name, weight] : lanes.items()) terms.push_back({name, weight});
  pmu.recording.shipped = {{pmu.recording.quantities[0].name, terms}};
  EXPECT_EQ(pmu.fit()["verdict"], "verified");
  EXPECT_THAT(pmu.fit()["caveats"], testing::Contains("SILENT never fired, so its weight is untested"));
}

TEST(Verdict, TiesGoToTheGenericEventThenTheSteadierOne) {
  ToyPmu pmu;
  for (const auto* name : {"CYCLES", "STEADY"})
    pmu.add_event(name, [](ToyWork work) { return work.instructions; });
  for (const auto* name : {"CYCLES", "RETIRED"}) pmu.reading("add/64/12", name).spread = 0.01;
  EXPECT_EQ(pmu.fit(1)["terms"], Json({{"STEADY", 1}}));
  pmu.recording.events[3].generic = "instructions";
  const auto fit = pmu.fit(1);
  EXPECT_EQ(fit["terms"], Json({{"RETIRED", 1}}));
  EXPECT_THAT(fit["alternatives"],
              testing::UnorderedElementsAre(Json({{"CYCLES", 1}}), Json({{"STEADY", 1}})));
}

TEST(Verdict, NoiseIsNotAveragedAwayOverCopiesOfAnEvent) {
  for (unsigned seed = 1; seed <= 10; ++seed) {
    std::mt19937 random(seed);
    std::normal_distribution noise(1.0, 0.0005);
    ToyPmu pmu;
    pmu.remove_event("RETIRED");
    for (int copy = 0; copy < 70; ++copy) {
      pmu.add_event(fmt::format("COPY_{}", copy),
                    [&](ToyWork work) { return (1 + copy % 4) * work.instructions * noise(random); });
    }
    for (auto& kernel : pmu.recording.kernels) kernel.resolution = 1e-6;
    const auto fit = pmu.fit(1);
    EXPECT_EQ(fit["verdict"], "verified");
    EXPECT_EQ(fit["terms"].size(), 1) << fit["terms"];
  }
}

TEST(Verdict, ADeniedGenericEventLeavesItsQuantityUndetermined) {
  ToyPmu pmu;
  pmu.remove_event("RETIRED");
  EXPECT_EQ(pmu.fit(1)["verdict"], "not-expressible");
  pmu.recording.dropped.push_back({"instructions", Status::denied});
  EXPECT_EQ(pmu.fit(1)["verdict"], "undetermined");
}

TEST(Verdict, SubtractsAndDivides) {
  ToyPmu pmu;
  pmu.remove_event("RETIRED");
  const auto stalls = [](ToyWork work) {
    return 900 + 17 * work.fmas * work.fmas + 5 * work.adds * work.instructions;
  };
  pmu.add_event("IDLE_SLOTS", [&](ToyWork work) { return 4 * stalls(work); });
  pmu.add_event("HALF_SLOTS", [&](ToyWork work) { return 2 * (stalls(work) + work.instructions); });
  EXPECT_EQ(pmu.fit(1)["terms"], Json({{"HALF_SLOTS", 0.5}, {"IDLE_SLOTS", -0.25}}));
}

TEST(Verdict, AMissOnAHeldOutKernelStopsVerification) {
  ToyPmu pmu;
  pmu.reading("dot/256/1", "W256").value = 40;
  const auto fit = pmu.fit();
  EXPECT_EQ(fit["verdict"], "approximate");
  EXPECT_EQ(fit["terms"], toy_lanes());
  EXPECT_EQ(fit["outliers"], Json::array({"dot/256/1"}));
}

TEST(Verdict, HeldOutKernelsChooseBetweenEventsThatTheSearchCannotTellApart) {
  ToyPmu pmu;
  pmu.add_event("A_NEAR_COPY", [](ToyWork work) { return work.instructions + work.adds * work.fmas; });
  const auto fit = pmu.fit(1);
  EXPECT_EQ(fit["terms"], Json({{"RETIRED", 1}}));
  EXPECT_EQ(fit["alternatives"], Json::array());
}

TEST(Verdict, AThinTermCountsOnceAHeldOutKernelBearsItOut) {
  ToyPmu pmu;
  pmu.add_event("REPLAYS", [](ToyWork) { return 0; });
  for (const auto& [kernel, replays] : {std::pair{"add/64/20", 5}, {"dot/256/1", 9}}) {
    pmu.reading(kernel, "REPLAYS").value = replays;
    pmu.reading(kernel, "RETIRED").value = pmu.kernel(kernel).expect["instructions"] + replays;
  }
  const auto fit = pmu.fit(1);
  EXPECT_EQ(fit["verdict"], "verified");
  EXPECT_EQ(fit["terms"], Json({{"RETIRED", 1}, {"REPLAYS", -1}}));
}

TEST(Verdict, AnEventThatHappensToMendAWildRowIsNoTerm) {
  ToyPmu pmu;
  pmu.add_event("INTERRUPTS", [](ToyWork) { return 0; });
  pmu.reading("add/64/20", "INTERRUPTS").value = 3;
  pmu.reading("add/64/20", "RETIRED").value = 22 + 3;
  const auto fit = pmu.fit(1);
  EXPECT_EQ(fit["verdict"], "approximate");
  EXPECT_EQ(fit["terms"], Json({{"RETIRED", 1}}));
}

TEST(Verdict, AReadingThatIsNotSteadyNeitherVerifiesNorRefutes) {
  for (const auto status : {Status::unstable, Status::scaled}) {
    ToyPmu pmu;
    pmu.reading("fma/128/12", "W128").status = status;
    const auto fit = pmu.fit();
    EXPECT_EQ(fit["verdict"], "approximate");
    EXPECT_EQ(fit["terms"], toy_lanes());
    EXPECT_THAT(fit["reason"].get<std::string>(), HasSubstr("no steady reading on fma/128/12"));
  }
}

TEST(Verdict, ANoisyReadingDecidesIfItIsFarInsideOrOutsideTheTolerance) {
  ToyPmu pmu;
  auto& reading = pmu.reading("fma/128/12", "W128");
  reading = {24, 0.01, Status::unstable};
  EXPECT_EQ(pmu.fit()["verdict"], "verified");
  reading = {24.5, 1, Status::unstable};
  EXPECT_THAT(pmu.fit()["reason"].get<std::string>(), HasSubstr("no steady reading on fma/128/12"));
  reading = {40, 1, Status::unstable};
  EXPECT_THAT(pmu.fit()["reason"].get<std::string>(), HasSubstr("outside the tolerance on fma/128/12"));
}

TEST(Verdict, AMissingReadingCostsNothingIfOtherKernelsDoTheSameWork) {
  ToyPmu pmu;
  pmu.reading("fma/128/12", "W128").status = Status::not_scheduled;
  EXPECT_EQ(pmu.fit()["verdict"], "verified");
  EXPECT_THAT(pmu.fit()["caveats"], testing::Contains("no usable reading on fma/128/12"));
  for (const auto* name :
       {"add/128/12", "add/128/20", "add/128/36", "fma/128/20", "fma/128/36", "axpy/128/1"})
    pmu.reading(name, "W128").status = Status::not_scheduled;
  EXPECT_NE(pmu.fit()["verdict"], "verified");
}

TEST(Verdict, NotExpressibleNamesWhatCouldNotBeTried) {
  ToyPmu pmu;
  pmu.remove_event("W256");
  pmu.recording.dropped = {{"W256", Status::not_scheduled}, {"QUIET", Status::counted}};
  const auto fit = pmu.fit();
  EXPECT_EQ(fit["verdict"], "not-expressible");
  EXPECT_EQ(fit["terms"], Json::object());
  EXPECT_EQ(fit["untried"], Json::array({"W256"}));
}

TEST(Verdict, KernelsThatDidNotRunLeaveItUndetermined) {
  ToyPmu pmu;
  pmu.kernel("x87/64/12").status = KernelStatus::failed;
  pmu.kernel("add/64/12").status = KernelStatus::skipped;
  EXPECT_EQ(pmu.fit()["verdict"], "verified");
  pmu.recording.untested["fp64_ops"] = {"sqrt"};
  EXPECT_EQ(pmu.fit()["verdict"], "undetermined");
  pmu.recording.untested.clear();
  pmu.kernel("add/64/12").status = KernelStatus::failed;
  const auto result = run_tool({"cat-fit", pmu.save()});
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.out, HasSubstr("did not run: add/64/12"));
}

TEST(Verdict, ARecountThatDisagreesStopsVerification) {
  ToyPmu pmu;
  pmu.recording.recounts = {{"fp64_ops", {{"W256", 4}, {"SCALAR", 1}, {"W128", 2}}, true, 0.001, true}};
  EXPECT_EQ(pmu.fit()["together"], true);
  pmu.recording.recounts[0].agrees = false;
  EXPECT_EQ(pmu.fit()["verdict"], "approximate");
  pmu.recording.recounts[0] = {"fp64_ops", pmu.recording.recounts[0].terms};
  const auto fit = pmu.fit();
  EXPECT_EQ(fit["verdict"], "verified");
  EXPECT_EQ(fit["together"], false);
}

TEST(Verdict, RepeatsOfAsManyKernelsAsTermsProveNothing) {
  const ScratchFolder folder;
  std::string text = "kernel,expect.q,A,B\n";
  for (int run = 0; run < 30; ++run) text += fmt::format("a/{0},9000,7000,1000\nb/{0},8000,2000,3000\n", run);
  const auto result = run_tool({"cat-fit", "--json", folder.write("t.csv", text)});
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(json_of(result)["fits"][0]["verdict"], "undetermined");
}

TEST(Explain, SaysWhatAnEventCountsAndOnWhichKernels) {
  ToyPmu pmu;
  pmu.add_event("MYSTERY",
                [](ToyWork work) { return work.instructions * work.instructions + 7 * work.lanes; });
  pmu.recording.dropped = {{"QUIET", Status::counted}};
  const auto out = run_tool({"cat-fit", "--explain", pmu.save()}).out;
  EXPECT_THAT(out, HasSubstr("W256     2 per fma_instructions, 1 per fp_add_instructions, 256-bit only\n"));
  EXPECT_THAT(out, HasSubstr("RETIRED  1 per instructions\n"));
  EXPECT_THAT(out, HasSubstr("MYSTERY  unexplained"));
  EXPECT_THAT(out, HasSubstr("noise floor: QUIET"));
}

TEST(Explain, AgreesWithTheFitOfTheH100) {
  const auto result =
      json_of(run_tool({"cat-fit", "--explain", "--json", source_path("results/GH100/gpu-flops.json")}));
  const auto rates = [&](const std::string& event) {
    return entry_named(result["events"], event, "event")["terms"];
  };
  EXPECT_EQ(rates("cuda:::sm__sass_thread_inst_executed_op_fadd_pred_on:stat=sum"), Json::object());
  for (const auto& fit : result["fits"]) {
    if (fit["verdict"] != "verified" || fit["terms"].size() != 1) continue;
    EXPECT_EQ(rates(fit["terms"].begin().key()), Json({{fit["quantity"], 1}}));
  }
}

TEST(Explain, AnIndirectBranchIsNoSumOfLoadsAndStores) {
  SKIP_UNLESS_X86();
  const ScratchFolder folder;
  const auto run =
      json_of(run_tool({"cat-run", "instructions", "--source", "traced", "-o", folder.path(), "--json"}));
  const auto events = json_of(run_tool({"cat-fit", "--explain", "--json", run["recording"]}))["events"];
  const auto terms = entry_named(events, "traced.indirect_branches", "event")["terms"];
  EXPECT_FALSE(terms.contains("loads") || terms.contains("stores")) << terms;
}

}  // namespace catkit::test
