#include "catkit/harness/caches/levels.hpp"

#include <cmath>
#include <functional>
#include <random>

#include "catkit/base/text.hpp"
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

LatencyScan scanned_as(std::vector<double> claimed, std::vector<Latency> timed) {
  return {.claims = {std::move(claimed), 32 * kib},
          .caches = std::move(timed),
          .tlb = {{64, 2}, {2048, 30}},
          .memory_bytes = 256 * mib,
          .memory_limit = 4096 * mib};
}

/// A survey of a Zen 5 guest: 48 KiB of L1, 1 MiB of L2 and a shared L3. `outer` goes on from 4 MiB, in KiB.
std::vector<Latency> zen5_curve(const std::vector<Latency>& outer) {
  std::vector<Latency> curve;
  for (double size = 4; size <= 384; size += std::exp2(std::floor(std::log2(size)) - 3))
    curve.push_back({size, size <= 48 ? 1.08 : 3.7});
  curve.insert(curve.end(),
               {{416, 3.84},  {448, 3.95},  {480, 4.06},  {512, 4.18},  {576, 4.33},  {640, 4.47},
                {704, 4.53},  {768, 4.74},  {832, 4.96},  {896, 5.17},  {960, 5.23},  {1024, 6.94},
                {1152, 7.8},  {1280, 9.08}, {1408, 10.5}, {1536, 11},   {1664, 11.4}, {1792, 11.8},
                {1920, 11.3}, {2048, 10.8}, {2560, 13.2}, {3072, 12.3}, {3584, 13.5}, {4096, 13.7}});
  curve.insert(curve.end(), outer.begin(), outer.end());
  for (auto& point : curve) point.footprint *= kib;
  return curve;
}

/// The levels of a TLB with 96 first entries, where `walk` is what so many pages add to a hit in the second.
std::vector<TlbLevel> tlb_with(const std::function<double(double)>& walk, double most_pages = 16384) {
  std::vector<Latency> curve;
  for (double pages = 8; pages <= most_pages;
       pages += std::exp2(std::floor(std::log2(pages)) - (pages < 4096 ? 2 : 1)))
    curve.push_back({pages, 1 + (pages > 96 ? 1.8 : 0) + walk(pages)});
  return find_tlb_levels(curve, 1);
}

}  // namespace

TEST(Plateaus, KeepTwoLevelsApartAcrossAGentleSlope) {
  const auto found = find_plateaus(zen5_curve({{5120, 13.4},
                                               {6144, 14.2},
                                               {7168, 14.6},
                                               {8192, 14.4},
                                               {10240, 14.6},
                                               {12288, 16.4},
                                               {14336, 15.8},
                                               {16384, 26.8},
                                               {24576, 54.9},
                                               {32768, 91.2}}),
                                   4);
  ASSERT_EQ(found.size(), 4);
  EXPECT_NEAR(found[1].footprint / mib, 1, 0.1);
}

TEST(Plateaus, DoNotPutAnEdgeOnOneFastPoint) {
  const auto found = find_plateaus(zen5_curve({{5120, 15.4},
                                               {6144, 15.5},
                                               {7168, 15.1},
                                               {8192, 93.5},
                                               {10240, 137},
                                               {12288, 136},
                                               {14336, 38.4},
                                               {16384, 131},
                                               {24576, 146},
                                               {32768, 150},
                                               {49152, 156},
                                               {65536, 156}}),
                                   4);
  ASSERT_EQ(found.size(), 4);
  EXPECT_NEAR(found[2].footprint / mib, 7.5, 0.5);
}

TEST(Levels, SayWhenASharedCacheCameAndWent) {
  auto scan = scanned_as({48 * kib, 1 * mib, 32 * mib}, {});
  scan.curve = zen5_curve({{5120, 15.2},
                           {6144, 15.1},
                           {7168, 141},
                           {8192, 53.5},
                           {10240, 19.1},
                           {12288, 96.9},
                           {14336, 37.4},
                           {16384, 118},
                           {24576, 146},
                           {32768, 151},
                           {49152, 156},
                           {65536, 158}});
  scan.caches = find_plateaus(scan.curve, 4);
  Recording recording;
  record_scan(scan, recording);
  EXPECT_THAT(recording.machine.facts["note_l3_unsteady"], testing::HasSubstr("from 7.0 MiB on missed L3"));
  EXPECT_FALSE(recording.machine.facts.contains("note_l2_unsteady"));
}

TEST(TlbLevels, AreGivenWhereTheCostRisesInOneStep) {
  const auto oldest_out = [](double pages) { return pages > 2048 ? 12.0 : 0; };
  const auto any_out = [](double pages) { return 12 * std::max(0.0, 1 - 2048 / pages); };
  for (const auto& levels : {tlb_with(oldest_out), tlb_with(any_out)}) {
    ASSERT_EQ(levels.size(), 2);
    EXPECT_EQ(levels[0].entries, 96);
    EXPECT_NEAR(levels[0].miss_ns.value(), 1.8, 1e-9);
    EXPECT_NEAR(levels[1].entries, 2048, 512);
    EXPECT_TRUE(levels[1].miss_ns);
  }
  EXPECT_NEAR(tlb_with(oldest_out)[1].miss_ns.value(), 13.8, 1e-9);
}

TEST(TlbLevels, AreNotGivenWhereTheCostKeepsRising) {
  // As under nested paging, and the same in a survey that was cut short.
  for (const double most_pages : {16384, 8192}) {
    auto scan = scanned_as({32 * kib}, {{32 * kib, 1}, {0, 90}});
    scan.tlb = tlb_with([](double pages) { return std::max(0.0, pages - 1536) / 300; }, most_pages);
    Recording recording;
    record_scan(scan, recording);
    EXPECT_EQ(std::ranges::count(recording.characteristics, "level 1", &Characteristic::row), 3);
    EXPECT_EQ(std::ranges::count(recording.characteristics, "level 2", &Characteristic::row), 0);
    EXPECT_THAT(recording.machine.facts["note_tlb2"], testing::HasSubstr("1536 pages showed no misses"));
    EXPECT_EQ(hierarchy_of(scan, 1).tlb.least, 1536);
  }
}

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

