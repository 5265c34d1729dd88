#include "catkit/harness/run/slope.hpp"

#include <random>

#include "catkit/harness/sandbox/pinning.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {
namespace {

constexpr Lengths lengths{5000, 7000, 9000};

/// Measures an event that counts 24 an iteration and 900 a run, through `disturb(run, count)`.
Reading disturbed(const std::function<double(int, double)>& disturb, int* runs = nullptr) {
  int run = 0;
  const auto reading = SlopeMeter(1).measure(
      [&](std::uint64_t iterations, std::span<double> counts) {
        counts[0] = disturb(run++, 900 + 24.0 * static_cast<double>(iterations));
        return RunOutcome::clean;
      },
      lengths)[0];
  if (runs != nullptr) *runs = run;
  return reading;
}

}  // namespace

TEST(Slope, DropsTheHarnessCostInNineRuns) {
  int runs = 0;
  const auto reading = disturbed([](int, double count) { return count; }, &runs);
  EXPECT_DOUBLE_EQ(reading.value.value(), 24);
  EXPECT_EQ(reading.status, Status::counted);
  EXPECT_EQ(runs, 9);
}

TEST(Slope, IgnoresAColdFirstRunAndAnyTwoSpikes) {
  for (int first = 0; first < 9; ++first) {
    for (int second = 0; second < 9; ++second) {
      const auto reading = disturbed([&](int run, double count) {
        return run == 0 || run == first || run == second ? count + 4e5 + 9e4 * run * run : count;
      });
      EXPECT_DOUBLE_EQ(reading.value.value(), 24) << first << " " << second;
    }
  }
}

TEST(Slope, UnderDriftIsRightOrUnstable) {
  EXPECT_EQ(disturbed([](int run, double count) { return count * (1 + 0.0002 * run); }).status,
            Status::counted);
  for (const double rate : {0.0002, 0.002, 0.01, 0.05}) {
    const auto reading = disturbed([&](int run, double count) { return count * (1 + rate * run); });
    if (reading.status == Status::counted) {
      EXPECT_NEAR(reading.value.value(), 24, 0.24) << rate;
    }
  }
}

TEST(Slope, PointsOffALineAreUnstable) {
  EXPECT_EQ(disturbed([](int, double count) { return count * count; }).status, Status::unstable);
}

TEST(Slope, NoisyReadingsThatCountAsStableAreWithinTheirTolerance) {
  std::mt19937 random(1);
  int stable = 0;
  for (int trial = 0; trial < 500; ++trial) {
    std::normal_distribution<double> noise(1, 0.0005 * (1 + trial % 20));
    const auto reading = disturbed([&](int, double count) { return count * noise(random); });
    if (reading.status != Status::counted) continue;
    ++stable;
    EXPECT_NEAR(reading.value.value(), 24, 0.24 + 3 * reading.spread);
  }
  EXPECT_GT(stable, 100);
}

TEST(Slope, CoinTossesAreStable) {
  std::mt19937 random(1);
  const auto tosses = [&](std::uint64_t iterations, std::span<double> counts) {
    counts[0] = std::binomial_distribution(static_cast<int>(iterations), 0.5)(random);
    return RunOutcome::clean;
  };
  for (int trial = 0; trial < 200; ++trial) {
    const auto reading = SlopeMeter(1).measure(tosses, {10'000, 14'000, 18'000})[0];
    EXPECT_EQ(reading.status, Status::counted);
    EXPECT_NEAR(reading.value.value(), 0.5, 0.05);
  }
}

TEST(Slope, RetriesARunThatWasDescheduledOrNotCounted) {
  int run = 0;
  const auto reading = SlopeMeter(1).measure(
      [&](std::uint64_t iterations, std::span<double> counts) {
        const auto outcome = static_cast<RunOutcome>(++run % 3);
        counts[0] = outcome == RunOutcome::clean ? 3.0 * static_cast<double>(iterations) : 0;
        return outcome;
      },
      lengths)[0];
  EXPECT_DOUBLE_EQ(reading.value.value(), 3);
}

TEST(Slope, AGroupThatNeverRunsGivesNoValue) {
  const auto reading = SlopeMeter(1).measure([](auto, auto) { return RunOutcome::not_counted; }, lengths)[0];
  EXPECT_FALSE(reading.value);
  EXPECT_EQ(reading.status, Status::not_scheduled);
}

TEST(Slope, TheShortestRunIsNeverShorterThanAsked) {
  for (const double ns : {0.3, 7.0, 49'999.0, 1e9}) {
    const auto found = run_lengths(ns, 50'000);
    EXPECT_GE(static_cast<double>(found[0]) * ns, 50'000);
    EXPECT_GT(found[1], found[0]);
    EXPECT_EQ(found[2] - found[1], found[1] - found[0]);
  }
}

TEST(Pinning, CountsASiblingsBusyTicks) {
  const auto ticks = parse_cpu_ticks(
      "cpu  9 9 9 9 9 9 9 9 0 0\ncpu1 10 1 4 80 5 0 0 0 7 0\ncpu11 5 0 0 0 0 0 0 0 0 0\n", {1});
  EXPECT_EQ(ticks.busy, 15);
  EXPECT_EQ(ticks.total, 100);
}

TEST(Pinning, AvoidsCpuZeroWhereThereIsAChoice) {
  EXPECT_EQ(choose_cpu({0, 1}), 1);
  EXPECT_EQ(choose_cpu({0}), 0);
}

}  // namespace catkit::test
