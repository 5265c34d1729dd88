#include "catkit/tests/validate/fit/planted.hpp"

#include <fmt/core.h>

#include <cstdlib>

#include "catkit/tests/support/commands.hpp"
#include "catkit/validate/fit/fit.hpp"

namespace catkit::test {
namespace {

/// CATKIT_TRIALS=1000 runs the full count.
int planted_trials() {
  const char* wanted = std::getenv("CATKIT_TRIALS");
  return wanted != nullptr ? std::stoi(wanted) : 36;
}

Fit fit_planted(const MeasurementTable& table) { return fit_observations(observe(table)).at(0); }

std::string trial_text(int seed, const Fit& fit) {
  return fmt::format("seed {}: {} {}; {}\n", seed, name_of(fit.verdict), Formula::sum(fit.terms).text(),
                     fit.reason);
}

TEST(Planted, RecoversFormulasOfUpTo12TermsAndVerifiesNoWrongOne) {
  const int trials = planted_trials();
  int recovered = 0;
  std::string lost;
  for (int seed = 0; seed < trials; ++seed) {
    const Planted planted(seed, {.terms = 1 + seed % 12});
    const auto fit = fit_planted(planted.table());
    if (fit.verdict != Verdict::verified) {
      lost += trial_text(seed, fit);
    } else if (planted.is_right(fit.terms)) {
      ++recovered;
    } else {
      ADD_FAILURE() << trial_text(seed, fit);
    }
  }
  fmt::print("{}recovered {} of {}\n", lost, recovered, trials);
  // A term can have only one distinct kernel, and the formula is then undetermined.
  EXPECT_LE(trials - recovered, 1 + trials / 50);
}

TEST(Planted, VerifiesNoWrongFormulaOnceANeededEventIsRemoved) {
  for (int seed = 0; seed < planted_trials(); ++seed) {
    const Planted planted(1'000'000 + seed, {.terms = 1 + seed % 12, .remove_needed_event = true});
    const auto fit = fit_planted(planted.table());
    EXPECT_TRUE(fit.verdict != Verdict::verified || planted.is_right(fit.terms)) << trial_text(seed, fit);
  }
}

/// A few kernels, and events that grow with the work as cycles or misses do, each kernel at its own rate.
MeasurementTable few_kernels(unsigned seed, int kernels, int events) {
  std::mt19937 random(seed);
  const auto factor = [&](double octaves) {
    return std::exp2(octaves * static_cast<double>(random()) / 0x1p32);
  };
  MeasurementTable table;
  table.quantities = {{"work"}};
  auto& expected = table.quantities[0].values;
  for (int row = 0; row < kernels; ++row) {
    table.kernels.push_back(fmt::format("k{}", row));
    expected.push_back(std::round(1e6 * factor(4)));
  }
  for (int column = 0; column < events; ++column) {
    auto& event = table.events.emplace_back(MeasurementTable::Column{fmt::format("e{}", column)});
    const double rate = factor(6) / 8;
    for (const double work : expected) event.values.push_back(std::round(work * rate * factor(2)));
  }
  return table;
}

TEST(Planted, AFewKernelsVerifyNoFormulaThatFitsThemByChance) {
  for (int seed = 0; seed < planted_trials(); ++seed) {
    const auto fit = fit_planted(few_kernels(seed, 2 + seed % 9, seed % 2 == 0 ? 40 : 250));
    EXPECT_NE(fit.verdict, Verdict::verified) << trial_text(seed, fit);
  }
}

TEST(Planted, AFewKernelsVerifyAnEventThatCountsThemClosely) {
  int withheld = 0;
  for (int seed = 0; seed < planted_trials(); ++seed) {
    auto table = few_kernels(seed, 6 + seed % 5, 250);
    auto& right = table.events.emplace_back(table.quantities[0]);
    right.name = "right";
    for (double& value : right.values) value = std::round(value / 4) + seed % 30;
    const auto fit = fit_planted(table);
    withheld += fit.verdict == Verdict::verified ? 0 : 1;
    EXPECT_EQ(fit.terms, (std::vector<Term>{{"right", 4}})) << trial_text(seed, fit);
  }
  // Two of six kernels can look like sizes of one, which leaves too few.
  EXPECT_LE(withheld, planted_trials() / 500);
}

TEST(Planted, AnExactDifferenceBeatsAMeanOfNoisyCopies) {
  for (unsigned seed = 0; seed < 5; ++seed) {
    auto table = few_kernels(seed, 60, 283);
    const auto work = table.quantities[0].values;
    auto& events = table.events;
    events[0].name = "ALL";
    events[1].name = "HALF";
    events[2].name = "SINGLE";
    for (std::size_t row = 0; row < work.size(); ++row)
      events[0].values[row] = work[row] + events[1].values[row] + events[2].values[row];
    std::mt19937 random(seed);
    std::normal_distribution noise(1.0, 0.01);
    for (int copy = 0; copy < 20; ++copy) {
      for (double& value :
           events.emplace_back(MeasurementTable::Column{fmt::format("copy{}", copy), work}).values)
        value = std::round(value * noise(random));
    }
    const auto fit = fit_planted(table);
    EXPECT_EQ(fit.verdict, Verdict::verified);
    EXPECT_EQ(fit.terms, (std::vector<Term>{{"ALL", 1}, {"HALF", -1}, {"SINGLE", -1}}))
        << trial_text(seed, fit);
  }
}

TEST(Planted, FindsADifferenceOfCountsThatDwarfItOnManyKernels) {
  for (unsigned seed = 0; seed < 3; ++seed) {
    auto table = few_kernels(seed, 200, 300);
    std::mt19937 random(seed);
    for (auto& event : table.events) {
      for (double& value : event.values) value = static_cast<double>(random() % 1'000'000'000);
    }
    for (std::size_t row = 0; row < table.kernels.size(); ++row) {
      table.events[7].values[row] =
          table.quantities[0].values[row] + table.events[8].values[row] + table.events[9].values[row];
    }
    EXPECT_EQ(fit_planted(table).terms, (std::vector<Term>{{"e7", 1}, {"e8", -1}, {"e9", -1}}));
    table.events.erase(table.events.begin() + 8);
    EXPECT_EQ(fit_planted(table).verdict, Verdict::not_expressible);
  }
}

TEST(Planted, FindsASumThatATenthOfTheRowsMissByFar) {
  auto table = few_kernels(1, 200, 100);
  std::mt19937 random(1);
  for (auto& event : table.events) {
    for (double& value : event.values) value = static_cast<double>(random() % 1'000'000);
  }
  for (std::size_t row = 0; row < table.kernels.size(); ++row) {
    const double sum =
        table.events[1].values[row] + table.events[2].values[row] + table.events[3].values[row];
    table.quantities[0].values[row] = row % 10 == 0 ? 5 * sum : sum;
  }
  const auto fit = fit_planted(table);
  EXPECT_EQ(fit.terms, (std::vector<Term>{{"e1", 1}, {"e2", 1}, {"e3", 1}}));
  EXPECT_EQ(fit.outliers.size(), 20U);
}

TEST(Planted, NamesExactlyTheWildRowsAndKeepsTheWeights) {
  const int trials = planted_trials() / 3;
  int named = 0;
  for (int seed = 0; seed < trials; ++seed) {
    const Planted planted(2'000'000 + seed, {.terms = 1 + seed % 6});
    auto table = planted.table();
    // An interrupt or a faulty kernel: every event reads high on one row, and another expects work that it
    // lacks.
    const auto& expected = table.quantities[0].values;
    const auto loud = std::ranges::max_element(expected) - expected.begin();
    const auto wrong = (loud + 50) % std::ssize(expected);
    for (auto& event : table.events) event.values[loud] *= 3;
    table.quantities[0].values[wrong] += 777'777;
    const auto fit = fit_planted(table);
    EXPECT_NE(fit.verdict, Verdict::verified) << trial_text(seed, fit);
    const bool right =
        planted.is_right(fit.terms) &&
        std::ranges::is_permutation(fit.outliers, std::vector{table.kernels[loud], table.kernels[wrong]});
    if (right) ++named;
    if (!right) fmt::print("{}", trial_text(seed, fit));
  }
  EXPECT_GE(100 * named, 99 * trials);
}

TEST(Planted, TheOrderOfColumnsChangesNothing) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    auto table = Planted(seed, {.terms = 5}).table();
    const auto first = fit_planted(table);
    std::shuffle(table.events.begin(), table.events.end(), std::mt19937(seed));
    const auto second = fit_planted(table);
    EXPECT_EQ(first.terms, second.terms);
    EXPECT_EQ(first.alternatives, second.alternatives);
  }
}

TEST(Planted, FindsATermThatOnlyAFewOfThousandsOfRowsShow) {
  const Planted planted(7, {.terms = 3, .decoys = 10, .kernels = 200});
  auto table = planted.table();
  table.events.push_back({"rare", std::vector<double>(table.kernels.size())});
  for (const int row : {17, 1234, 4000}) {
    table.events.back().values[row] = 1'000'000 + row;
    table.quantities[0].values[row] += 2 * table.events.back().values[row];
  }
  auto fit = fit_planted(table);
  EXPECT_EQ(fit.verdict, Verdict::verified);
  ASSERT_EQ(std::erase(fit.terms, Term{"rare", 2}), 1U);
  EXPECT_TRUE(planted.is_right(fit.terms));
}

}  // namespace
}  // namespace catkit::test
