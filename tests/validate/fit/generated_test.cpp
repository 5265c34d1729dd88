// The rates of false verdicts and of abstention. CATKIT_TABLES=20000 runs the full count.
#include "catkit/tests/validate/fit/generated.hpp"

#include <gtest/gtest.h>

#include <cstdlib>

#include "catkit/validate/fit/assessment.hpp"
#include "catkit/validate/fit/fit.hpp"

namespace catkit::test {
namespace {

int setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::stoi(value) : otherwise;
}

struct Rate {
  int cases = 0;
  int failures = 0;

  void add(bool failed, const std::string& text) {
    ++cases;
    failures += failed ? 1 : 0;
    if (failed) fmt::print("{}\n", text);
  }
};

TEST(Generated, VerdictsAreRarelyFalseAndRarelyWithheld) {
  const int tables = setting("CATKIT_TABLES", 120);
  const int first = setting("CATKIT_FIRST_SEED", 0);
  const int most_events = setting("CATKIT_MOST_EVENTS", tables > 1000 ? 2000 : 40);
  Rate verified;
  Rate right;
  std::array<Rate, 2> decidable;  // without and with overhead
  for (int seed = first; seed < first + tables; ++seed) {
    Generated generated(seed, most_events);
    const auto observations = observe(generated.table);
    const auto target = make_target(observations, observations.quantities[0]);
    const auto fit = fit_quantity(observations, observations.quantities[0]);
    const auto text =
        fmt::format("seed {} ({} x {}, rarest {}), {}: {} {}; {}", seed, observations.kernels.size(),
                    observations.events.size(), generated.rarest, Formula::sum(generated.truth).text(),
                    name_of(fit.verdict), Formula::sum(fit.terms).text(), fit.reason);
    if (fit.verdict == Verdict::verified) {
      verified.add(generated.is_false(fit.terms), "false: " + text);
      const auto check = assess_formula(target, Formula::sum(fit.terms));
      EXPECT_TRUE(check.flaws.empty() && check.gaps.empty()) << "cat-check would not pass " << text;
    }
    if (generated.lacks_event || generated.biased || generated.wild) continue;
    right.add(judge(target, columns_of(observations, generated.truth)).missed > 0, "called wrong: " + text);
    if (generated.exercising >= 12)
      decidable[generated.overhead ? 1 : 0].add(fit.verdict != Verdict::verified, "withheld: " + text);
  }
  fmt::print(
      "{} tables: {} of {} verified formulas are false; {} of {} right ones are called wrong; withheld {} of "
      "{} without overhead and {} of {} with it\n",
      tables, verified.failures, verified.cases, right.failures, right.cases, decidable[0].failures,
      decidable[0].cases, decidable[1].failures, decidable[1].cases);
  EXPECT_LE(verified.failures, tables / 10'000);
  EXPECT_LE(right.failures, right.cases / 1000);
  for (const auto& rate : decidable) {
    EXPECT_GT(rate.cases, 0);
    EXPECT_LE(rate.failures, rate.cases / 100);
  }
}

TEST(GeneratedCases, ABiasInADifferenceIsTakenNeitherForNoiseNorForOverhead) {
  for (const unsigned seed : {45949, 119365, 125603}) {
    Generated generated(seed, 2000);
    const auto fit = fit_observations(observe(generated.table)).at(0);
    EXPECT_TRUE(fit.verdict != Verdict::verified || !generated.is_false(fit.terms)) << seed;
  }
}

}  // namespace
}  // namespace catkit::test
