// cat-fit on public measurements from real PMUs, against the answers that come with them.

#include "catkit/base/toml.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {
namespace {

std::vector<Json> answer_formulas(const Toml& answer, std::string_view key) {
  std::vector<Json> formulas;
  for (const auto& formula : answer.items_at(key)) {
    auto& terms = formulas.emplace_back();
    for (const auto& [event, weight] : formula.entries_at("weights")) terms[event] = weight.number();
  }
  return formulas;
}

class SharedRecording : public testing::TestWithParam<std::string> {};

TEST_P(SharedRecording, GivesTheAnswersAndVerifiesNothingElse) {
  SKIP_WITHOUT_SHARED();
  const auto folder = shared_path("recordings/" + GetParam());
  std::vector<std::string> arguments{"cat-fit", "--json", folder / "table.csv"};
  if (GetParam() == "cat-dcache") arguments.insert(arguments.end(), {"--abs-tol", "0.25", "--rel-tol", "0"});
  const auto fits = json_of(run_tool(arguments))["fits"];
  const auto answers = Toml::read(folder / "answers.toml");
  ASSERT_EQ(fits.size(), answers.entries().size());
  for (const auto& fit : fits) {
    SCOPED_TRACE(fit.dump(1));
    const auto answer = answers.at(fit["quantity"].get<std::string>());
    const auto outliers = answer.texts_at("outliers");
    auto verdict = answer.text_at("verdict");
    if (verdict == "expressible") verdict = outliers.empty() ? "verified" : "approximate";
    EXPECT_EQ(fit["verdict"], verdict);
    if (const auto right = answer_formulas(answer, "right"); !right.empty()) {
      EXPECT_THAT(right, testing::Contains(fit["terms"]));
    }
    EXPECT_THAT(fit["outliers"].get<std::vector<std::string>>(),
                testing::UnorderedElementsAreArray(outliers));
    EXPECT_THAT(fit["undetermined"].get<std::vector<std::string>>(),
                testing::IsSupersetOf(answer.texts_at("undetermined_events")));
  }
}

INSTANTIATE_TEST_SUITE_P(Each, SharedRecording,
                         testing::Values("cat-dcache", "m1-firestorm", "matmul-outliers", "matmul-scalar",
                                         "x86-core2", "x86-fam15h", "x86-haswell", "x86-nehalem",
                                         "x86-skylake"));

TEST(SharedRecordings, RatesBelowTheNoiseFloorDecideNothing) {
  SKIP_WITHOUT_SHARED();
  const auto result = run_tool({"cat-fit", shared_path("recordings/cat-dcache/table.csv")});
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.out, testing::HasSubstr("--abs-tol"));
}

// Without its one odd size, 4 times both packed events is within 1% everywhere, and shorter than the truth.
TEST(SharedRecordings, AnExactFormulaBeatsAShorterOneThatOnlyPasses) {
  SKIP_WITHOUT_SHARED();
  const auto fit =
      json_of(run_tool({"cat-fit", "--json", shared_path("recordings/matmul-outliers/table.csv"), "--ignore",
                        "MAT_MAT/100", "--ignore", "MAT_MAT/900", "--ignore", "MAT_VET/100"}))["fits"][0];
  EXPECT_EQ(fit["verdict"], "undetermined");  // two kernels cannot prove three terms
  EXPECT_EQ(fit["terms"], Json({{"FP_ARITH_INST_RETIRED_SCALAR_DOUBLE", 1},
                                {"FP_ARITH_INST_RETIRED_128B_PACKED_DOUBLE", 2},
                                {"FP_ARITH_INST_RETIRED_256B_PACKED_DOUBLE", 4}}));
}

}  // namespace
}  // namespace catkit::test
