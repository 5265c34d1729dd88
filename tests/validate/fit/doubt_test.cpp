// Tables that cannot settle a formula get no confident verdict from cat-fit or cat-check.
#include <fmt/core.h>

#include "catkit/tests/support/commands.hpp"

namespace catkit::test {
namespace {

Json fit_of_counts(const std::string& table, const std::string& floor = "") {
  const ScratchFolder folder;
  std::vector<std::string> command{"cat-fit", folder.write("counts.csv", table), "--json"};
  if (!floor.empty()) command.insert(command.end(), {"--abs-tol", floor});
  return json_of(run_tool(command))["fits"][0];
}

Json verdict_on_counts(const std::string& table, const std::string& formula) {
  const ScratchFolder folder;
  const auto presets =
      folder.write("t.toml", "[[pmu]]\nname = 'x'\npresets.work.formula = '" + formula + "'");
  return json_of(run_tool(
      {"cat-check", presets, "--json", "--against", folder.write("counts.csv", table)}))["verdicts"][0];
}

}  // namespace

TEST(StrayCounts, AndEmptyColumnsLeaveAnEventUndetermined) {
  std::string table = "kernel,expect.fp64_ops,SCALAR,STRAY,EMPTY\n";
  for (int n = 1; n <= 12; ++n)
    table += fmt::format("loop{0}/{1},{1},{1},{2},\n", n % 3, 10'000 * n * n, n % 2);
  const auto fit = fit_of_counts(table);
  EXPECT_EQ(fit["verdict"], "undetermined");
  EXPECT_EQ(fit["undetermined"], Json({"EMPTY", "STRAY"}));
}

TEST(Doubt, CountsNearTheNoiseFloorProveOnlyWhatTheyMatchClosely) {
  for (const double factor : {1.0, 1.37}) {
    std::string table = "kernel,expect.work,A\n";
    for (int n = 60; n < 120; n += 5) table += fmt::format("k{0},{0},{1:.0f}\n", n, n * factor);
    EXPECT_EQ(fit_of_counts(table)["verdict"], factor == 1 ? "verified" : "undetermined");
    EXPECT_EQ(verdict_on_counts(table, "A")["verdict"], factor == 1 ? "pass" : "inconclusive");
  }
}

TEST(Doubt, AnExactFormulaWithAThinTermIsUndeterminedUnlessItsWeightIsForced) {
  for (const int excess : {1, 3}) {
    std::string table = "kernel,expect.work,A,B,C\n";
    for (int n = 100'000; n <= 400'000; n += 100'000)
      table += fmt::format("a/{0},{0},{0},0,0\nb/{0},{1},0,{0},0\n", n, 4 * n);
    for (const int n : {70'000, 110'000}) table += fmt::format("c{0},0,0,{1},{0}\n", n, excess * n);
    const auto fit = fit_of_counts(table);
    EXPECT_EQ(fit["verdict"], excess == 1 ? "verified" : "undetermined");
    EXPECT_EQ(fit["terms"], Json({{"A", 1}, {"B", 4}, {"C", -4 * excess}}));
  }
}

TEST(Doubt, TheCostOfMeasuringIsNotTakenForAFaultOfThePmu) {
  std::string table = "kernel,expect.work,A\n";
  for (int n = 1; n <= 8; ++n)
    table +=
        fmt::format("busy/{0},{1},{2}\nidle{0},0,{3}\n", n, n * 1'000'000, n * 1'000'000 + 900, 800 + 20 * n);
  const auto fit = fit_of_counts(table);
  EXPECT_EQ(fit["verdict"], "undetermined");
  EXPECT_THAT(fit["reason"].dump(), testing::HasSubstr("--abs-tol 10000"));
  EXPECT_EQ(fit_of_counts(table, "10000")["verdict"], "verified");
  EXPECT_THAT(verdict_on_counts(table, "A")["cause"].dump(), testing::HasSubstr("cost of measuring"));
}

TEST(Doubt, SilentControlsDoNotTellWeightsApart) {
  const std::string table = "kernel,expect.work,A,B\nk,2000000,1000000,1000000\nx,0,0,0\ny,0,0,0\n";
  EXPECT_EQ(verdict_on_counts(table, "9*A - 7*B")["verdict"], "inconclusive");
}

TEST(Doubt, AGivenFloorHoldsForAQuantityThatOnlyTheSecondInputHas) {
  const ScratchFolder folder;
  const auto first = folder.write("a.csv", "kernel,expect.other,A\nx,1,1\n");
  const auto second = folder.write("b.csv", "kernel,expect.work,A\na,1,1\nb,2,2\nc,3,3\nd,0,0\n");
  const auto result = run_tool({"cat-fit", first, second, "-q", "work", "--abs-tol", "0.1", "--json"});
  EXPECT_EQ(json_of(result)["fits"][0]["verdict"], "verified");
}

}  // namespace catkit::test
