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

TEST(Doubt, ATermThatOnlyCancelsAnotherNeedsMoreThanTwoKernels) {
  for (const int cancelling : {2, 5}) {
    std::string table = "kernel,expect.work,A,B,C\n";
    for (int n = 1; n <= 6; ++n)
      table += fmt::format("mix{},{},{},{},0\n", n, (n * n + 4 * (7 - n)) * 10'000, n * n * 10'000,
                           (7 - n) * 10'000);
    for (int n = 1; n <= cancelling; ++n)
      table += fmt::format("excess{},{},{},{},{}\n", n, n * 30'000, n * 30'000, (n + 6) * 30'000,
                           (n + 6) * 10'000);
    const auto fit = fit_of_counts(table);
    EXPECT_EQ(fit["verdict"] == "verified", cancelling == 5) << fit;
    if (cancelling == 5) {
      EXPECT_EQ(fit["terms"], Json({{"A", 1}, {"B", 4}, {"C", -12}}));
    }
  }
}

TEST(Doubt, AKernelThatDoesWorkOfItsOwnIsNoEvidenceForASearchedFormula) {
  for (const int rare : {0, 300'000}) {
    const auto table = fmt::format(
        "kernel,expect.work,A,B,RARE\na,100000,100000,700000,0\nb,300000,300000,100000,0\n"
        "c,700000,700000,1100000,0\nd,500000,500000,1700000,{}\nx,0,0,200000,0\n",
        rare);
    EXPECT_EQ(fit_of_counts(table)["verdict"], rare == 0 ? "verified" : "undetermined");
    EXPECT_EQ(verdict_on_counts(table, "A")["verdict"], "pass");
  }
}

TEST(Doubt, TheCostOfARunIsReportedAndIsNoFaultOfThePmu) {
  std::string table = "kernel,expect.work,A\n";
  for (int n = 1; n <= 8; ++n)
    table +=
        fmt::format("busy{0},{1},{2}\nidle{0},0,{3}\n", n, n * 1'000'000, n * 1'000'000 + 900, 800 + 20 * n);
  for (const auto& result : {fit_of_counts(table), verdict_on_counts(table, "A")}) {
    EXPECT_THAT(result["verdict"], testing::AnyOf("verified", "pass"));
    EXPECT_NEAR(result["overhead"].get<double>(), 890, 40);
  }
}

TEST(Doubt, AnEventThatAlsoCountsTheLoopDoesNotPassAsHavingAnOverhead) {
  std::string table = "kernel,expect.work,A\n";
  for (int n = 0; n <= 12; ++n) table += fmt::format("k{},{},{}\n", n, n * 100'000, (n + 1) * 100'000);
  EXPECT_EQ(fit_of_counts(table)["verdict"], "undetermined");
  EXPECT_THAT(verdict_on_counts(table, "A")["reason"].dump(), testing::HasSubstr("two sizes"));
}

TEST(Doubt, ACounterThatIsOffIsFoundThoughItIsASmallPartOfEveryKernel) {
  for (const double factor : {1.0, 1.05}) {
    std::string table = "kernel,expect.work,A,B\n";
    for (int n = 1; n <= 14; ++n)
      table += fmt::format("k{},{},{},{}\n", n, (100 + n) * 10'000, 1'000'000, n * 10'000 * factor);
    EXPECT_EQ(verdict_on_counts(table, "A + B")["verdict"], factor == 1 ? "pass" : "inconclusive");
  }
}

TEST(Doubt, SilentControlsDoNotTellWeightsApart) {
  const std::string table = "kernel,expect.work,A,B\nk,2000000,1000000,1000000\nx,0,0,0\ny,0,0,0\n";
  EXPECT_EQ(verdict_on_counts(table, "9*A - 7*B")["verdict"], "inconclusive");
}

TEST(Doubt, AGivenFloorHoldsForAQuantityThatOnlyTheSecondInputHas) {
  const ScratchFolder folder;
  const auto first = folder.write("a.csv", "kernel,expect.other,A\nx,1,1\n");
  const auto second = folder.write("b.csv", "kernel,expect.work,A\na,3,3\nb,5,5\nc,7,7\nd,0,0\ne,9,9\n");
  const auto result = run_tool({"cat-fit", first, second, "-q", "work", "--abs-tol", "0.1", "--json"});
  EXPECT_EQ(json_of(result)["fits"][0]["verdict"], "verified");
}

}  // namespace catkit::test
