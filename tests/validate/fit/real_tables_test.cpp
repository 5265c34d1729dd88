// Tables with the faults of real measurements, from ../shared/cases/verdicts and ../shared/silicon.
#include <filesystem>

#include "catkit/base/text.hpp"
#include "catkit/tests/support/own_suite.hpp"

namespace catkit::test {
namespace {

using testing::HasSubstr;

std::string verdict_case(const std::string& file) { return shared_path("cases/verdicts/" + file); }

Json fits_of_file(const std::string& file, std::vector<std::string> options = {}) {
  options.insert(options.begin(), {"cat-fit", "--json", file});
  return json_of(run_tool(options))["fits"];
}

Json fit_of_case(const std::string& file, const std::vector<std::string>& options = {}) {
  return fits_of_file(verdict_case(file), options)[0];
}

Json check_of_case(const std::string& name, const std::string& table = "table.csv",
                   const std::string& counts = "counts.csv") {
  return json_of(run_tool({"cat-check", "--json", verdict_case(name + "/" + table), "--against",
                           verdict_case(name + "/" + counts)}))["verdicts"][0];
}

}  // namespace

TEST(Manual, TheWorkedExampleHasTheEvidenceThatItStates) {
  const auto page = read_file(source_path("docs/fitting.md"));
  const auto start = page.find("kernel,expect.stores");
  auto table = page.substr(start, page.find("```", start) - start);
  const ScratchFolder folder;
  const auto whole = fits_of_file(folder.write("whole.csv", table))[0];
  EXPECT_EQ(whole["verdict"], "verified");
  EXPECT_EQ(whole["evidence_bits"], 18);
  const auto scatter = table.find("scatter");
  table.erase(scatter, table.find('\n', scatter) + 1 - scatter);
  const auto less = fits_of_file(folder.write("less.csv", table))[0];
  EXPECT_EQ(less["verdict"], "undetermined");
  EXPECT_EQ(less["evidence_bits"], 13);
}

class RealTables : public testing::Test {
  void SetUp() override { SKIP_WITHOUT_SHARED(); }
};

TEST_F(RealTables, AnOverheadBecomesNoTermAndMakesNoFormulaWrong) {
  const auto branches = fit_of_case("overhead-becomes-term/counts.csv");
  EXPECT_EQ(branches["verdict"], "verified");
  EXPECT_EQ(branches["terms"], Json({{"BRANCHES", 1}}));
  const auto stores = check_of_case("overhead-called-wrong");
  EXPECT_EQ(stores["verdict"], "pass");
  EXPECT_NEAR(stores["overhead"].get<double>(), 240, 10);
  const auto faults = fit_of_case("whole-process/real.csv");
  EXPECT_EQ(faults["terms"], Json({{"page-faults", 1}}));
  EXPECT_NEAR(faults["overhead"].get<double>(), 107, 3);
}

TEST_F(RealTables, SizesAreOneKernelWhateverTheRowsAreCalled) {
  const ScratchFolder folder;
  const auto named = verdict_case("sizes-count-as-kernels/sizes.csv");
  std::string renamed;
  int row = 0;
  const auto text = read_file(named);
  for (const auto line : split(text, '\n')) {
    if (line.empty()) continue;
    renamed +=
        row == 0 ? std::string(line) : std::string(row, 'x') + std::string(line.substr(line.find(',')));
    renamed += '\n';
    ++row;
  }
  const auto table =
      folder.write("t.toml", "[[pmu]]\nname = 'x'\npresets.PAPI_DP_OPS.formula = '4*LOADS/3 - 2*STORES/3'");
  for (const std::string& counts : {named, folder.write("renamed.csv", renamed).string()}) {
    EXPECT_THAT(fits_of_file(counts)[0]["reason"].dump(), HasSubstr("from 2 distinct kernels"));
    EXPECT_EQ(run_tool({"cat-check", table, "--against", counts}).status, 3);
  }
}

TEST_F(RealTables, ScalarKernelsSayNothingOfVectorEvents) {
  EXPECT_EQ(check_of_case("scalar-only", "lanes.toml")["verdict"], "inconclusive");
  const ScratchFolder folder;
  const auto shipped = read_file(source_path("results/skx/presets.toml"));
  const auto table = folder.write("skx.toml", shipped);
  EXPECT_EQ(fit_of_case("scalar-only/counts.csv", {"--pmu", "skx", "-o", table})["verdict"], "undetermined");
  EXPECT_EQ(read_file(table), shipped);
}

TEST_F(RealTables, AUsersQuantityNeedsControls) {
  SKIP_UNLESS_X86();
  const ScratchFolder folder;
  std::filesystem::copy(verdict_case("no-controls"), folder.path());
  const auto popcnts = [&] {
    const auto result = run_tool({"cat-run", "instructions", folder.path() / "mine.toml", "--source",
                                  "traced", "-o", folder.path() / "out", "--json"});
    return entry_named(json_of(result)["fits"], "popcnts", "quantity");
  };
  EXPECT_EQ(popcnts()["verdict"], "undetermined");
  EXPECT_THAT(popcnts()["reason"].dump(), HasSubstr("zero_unless_named"));
  std::filesystem::remove(folder.path() / "q.toml");
  folder.write("q.toml", "[quantity.popcnts]\nzero_unless_named = true\n[quantity.stlf_fails]\n");
  EXPECT_EQ(popcnts()["verdict"], "not-expressible");
}

TEST_F(RealTables, TheNameOfAColumnChangesNoVerdict) {
  EXPECT_EQ(fit_of_case("column-name/h4.csv", {"--abs-tol", "100"})["verdict"],
            fit_of_case("column-name/hand.csv", {"--abs-tol", "100"})["verdict"]);
}

TEST_F(RealTables, StrayMissesGrowWithTheAccesses) {
  for (const auto* counts : {"short.csv", "long.csv"})
    EXPECT_EQ(check_of_case("cache-floor-does-not-scale", "table.csv", counts)["verdict"], "pass");
  const auto few = fits_of_file(shared_path("silicon/intel-l2-8000.csv"));
  const auto many = fits_of_file(shared_path("silicon/intel-l2-million.csv"));
  ASSERT_EQ(few.size(), 3U);
  for (std::size_t i = 0; i < few.size(); ++i) {
    for (const auto* key : {"verdict", "terms", "outliers"}) EXPECT_EQ(few[i][key], many[i][key]);
  }
  EXPECT_EQ(few[1]["terms"], Json({{"L2_RQSTS:DEMAND_DATA_RD_MISS", 1}}));
  const auto broadwell = fits_of_file(shared_path("silicon/broadwell-mvm.csv"));
  EXPECT_EQ(broadwell[0]["terms"], Json({{"L1D_REPLACEMENT", 1}}));
  EXPECT_EQ(broadwell[1]["terms"], Json({{"L2_RQSTS:DEMAND_DATA_RD_MISS", 1}}));
}

TEST_F(RealTables, AFaultyCounterIsNamedAndRefutesNoFormula) {
  for (const auto& [name, cause] :
       {std::pair{"unstable-repeats", "counter is unstable"}, {"wrapped-counter", "wrapped on k3, k8"}}) {
    EXPECT_EQ(check_of_case(name)["verdict"], "inconclusive");
    EXPECT_THAT(check_of_case(name)["reason"].dump(), HasSubstr(cause));
    EXPECT_THAT(fit_of_case(name + std::string("/counts.csv"))["reason"].dump(), HasSubstr(cause));
  }
}

TEST_F(RealTables, NoCountIsNegative) {
  const auto verdict = check_of_case("negative-value-passes");
  EXPECT_EQ(verdict["verdict"], "wrong");
  EXPECT_EQ(verdict["kernels"][0]["measured"], -290'000);
}

TEST_F(RealTables, TheErrorIsTheLargestEverywhere) {
  const ScratchFolder folder;
  const auto counts = verdict_case("printed-error/c.csv");
  const auto table = folder.path() / "t.toml";
  EXPECT_EQ(fits_of_file(counts)[0]["error"], 9);
  EXPECT_THAT(run_tool({"cat-fit", counts, "--approximate", "-o", table}).out, HasSubstr("900.00%"));
  EXPECT_THAT(read_file(table), HasSubstr("error = 9"));
  run_tool({"cat-report", counts, "-o", folder.path() / "page.html"});
  EXPECT_THAT(read_file(folder.path() / "page.html"), HasSubstr("900"));
}

}  // namespace catkit::test