TEST(Plateaus, TakeMemorysLatencyFromWellBeyondTheLastLevel) {
  SKIP_WITHOUT_SHARED();
  std::vector<Latency> curve;
  const auto text = read_file(shared_path("cases/timing/memory-latency/curve.csv"));
  for (const auto line : words(text)) {
    const auto cells = split(line, ',');
    if (const auto size = parse_number(cells[0]))
      curve.push_back({*size * kib, parse_number(cells[1]).value()});
  }
  EXPECT_NEAR(find_plateaus(curve, 4).back().nanoseconds, 128, 4);
}

TEST(Levels, SayWhenMemorysLatencyWasDisturbed) {
  auto scan = scanned_as({32 * kib}, {{32 * kib, 1}, {0, 90}});
  for (const double spread : {0.03, 0.3}) {
    scan.memory_spread = spread;
    Recording recording;
    record_scan(scan, recording);
    EXPECT_EQ(recording.disturbed == true, spread > 0.1);
    EXPECT_EQ(recording.machine.facts.contains("note_disturbed"), spread > 0.1);
  }
}

TEST(Levels, FollowTimingWhereTheSystemMisreportsAndSaySo) {
  const auto scan =
      scanned_as({32 * kib, 4 * mib, 16 * mib}, {{33 * kib, 1}, {1 * mib, 4}, {16 * mib, 20}, {0, 90}});
  const auto hierarchy = hierarchy_of(scan, 2);
  EXPECT_EQ(hierarchy.l1d.least, 32 * kib);
  EXPECT_EQ(hierarchy.l2.most, 1 * mib);
  Recording recording;
  record_scan(scan, recording);
  EXPECT_THAT(recording.machine.facts["note_l2"],
              testing::HasSubstr("1024 KiB of L2 where the system claims 4.0 MiB"));
  EXPECT_FALSE(recording.machine.facts.contains("note_l1"));
  EXPECT_EQ(recording.caches.size(), 3);
}

TEST(Levels, AreNotRenumberedWhenTimingMissesOne) {
  const auto scan = scanned_as({32 * kib, 512 * kib, 16 * mib}, {{32 * kib, 1}, {12 * mib, 10}, {0, 90}});
  EXPECT_FALSE(hierarchy_of(scan, 1).l2.found);
  Recording recording;
  record_scan(scan, recording);
  EXPECT_EQ(recording.caches.size(), 1);
  EXPECT_THAT(recording.caveats,
              testing::Contains(testing::HasSubstr("L2 of 512 KiB, but timing finds none")));
}

TEST(Levels, ShareTheMemoryLimitAmongAllCores) {
  auto scan = scanned_as({32 * kib, 1 * mib}, {{32 * kib, 1}, {1 * mib, 4}, {0, 90}});
  scan.memory_limit = 1024 * mib;
  EXPECT_EQ(hierarchy_of(scan, 128).share_bytes, 8 * mib);
}

TEST(Levels, LetNoCachePassForMemoryWhereTooLittleWasGiven) {
  auto scan =
      scanned_as({32 * kib, 1 * mib, 32 * mib}, {{32 * kib, 1}, {1 * mib, 4}, {6 * mib, 12}, {0, 30}});
  scan.memory_bytes = scan.memory_limit = 16 * mib;
  scan.needed_bytes = 128 * mib;
  EXPECT_EQ(hierarchy_of(scan, 64).memory_bytes, 128 * mib);
  EXPECT_GT(hierarchy_of(scan, 64).share_bytes, 1 * mib);
  Recording recording;
  record_scan(scan, recording);
  EXPECT_EQ(recording.caches.size(), 2);
  EXPECT_EQ(std::ranges::count(recording.characteristics, "memory", &Characteristic::row), 0);
  EXPECT_THAT(recording.caveats, testing::Contains(testing::HasSubstr("ask for 640.0 MiB")));
}

TEST(Levels, GiveAllCoresAShareBeyondALastLevelThatTimingDidNotFind) {
  auto scan = scanned_as({48 * kib, 1 * mib, 32 * mib}, {{48 * kib, 1}, {1 * mib, 4}, {0, 14}});
  scan.memory_bytes = scan.memory_limit = 16 * mib;
  scan.needed_bytes = least_memory(scan);
  scan.claims.cores_elsewhere = 0;
  EXPECT_EQ(hierarchy_of(scan, 2).share_bytes, 64 * mib);
  // Of 16 cores under two such caches, a job's 8 may leave this core one to itself.
  scan.claims.cores_elsewhere = 8;
  EXPECT_EQ(hierarchy_of(scan, 16).share_bytes, 16 * mib);
  EXPECT_EQ(hierarchy_of(scan, 8).share_bytes, 128 * mib);
  scan.claims.data_bytes.clear();
  EXPECT_EQ(least_memory(scan), 256 * mib);
}

TEST(Levels, ComeBackFromARecordingUnchanged) {
  const auto before = hierarchy_of(scanned_as({32 * kib}, {{20001.5, 1}, {0, 90}}), 3);
  const auto after = parse_hierarchy(hierarchy_text(before));
  EXPECT_EQ(after.l1d.least, 20001.5);
  EXPECT_FALSE(after.l2.found);
  EXPECT_EQ(after.cores, 3);
  EXPECT_THROW(parse_hierarchy("1 2"), InputError);
}

}  // namespace catkit::test
