#include "catkit/harness/caches/miss_times.hpp"

#include "catkit/tests/support/own_suite.hpp"

namespace catkit::test {
namespace {

const std::string in_a_chain = "memory = { fill = 'chain' }\n";

/// On a core whose loads take 1, 4, 15 and 100 ns, whose walks add 20, and whose mispredictions take 5.
std::optional<TimeVerdict> verdict_on(const std::string& expect, const std::string& keys, double nanoseconds,
                                      std::size_t hops = 1,
                                      const MissTimes& times = {{1, 4, 15, 100}, 20, 5}) {
  const ScratchFolder folder;
  const auto kernels = read_kernels(folder.write("mine.toml", x86_kernel("mine", "nop", expect, keys)),
                                    shipped_quantities(), {});
  return check_time(kernels[0], shipped_quantities(), nanoseconds, hops, times);
}

MATCHER_P(Is, outcome, "") { return arg && arg->outcome == outcome; }

}  // namespace

TEST(TimeCheck, TellsEachKindOfMissFromTheOneBefore) {
  struct Case {
    const char* expect;
    double without;
    double with;
  };
  for (const auto& [expect, without, with] : {Case{"l1d_load_misses = 1", 1, 4},
                                              {"l1d_load_misses = 1, l2d_load_misses = 1", 4, 15},
                                              {"PAPI_L3_DCM = 1", 15, 100},
                                              {"l3d_hits = 1", 4, 15},
                                              {"dtlb_misses = 1", 4, 21},
                                              {"mispredicted_branches = 0.5", 1, 3.5}}) {
    EXPECT_THAT(verdict_on(expect, in_a_chain, without), Is(TimeCheck::too_fast)) << expect;
    EXPECT_THAT(verdict_on(expect, in_a_chain, with), Is(TimeCheck::agrees)) << expect;
  }
  EXPECT_EQ(verdict_on("l2d_load_misses = 1", in_a_chain, 1).value().reason,
            "it declares l2d_load_misses = 1, so a pass should take 15 ns or more, but it takes 1");
}

TEST(TimeCheck, AsksNoMoreThanTheDependentLoadsNeed) {
  // Two chases side by side, of which the harness sees one.
  EXPECT_THAT(verdict_on("l3d_load_misses = 2", in_a_chain, 100), Is(TimeCheck::agrees));
  EXPECT_THAT(verdict_on("l3d_load_misses = 2", in_a_chain, 100, 2), Is(TimeCheck::too_fast));
  // A chase that starts again in each run keeps no place.
  EXPECT_THAT(verdict_on("l3d_load_misses = 1", in_a_chain, 15, 0), Is(TimeCheck::too_fast));
  EXPECT_THAT(verdict_on("l3d_load_misses = 1", in_a_chain + "leeway = { l3d_load_misses = 0.5 }\n", 50),
              Is(TimeCheck::agrees));
}

TEST(TimeCheck, CountsTheTimeOfTheHitsToo) {
  const auto keys = in_a_chain + "leeway = { l1d_load_misses = 0.25 }\n";
  EXPECT_THAT(verdict_on("l1d_load_misses = 1", keys, 0.5 * 4 + 0.5), Is(TimeCheck::too_fast));
  EXPECT_THAT(verdict_on("l1d_load_misses = 1", keys, 0.75 * 4 + 0.25), Is(TimeCheck::agrees));
}

TEST(TimeCheck, SaysWhatItCannotCheck) {
  EXPECT_THAT(verdict_on("loads = 0, l1d_misses = 1, dtlb_misses = 1", in_a_chain, 1, 0),
              Is(TimeCheck::cannot_tell));
  EXPECT_THAT(verdict_on("l3d_load_misses = 1", "", 1), Is(TimeCheck::cannot_tell));
  EXPECT_THAT(verdict_on("l3d_load_misses = 0, l3d_store_misses = 1", in_a_chain, 1),
              Is(TimeCheck::cannot_tell));
  EXPECT_THAT(verdict_on("l1i_misses = 1", "", 1), Is(TimeCheck::cannot_tell));
  EXPECT_THAT(verdict_on("l3d_load_misses = 1", in_a_chain, 1, 1, {}), Is(TimeCheck::cannot_tell));
  EXPECT_FALSE(verdict_on("loads = 1, l1d_load_misses = 0", in_a_chain, 1));
}

TEST(TimeCheck, TakesNoLevelThatTimingMissedForMemory) {
  LatencyScan scan{.claims = {{32 << 10, 1 << 20, 32 << 20}},
                   .caches = {{32 << 10, 1}, {1 << 20, 4}, {1 << 28, 100}}};
  EXPECT_THAT(miss_times_of(scan).load, testing::ElementsAre(1, 4, 0, 0));
  scan.claims.data_bytes.pop_back();
  EXPECT_THAT(miss_times_of(scan).load, testing::ElementsAre(1, 4, 100, 0));
}

// Each would take four times as long or more if its declaration were true.
TEST(TimeCheck, RejectsFalseMissesOnThisCpuAndLeavesThemOutOfTheFit) {
  SKIP_UNLESS_X86();
  const std::string misses = "loads = 1, l1d_load_misses = 1, l2d_load_misses = 1, l3d_load_misses = 1";
  const OwnSuite suite(
      x86_kernel("small", "mov r14, [r14]", misses, "memory = { fill = 'chain', bytes = 8192 }\n") +
          x86_kernel("sequential", "mov r14, [r14]", misses,
                     "memory = { fill = 'chain', bytes = 262144, stride = 8, order = 'sequential' }\n") +
          x86_kernel("loaded-coin", "test rdi, rdi; jz 1f; nop; 1:",
                     "cond_branches = 1, mispredicted_branches = 1", "unroll = 4\n"),
      "presets = ['PAPI_L2_LDM', 'PAPI_BR_MSP']\n");
  const auto document = json_of(suite.run());
  if (document["kernels"].dump().find("cannot-tell") != std::string::npos)
    GTEST_SKIP() << "timing finds no caches here";
  for (const auto& kernel : document["kernels"]) {
    EXPECT_EQ(kernel["confirmed"], false) << kernel;
    EXPECT_THAT(kernel["reason"].get<std::string>(), testing::HasSubstr("a pass should take")) << kernel;
  }
  for (const auto& fit : document["fits"]) EXPECT_EQ(fit["reason"], "no kernel that ran exercises it");
}

}  // namespace catkit::test
