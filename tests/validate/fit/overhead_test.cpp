// The cost of a run and stray counts in a CSV table, through cat-fit and cat-check.
#include <fmt/core.h>

#include "catkit/tests/support/own_suite.hpp"

namespace catkit::test {
namespace {

/// What a kernel does in each iteration.
struct Mix {
  const char* name;
  int stores;
  int loads;
  int branches;
  int instructions;
};

/// A table in which a run costs `overhead` stores, and more of the other events.
std::string table_of(const std::vector<Mix>& mixes, const std::vector<long>& sizes, long overhead,
                     bool counts_stores = true) {
  auto text = std::string("kernel,expect.stores,ST,LD,BR,INS\n");
  for (const auto& mix : mixes) {
    for (const long n : sizes) {
      text += fmt::format("{}/{},{},{},{},{},{}\n", mix.name, n, n * mix.stores,
                          counts_stores ? n * mix.stores + overhead : 0, n * mix.loads + 2 * overhead,
                          n * mix.branches + overhead, n * mix.instructions + 6 * overhead);
    }
  }
  return text;
}

const std::vector<Mix>& many_mixes() {
  static const std::vector<Mix> mixes{{"fill", 1, 0, 1, 4},    {"copy", 2, 2, 1, 7},  {"swap", 6, 6, 1, 15},
                                      {"scatter", 1, 3, 2, 9}, {"hist", 1, 2, 3, 10}, {"trans", 4, 4, 2, 17},
                                      {"zero", 8, 0, 1, 11},   {"sum", 0, 4, 1, 9},   {"spin", 0, 0, 1, 3},
                                      {"dot", 0, 2, 1, 6}};
  return mixes;
}

/// The verdicts of cat-fit, and of cat-check on one formula.
std::pair<Json, Json> fit_and_check(const std::string& counts, const std::string& formula = "ST") {
  const ScratchFolder folder;
  const std::string file = folder.write("counts.csv", counts);
  const std::string table =
      folder.write("t.toml", "[[pmu]]\nname = 'x'\npresets.PAPI_SR_INS.formula = '" + formula + "'");
  return {json_of(run_tool({"cat-fit", "--json", file}))["fits"][0]["verdict"],
          json_of(run_tool({"cat-check", "--json", table, "--against", file}))["verdicts"][0]["verdict"]};
}

}  // namespace

TEST(Overhead, MakesNoEvidenceOfSizes) {
  for (const long overhead : {0, 250, 3000}) {
    const auto three = table_of({{"triad", 1, 2, 1, 8}, {"scatter", 1, 3, 2, 9}, {"copy", 2, 2, 1, 7}},
                                {10'000, 100'000, 1'000'000}, overhead, false);
    const auto [fit, check] = fit_and_check(three, "8*LD - INS - 7*BR");
    EXPECT_EQ(fit, "undetermined") << overhead;
    EXPECT_EQ(check, "inconclusive") << overhead;
    const auto one =
        table_of({{"fill", 1, 0, 1, 4}, {"sum", 0, 4, 1, 9}, {"spin", 0, 0, 1, 3}, {"dot", 0, 2, 1, 6}},
                 {1000, 2000, 4000}, overhead, false);
    EXPECT_EQ(fit_and_check(one).first, "undetermined") << overhead;
  }
}

TEST(Overhead, ThatDwarfsTheWorkHidesNoEvent) {
  const auto [fit, check] = fit_and_check(table_of(many_mixes(), {1000, 2000, 4000}, 80'000));
  EXPECT_EQ(fit, "verified");
  EXPECT_EQ(check, "pass");
}

TEST(Overhead, ThatIsSteadyHidesNoMiss) {
  const auto [fit, check] = fit_and_check(table_of(many_mixes(), {10'000'000, 100'000'000}, 80'000) +
                                          "unseen,10000,80000,160000,90000,520000\n");
  EXPECT_NE(fit, "verified");
  EXPECT_NE(check, "pass");
}

TEST(Overhead, OnAFewRowsMakesNoFormulaWrong) {
  EXPECT_EQ(fit_and_check(table_of({{"copy", 2, 2, 1, 7}}, {10'000, 100'000}, 80'000)).second,
            "inconclusive");
  EXPECT_EQ(fit_and_check(table_of({{"fill", 1, 0, 1, 4}, {"copy", 2, 2, 1, 7}}, {1000}, 900)).second,
            "inconclusive");
}

TEST(Overhead, OfOneCountPerIterationCouldBeTheLoop) {
  const auto [fit, check] = fit_and_check(table_of(many_mixes(), {5000}, 5020));
  EXPECT_EQ(fit, "undetermined");
  EXPECT_EQ(check, "inconclusive");
  const ScratchFolder folder;
  const auto run =
      run_tool({"cat-fit", "--explain", folder.write("counts.csv", table_of(many_mixes(), {5000}, 5020))});
  EXPECT_THAT(run.out, testing::HasSubstr("it may count stores, which is undetermined"));
}

TEST(Overhead, ThatCouldBeTheLoopExplainsNoEventAsASum) {
  for (const long overhead : {0, 5020}) {
    std::string table = "kernel,expect.loads,expect.stores,ACCESSES\n";
    for (const auto& mix : many_mixes()) {
      table += fmt::format("{},{},{},{}\n", mix.name, 5000 * mix.loads, 5000 * mix.stores,
                           5000L * (mix.loads + mix.stores) + overhead);
    }
    const ScratchFolder folder;
    EXPECT_THAT(run_tool({"cat-fit", "--explain", folder.write("counts.csv", table)}).out,
                testing::HasSubstr(overhead == 0 ? "1 per loads, 1 per stores" : "unexplained"));
  }
}

TEST(StrayCounts, GrowWithAControlButHideNoWork) {
  for (const long n : {100'000L, 10'000'000L, 10'000'000'000L}) {
    for (const long overhead : {0, 250}) {
      const auto with_control = [&](long stores) {
        return fit_and_check(table_of(many_mixes(), {100'000, 1'000'000}, overhead) +
                             fmt::format("wait,0,{},0,{},{}\n", stores + overhead, n, 3 * n));
      };
      EXPECT_EQ(with_control(n / 100'000), std::pair(Json("verified"), Json("pass"))) << n << ' ' << overhead;
      const auto [fit, check] = with_control(n / 100);
      EXPECT_NE(fit, "verified") << n << ' ' << overhead;
      EXPECT_EQ(check, "wrong") << n << ' ' << overhead;
    }
  }
}

}  // namespace catkit::test
