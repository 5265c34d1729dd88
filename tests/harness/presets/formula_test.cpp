#include "catkit/harness/presets/formula.hpp"

#include <rapidcheck.h>

#include "catkit/base/error.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {

TEST(Formula, GroupsEqualOperatorsFromTheLeft) {
  EXPECT_EQ(Formula::parse("a - 100 - 10").evaluate(std::vector{200.0}), 90);
  EXPECT_EQ(Formula::parse("64 / 4 / 2 + 2*-3").evaluate({}), 2);
}

TEST(Formula, KeepsEventNamesWhole) {
  EXPECT_THAT(Formula::parse("page-faults - 2*FP:A:c=1 + {cpu/event=3/}").names(),
              testing::ElementsAre("page-faults", "FP:A:c=1", "cpu/event=3/"));
  EXPECT_EQ(Formula::parse("a-b", Formula::Hyphens::subtract).names().size(), 2);
}

TEST(Formula, HasTermsOnlyIfItIsAWeightedSum) {
  EXPECT_EQ(Formula::parse("(a + 3*b)/2 - a").terms(), (std::vector<Term>{{"a", -0.5}, {"b", 1.5}}));
  for (const auto* text : {"a/b", "a*b", "a + 1", "a/0"}) EXPECT_FALSE(Formula::parse(text).terms()) << text;
}

TEST(Formula, PrintsFractionsExactly) {
  EXPECT_EQ(Formula::sum(std::vector<Term>{{"a", -1}, {"b", 2.0 / 3}, {"c", 4}}).text(), "2*b/3 + 4*c - a");
}

TEST(Formula, RefusesBrokenAndDeepText) {
  for (const std::string text : {"", "a +", "(a", "a b", "{a", "2^3"})
    EXPECT_THROW(Formula::parse(text), InputError);
  EXPECT_THROW(Formula::parse(std::string(5000, '(')), InputError);
}

TEST(Formula, AnySumSurvivesItsTextForm) {
  EXPECT_TRUE(rc::check([] {
    std::vector<Term> terms;
    for (int i = *rc::gen::inRange(1, 13); i > 0; --i) {
      terms.push_back({"pmu/e=" + std::to_string(i) + "/", *rc::gen::inRange(-64, 65) / 8.0});
    }
    const auto formula = Formula::sum(terms);
    RC_ASSERT(Formula::parse(formula.text()) == formula);
    const auto found = formula.terms().value();
    RC_ASSERT(std::is_permutation(terms.begin(), terms.end(), found.begin(), found.end()));
  }));
}

}  // namespace catkit::test
