// The vector, branch and instructions suites, and the shipped tables, on Ice Lake and Zen 4.
#include <set>

#include "catkit/harness/formats/table_file.hpp"
#include "catkit/tests/pmu/mixes.hpp"

namespace catkit::test {
namespace {

/// Runs each suite alone and with no table. `expressible` is what the model's events can give, by their
/// descriptions. No trace gives the counts of those that are `by_description`, so each must be the one event
/// named there.
void expect_to_verify(const std::string& model, const std::map<std::string, std::string>& expressible,
                      const std::map<std::string, std::string>& by_description) {
  auto fits = Json::array();
  for (const auto& [suite, names] : expressible) {
    const SimulatedRun run("--no-tables " + model, {suite});
    std::vector<std::string> verified;
    for (const auto& fit : run.document["fits"]) {
      if (fit["verdict"] != "verified") continue;
      verified.push_back(name_of_fit(fit));
      fits.push_back(fit);
    }
    EXPECT_THAT(verified, testing::UnorderedElementsAreArray(words(names))) << suite;
  }
  for (const auto& [preset, event] : by_description)
    EXPECT_EQ(entry_named(fits, preset, "preset")["terms"], Json({{event, 1}}));
  expect_to_hold_on_mixes(model, fits);
}

const std::string branch_presets =
    "PAPI_BR_INS PAPI_BR_CN PAPI_BR_UCN PAPI_BR_TKN PAPI_BR_NTK PAPI_BR_MSP PAPI_BR_PRC indirect_branches "
    "mispredicted_indirect_branches returns";
const std::string instruction_presets =
    "PAPI_TOT_INS PAPI_LD_INS PAPI_SR_INS PAPI_LST_INS PAPI_TOT_IIS PAPI_TOT_CYC";

/// The shipped table passes, and so does no copy of an entry in which one weight is doubled.
void expect_only_the_shipped_weights_to_pass(const std::string& model, const std::string& folder,
                                             std::size_t presets) {
  auto table = read_table(source_path("results/" + folder + "/presets.toml"));
  std::erase_if(table.pmus[0].presets, [](const Preset& preset) {
    return !testing::Value(preset.name, testing::MatchesRegex("PAPI_(BR_.*|.*_INS|.*_OPS)"));
  });
  ASSERT_EQ(table.pmus[0].presets.size(), presets);
  // Each entry of a block is judged, so copies of the block can hold the changes, a term each.
  const auto shipped = table.pmus[0];
  for (std::size_t term = 0; term < 5; ++term) {
    auto& block = table.pmus.emplace_back(shipped);
    std::erase_if(block.presets, [&](const Preset& preset) { return preset.formula.names().size() <= term; });
    for (auto& preset : block.presets) {
      auto terms = preset.formula.terms().value();
      terms[term].weight *= 2;
      preset.formula = Formula::sum(terms);
    }
  }
  const ScratchFolder scratch;
  const auto check = json_of(run_program(
      on_pmu(model, {"cat-check", scratch.write("table.toml", toml_text(table)), "--measure", "--json",
                     "--suite", "flops", "--suite", "branch", "--suite", "instructions"})));
  SCOPED_TRACE(check["notes"].dump());
  const auto& verdicts = check["verdicts"];
  ASSERT_GT(verdicts.size(), 2 * presets);
  for (std::size_t i = 0; i < verdicts.size(); ++i)
    EXPECT_EQ(verdicts[i]["verdict"], i < presets ? "pass" : "wrong") << verdicts[i];
}

}  // namespace

TEST(Suites, VerifyWhatIceLakeCanExpress) {
  // It counts a fused multiply-add twice, so it has no count of vector instructions.
  expect_to_verify("icx",
                   {{"vector", ""},
                    {"branch", branch_presets + " calls"},
                    {"instructions", instruction_presets + " atomic_instructions PAPI_STL_CCY"}},
                   {{"PAPI_TOT_IIS", "UOPS_ISSUED:ANY"},
                    {"PAPI_TOT_CYC", "UNHALTED_CORE_CYCLES"},
                    {"PAPI_STL_CCY", "UOPS_RETIRED:STALL_CYCLES"}});
}

TEST(Suites, VerifyWhatZen4CanExpress) {
  expect_to_verify(
      "zen4",
      {{"vector", "PAPI_VEC_INS vector_int_instructions vector_128_instructions vector_256_instructions"},
       {"branch", branch_presets},
       {"instructions", instruction_presets}},
      {{"PAPI_TOT_IIS", "OPS_SOURCE_DISPATCHED_FROM_DECODER:OPCACHE"},
       {"PAPI_TOT_CYC", "CYCLES_NOT_IN_HALT"}});
}

TEST(Suites, ADisturbedReadingDoesNotTurnStoresIntoAPortEvent) {
  SimulatedRun run("--no-tables --disturb 0.02 icx",
                   {"instructions", "--events", "MEM_INST_RETIRED:ALL_STORES,UOPS_DISPATCHED:PORT_4_9"});
  const Json stores{{"MEM_INST_RETIRED:ALL_STORES", 1}};
  EXPECT_EQ(run.fit("PAPI_SR_INS")["verdict"], "verified");
  EXPECT_EQ(run.fit("PAPI_SR_INS")["terms"], stores);

  auto& reading =
      std::ranges::find(run.recording.kernels, "store/word", &RecordedKernel::name)->readings.at(0);
  reading = {1.1 * reading.value.value(), 2, Status::unstable};
  const auto refit =
      json_of(run_tool({"cat-fit", "--json", run.folder.write("unstable.json", json_text(run.recording))}));
  EXPECT_EQ(entry_named(refit["fits"], "PAPI_SR_INS", "preset")["verdict"], "approximate");
  EXPECT_EQ(entry_named(refit["fits"], "PAPI_SR_INS", "preset")["terms"], stores);
}

TEST(Suites, RecordWhatTheShippedTableNeedsAndSayWhatBecameOfIt) {
  const ScratchFolder folder;
  const auto result = run_program(on_pmu("zen4", {"cat-run", "instructions", "-o", folder.path()}));
  EXPECT_THAT(
      result.out,
      testing::HasSubstr(
          "Shipped formulas confirmed: PAPI_TOT_INS, PAPI_LD_INS, PAPI_SR_INS, PAPI_LST_INS, PAPI_TOT_CYC\n"
          "Verified formulas that are new: PAPI_TOT_IIS\n"));
  const auto check =
      run_program({"sh", "-c", R"("$0" "$1" --json --against "$2"/*.json)", build_path("bin/cat-check"),
                   source_path("results/amd64_fam19h_zen4/presets.toml"), folder.path()});
  EXPECT_THAT(json_of(check)["verdicts"].dump(), testing::Not(testing::HasSubstr("there are no readings")));
}

TEST(ShippedTables, IceLakesPassesAndNoChangedWeightDoes) {
  expect_only_the_shipped_weights_to_pass("icx", "icx", 14);
}

TEST(ShippedTables, Zen4sPassesAndNoChangedWeightDoes) {
  expect_only_the_shipped_weights_to_pass("zen4", "amd64_fam19h_zen4", 17);
}

TEST(ShippedTables, ACheckSaysWhyAKernelDidNotRun) {
  const OwnSuite suite(x86_kernel("a", "nop") + x86_kernel("broken", "ud2"));
  const auto result = run_program(on_pmu("icx", {"cat-check", source_path("results/icx/presets.toml"),
                                                 "--measure", "--suite", suite.path("suite.toml")}));
  EXPECT_THAT(result.out, testing::HasSubstr("kernel \"broken\" crashes with SIGILL"));
}

TEST(ShippedTables, HoldNothingFromASimulatedPmu) {
  const OwnSuite suite(x86_kernel("a", "nop"));
  const auto result = run_program(on_pmu(
      "icx", {"env", "-C", source_path(), "cat-run", suite.path("suite.toml"), "-e", "rc0", "--json"}));
  EXPECT_THAT(json_of(result)["recording"].get<std::string>(), testing::StartsWith(build_path("simulated")));
  EXPECT_EQ(run_program({"grep", "-rilE", "Simulated (Intel|AMD)|simulated-", source_path("results")}).out,
            "");
}

}  // namespace catkit::test
