#include "catkit/harness/run/levels.hpp"

#include <cmath>
#include <random>

#include "catkit/tests/support/commands.hpp"

namespace catkit::test {
namespace {

constexpr double kib = 1024;
constexpr double mib = 1024 * kib;

enum class Eviction { oldest, keeps_part };

/// A machine's latencies from its published figures, with a first-level TLB of 256 KiB.
std::vector<Latency> modelled_curve(const std::vector<Latency>& levels, Eviction outer, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Latency> curve;
  for (double bytes = 4 * kib; bytes <= 256 * mib; bytes += std::exp2(std::floor(std::log2(bytes)) - 3)) {
    double time = levels[0].nanoseconds + 2 * std::max(0.0, 1 - 256 * kib / bytes);
    for (std::size_t i = 0; i + 1 < levels.size(); ++i) {
      const double kept = i > 0 && outer == Eviction::keeps_part ? levels[i].footprint / bytes : 0;
      if (bytes > levels[i].footprint)
        time += (1 - kept) * (levels[i + 1].nanoseconds - levels[i].nanoseconds);
    }
    // One point in ten was disturbed in every round.
    curve.push_back(
        {bytes, time * (random() % 10 == 0 && bytes < 256 * mib ? 3 : 1 + 0.001 * (random() % 30))});
  }
  return curve;
}

Surveyed surveyed_as(std::vector<double> claimed, std::vector<Latency> timed) {
  return {.claims = {std::move(claimed), 32 * kib},
          .caches = std::move(timed),
          .tlb = {{64, 0}, {2048, 2}, {0, 30}},
          .memory_bytes = 256 * mib,
          .memory_limit = 4096 * mib};
}

}  // namespace

TEST(Plateaus, GiveEachLevelsSizeDespiteTlbStepsAndSpikes) {
  const std::vector<std::vector<Latency>> machines{
      {{32 * kib, 1.2}, {256 * kib, 3.5}, {8 * mib, 11}, {0, 70}},
      {{48 * kib, 1.6}, {1280 * kib, 4.7}, {24 * mib, 25}, {0, 100}},
      {{64 * kib, 1.6}, {1 * mib, 4.4}, {0, 110}}};
  for (const auto& levels : machines) {
    for (unsigned seed = 0; seed < 20; ++seed) {
      const auto found = find_plateaus(
          modelled_curve(levels, seed % 2 == 0 ? Eviction::oldest : Eviction::keeps_part, seed), 4);
      ASSERT_EQ(found.size(), levels.size()) << levels[0].footprint << " seed " << seed;
      for (std::size_t i = 0; i < 2; ++i)
        EXPECT_NEAR(found[i].footprint / levels[i].footprint, 1, 0.25) << seed;
      EXPECT_NEAR(found[0].nanoseconds, levels[0].nanoseconds, 0.05);
    }
  }
}

TEST(Plateaus, DoNotTakeDearerPageWalksForAnotherLevel) {
  const auto curve = modelled_curve(
      {{32 * kib, 1.2}, {512 * kib, 3.7}, {4 * mib, 14}, {96 * mib, 120}, {0, 240}}, Eviction::oldest, 1);
  const auto found = find_plateaus(curve, 4);
  ASSERT_EQ(found.size(), 4);
  EXPECT_NEAR(found[2].footprint / mib, 4, 1);
}

TEST(Levels, FollowTimingWhereTheSystemMisreportsAndSaySo) {
  const auto surveyed =
      surveyed_as({32 * kib, 4 * mib, 16 * mib}, {{33 * kib, 1}, {1 * mib, 4}, {16 * mib, 20}, {0, 90}});
  const auto hierarchy = hierarchy_of(surveyed, 2);
  EXPECT_EQ(hierarchy.l1d.least, 32 * kib);
  EXPECT_EQ(hierarchy.l2.most, 1 * mib);
  Recording recording;
  record_survey(surveyed, recording);
  EXPECT_THAT(recording.machine.facts["note_l2"],
              testing::HasSubstr("1024 KiB of L2 where the system claims 4.0 MiB"));
  EXPECT_FALSE(recording.machine.facts.contains("note_l1"));
  EXPECT_EQ(recording.caches.size(), 3);
}

TEST(Levels, AreNotRenumberedWhenTimingMissesOne) {
  const auto surveyed =
      surveyed_as({32 * kib, 512 * kib, 16 * mib}, {{32 * kib, 1}, {12 * mib, 10}, {0, 90}});
  EXPECT_FALSE(hierarchy_of(surveyed, 1).l2.found);
  Recording recording;
  record_survey(surveyed, recording);
  EXPECT_EQ(recording.caches.size(), 1);
  EXPECT_THAT(recording.caveats,
              testing::Contains(testing::HasSubstr("L2 of 512 KiB, but timing finds none")));
}

TEST(Levels, ShareTheMemoryLimitAmongAllCores) {
  auto surveyed = surveyed_as({32 * kib, 1 * mib}, {{32 * kib, 1}, {1 * mib, 4}, {0, 90}});
  surveyed.memory_limit = 1024 * mib;
  EXPECT_EQ(hierarchy_of(surveyed, 128).share_bytes, 8 * mib);
}

TEST(Levels, LetNoCachePassForMemoryWhereTooLittleWasGiven) {
  auto surveyed =
      surveyed_as({32 * kib, 1 * mib, 32 * mib}, {{32 * kib, 1}, {1 * mib, 4}, {6 * mib, 12}, {0, 30}});
  surveyed.memory_bytes = surveyed.memory_limit = 16 * mib;
  surveyed.needed_bytes = 128 * mib;
  EXPECT_EQ(hierarchy_of(surveyed, 64).memory_bytes, 128 * mib);
  EXPECT_GT(hierarchy_of(surveyed, 64).share_bytes, 1 * mib);
  Recording recording;
  record_survey(surveyed, recording);
  EXPECT_EQ(recording.caches.size(), 2);
  EXPECT_EQ(std::ranges::count(recording.characteristics, "memory", &Characteristic::row), 0);
  EXPECT_THAT(recording.caveats, testing::Contains(testing::HasSubstr("ask for 640.0 MiB")));
}

TEST(Levels, ComeBackFromARecordingUnchanged) {
  const auto before = hierarchy_of(surveyed_as({32 * kib}, {{20001.5, 1}, {0, 90}}), 3);
  const auto after = parse_hierarchy(hierarchy_text(before));
  EXPECT_EQ(after.l1d.least, 20001.5);
  EXPECT_FALSE(after.l2.found);
  EXPECT_EQ(after.cores, 3);
  EXPECT_THROW(parse_hierarchy("1 2"), InputError);
}

}  // namespace catkit::test
