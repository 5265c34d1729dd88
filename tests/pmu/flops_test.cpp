// The main job. The formulas that these tests expect are the vendors', by the codes in their event lists.
#include <fmt/core.h>

#include <random>
#include <set>

#include "catkit/tests/pmu/simulated.hpp"

namespace catkit::test {
namespace {

using testing::HasSubstr;
using Formulas = SimulatedRun::Formulas;

const Formulas intel_flops{
    {"PAPI_DP_OPS", {{"r1c7", 1}, {"r4c7", 2}, {"r10c7", 4}, {"r40c7", 8}}},
    {"PAPI_SP_OPS", {{"r2c7", 1}, {"r8c7", 4}, {"r20c7", 8}, {"r80c7", 16}}},
    {"PAPI_FP_OPS", {{"r3c7", 1}, {"r4c7", 2}, {"r18c7", 4}, {"r60c7", 8}, {"r80c7", 16}}},
    {"PAPI_TOT_INS", {{"rc0", 1}}}};

/// The noise differs from one repeat of a test to the next under --gtest_repeat and --gtest_shuffle.
std::string seeded(const std::string& machine) {
  return fmt::format("--seed {} {}",
                     GTEST_FLAG_GET(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 1, machine);
}

Json fits_from(const Recording& recording) {
  const ScratchFolder folder;
  return json_of(run_tool({"cat-fit", "--json", folder.write("changed.json", json_text(recording))}))["fits"];
}

Reading& reading_of(Recording& recording, const std::string& kernel, const std::string& encoding) {
  return std::ranges::find(recording.kernels, kernel, &RecordedKernel::name)
      ->readings.at(std::ranges::find(recording.events, encoding, &RecordedEvent::encoding) -
                    recording.events.begin());
}

/// Whatever was counted at several lengths was counted at three, three times or more.
void expect_floors_on_runs(const std::string& log, const Recording& recording) {
  std::map<std::string, std::map<std::string_view, int>> repeats;
  for (const auto line : split(log, '\n')) {
    const auto fields = words(line);  // run THREAD GROUPS KERNEL ITERATIONS NANOSECONDS
    if (line.starts_with("run"))
      ++repeats[fmt::format("{} {} {}", fields[1], fields[2], fields[3])][fields[4]];
  }
  std::erase_if(repeats, [](const auto& entry) {
    return entry.second.size() == 1 && entry.second.begin()->second == 1;
  });
  ASSERT_GT(repeats.size(), 100 * recording.groups.size());
  for (const auto& [reading, lengths] : repeats) {
    ASSERT_EQ(lengths.size(), 3) << reading;
    ASSERT_THAT(lengths, testing::Each(testing::Pair(testing::_, testing::Ge(3)))) << reading;
  }
  // The lengths are as 5:7:9, rounded down to even steps, and a reading's resolution is 1 / their range.
  for (const auto& kernel : recording.kernels) {
    if (kernel.status != KernelStatus::ok) continue;
    EXPECT_GE((1.25 / kernel.resolution + 4) * kernel.nanoseconds.value(), 50'000) << kernel.name;
  }
}

}  // namespace

TEST(Flops, ConfirmsIceLakesShippedFormulasAndOpensThePmuOnce) {
  const ScratchFolder folder;
  const auto log = folder.path() / "log";
  SimulatedRun run(seeded("--log " + log.string() + " icx"), {"flops"});
  EXPECT_EQ(run.verified(), intel_flops);
  for (const auto& [preset, formula] : intel_flops)
    EXPECT_EQ(run.fit(preset)["shipped"]["verdict"], "confirmed");
  EXPECT_EQ(run.fit("PAPI_FMA_INS")["verdict"], "not-expressible");
  EXPECT_THAT(run.fit("PAPI_DP_OPS")["caveats"],
              testing::IsSupersetOf({"misses x87", "overcounts masked", "also counts min-max"}));
  EXPECT_THAT(run.recording.machine.cpu_name, HasSubstr("Simulated"));
  EXPECT_GE(run.recording.events.size(), 150);
  EXPECT_GE(run.recording.events.size() + run.recording.dropped.size(), 450);
  const auto lines = read_file(log);
  EXPECT_EQ(std::ranges::count(split(lines, '\n'), "first-open"), 1);
  expect_floors_on_runs(lines, run.recording);

  // A kernel refutes a shipped formula, and the search takes over.
  for (auto& shipped : run.recording.shipped.value()) {
    if (shipped.quantity == "fp64_ops") shipped.terms.push_back({"UOPS_EXECUTED:X87", 1});
  }
  const auto refuted = entry_named(fits_from(run.recording), "PAPI_DP_OPS", "preset");
  EXPECT_EQ(refuted["shipped"]["refuted_by"], Json({"edge-control/x87-move", "edge-control/x87-copy"}));
  EXPECT_EQ(refuted["verdict"], "verified");
  EXPECT_EQ(refuted["terms"], run.fit("PAPI_DP_OPS")["terms"]);
}

TEST(Flops, FindsIceLakesFormulasWithNoTableAmongDisturbedReadings) {
  SimulatedRun run(seeded("--no-tables --watchdog --disturb 0.005 icx"), {"flops"});
  EXPECT_EQ(run.verified(), intel_flops);
  EXPECT_TRUE(run.fit("PAPI_DP_OPS")["shipped"].is_null());

  const auto first = fits_from(run.recording);
  const auto shuffle = [](auto& items) { std::ranges::shuffle(items, std::mt19937(7)); };
  shuffle(run.recording.events);
  for (auto& kernel : run.recording.kernels) shuffle(kernel.readings);
  EXPECT_EQ(fits_from(run.recording), first) << "the order of events changes nothing";

  // Where it cannot be measured again, an unstable reading leaves the formula in doubt, but in place.
  auto& reading = reading_of(run.recording, "avx/add/double/scalar", "r1c7");
  reading = {1.05 * reading.value.value(), 1, Status::unstable};
  const auto doubted = entry_named(fits_from(run.recording), "PAPI_DP_OPS", "preset");
  EXPECT_EQ(doubted["verdict"], "approximate");
  EXPECT_EQ(doubted["terms"], run.fit("PAPI_DP_OPS")["terms"]);
}

TEST(Flops, KeepsZen4sShippedTermsBesideACounterThatTheHostHolds) {
  const SimulatedRun run(seeded("--host-holds-counter zen4"), {"flops"});
  auto found = run.verified();
  EXPECT_EQ(found.erase("PAPI_FP_INS"), 1);
  const Formulas shipped{{"PAPI_FP_OPS", {{"rf03", 1}, {"r702", 1}}},
                         {"PAPI_FAD_INS", {{"r10a", 1}, {"r20a", 1}, {"r100a", 1}, {"r200a", 1}}},
                         {"PAPI_FML_INS", {{"r30a", 1}, {"r300a", 1}}},
                         {"PAPI_FMA_INS", {{"r40a", 1}, {"r400a", 1}}},
                         {"PAPI_FDV_INS", {{"r50a", 1}, {"r500a", 1}}},
                         {"PAPI_FSQ_INS", {{"r60a", 1}, {"r600a", 1}}},
                         {"PAPI_TOT_INS", {{"rc0", 1}}}};
  EXPECT_EQ(found, shipped);
  EXPECT_EQ(run.fit("PAPI_FP_OPS")["together"], true);
  EXPECT_EQ(run.fit("PAPI_DP_OPS")["verdict"], "not-expressible");
  EXPECT_THAT(run.document["notes"].dump(), HasSubstr("holds them: 1."));
  for (const auto& group : run.recording.groups) {
    const auto pairs = std::ranges::count_if(
        group, [](const auto& name) { return name.starts_with("RETIRED_SSE_AVX_FLOPS"); });
    EXPECT_LE(group.size() + pairs, 5) << join(group);
  }
}

TEST(Doctor, DoesNotCallACounterThatTheHostHoldsUsable) {
  EXPECT_THAT(run_program(on_pmu("zen4", {"cat-doctor"})).out, HasSubstr("6 general counters"));
  EXPECT_THAT(run_program(on_pmu("--host-holds-counter zen4", {"cat-doctor"})).out,
              HasSubstr("5 general counters"));
}

TEST(Flops, AddsNoX87TermOnZen4WithNoTable) {
  const SimulatedRun run(seeded("--no-tables zen4"), {"flops"});
  auto found = run.verified();
  EXPECT_EQ(found["PAPI_FP_OPS"], (Formulas::mapped_type{{"r1f03", 1}}));
  EXPECT_EQ(found["PAPI_FMA_INS"], (Formulas::mapped_type{{"r440a", 1}}));
  for (const auto& [encoding, weight] : found.at("PAPI_FP_INS"))
    EXPECT_THAT(encoding, testing::MatchesRegex("r[0-6]+0a"));
  EXPECT_FALSE(found.contains("PAPI_DP_OPS"));
}

TEST(Flops, FindsIntelsFormulasAmongRawCodesThoughTheFirstEventIsSlowToOpen) {
  const SimulatedRun run(seeded("--first-open-ms 100 unknown"), {"flops", "--raw-seconds", "500"});
  EXPECT_EQ(run.verified(), intel_flops);
  EXPECT_EQ(run.recording.search_finished, true) << join(run.recording.caveats);
  EXPECT_EQ(run.fit("PAPI_FMA_INS")["verdict"], "not-expressible");
}

TEST(Flops, ASearchThatRanOutOfTimeRulesNothingOut) {
  SimulatedRun run("unknown", {"flops", "--raw-seconds", "0"});
  for (const auto& fit : run.document["fits"])
    EXPECT_EQ(fit["verdict"], fit["preset"] == "PAPI_TOT_INS" ? "verified" : "undetermined") << fit;
  EXPECT_THAT(run.fit("PAPI_DP_OPS")["reason"].get<std::string>(), HasSubstr("did not finish"));

  // An older recording says so only in a caveat.
  run.recording.search_finished = run.recording.disturbed = std::nullopt;
  EXPECT_EQ(read_recording(run.folder.write("old.json", json_text(run.recording))).search_finished, false);
}

class OtherModels : public testing::TestWithParam<std::string> {};

TEST_P(OtherModels, VerifyTheVendorsFormulas) {
  const SimulatedRun run(seeded(GetParam()), {"flops", "--raw-seconds", "500"});
  auto expected = intel_flops;
  if (GetParam().ends_with("spr")) {
    expected["PAPI_HP_OPS"] = {{"r1cf", 1}, {"r4cf", 8}, {"r8cf", 16}, {"r10cf", 32}};
    expected["PAPI_FP_OPS"].insert(expected["PAPI_HP_OPS"].begin(), expected["PAPI_HP_OPS"].end());
  }
  if (GetParam() == "hybrid") {
    const auto on = [](const char* core, const std::string& code) {
      return fmt::format("{}/config=0x{}/", core, code.substr(1));
    };
    expected["PAPI_FP_OPS"] = {{"r3c7", 1}, {"r4c7", 2}, {"r18c7", 4}, {"r20c7", 8}};
    for (auto& [preset, terms] : expected) {
      for (const auto& [code, weight] : std::exchange(terms, {})) {
        if (code != "r40c7" && code != "r80c7") terms[on("cpu_core", code)] = weight;  // it has no AVX-512
      }
    }
    EXPECT_EQ(run.verified(1), (Formulas{{"PAPI_TOT_INS", {{on("cpu_atom", "rc0"), 1}}}}));
  }
  EXPECT_EQ(run.verified(), expected);
}

INSTANTIATE_TEST_SUITE_P(, OtherModels,
                         testing::Values("skx", "--no-tables skx", "spr", "--no-tables spr", "hybrid"));

}  // namespace catkit::test
