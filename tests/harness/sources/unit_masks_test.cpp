#include "catkit/harness/sources/counters/unit_masks.hpp"

#include "catkit/tests/support/commands.hpp"

namespace catkit::test {

TEST(UnitMasks, OfOneEventAndWeightAreJoined) {
  const std::vector<RecordedEvent> events{{"FLOPS:ADD", "r103"},
                                          {"FLOPS:MUL", "r203"},
                                          {"FLOPS:MAC", "r803"},
                                          {"X87:ADD", "r102"},
                                          {"cpu_core/config=0x8c7/", "cpu_core/config=0x8c7/"},
                                          {"cpu_core/config=0x10c7/", "cpu_core/config=0x10c7/"}};
  const std::vector<Term> terms{{"FLOPS:ADD", 1},
                                {"FLOPS:MUL", 1},
                                {"FLOPS:MAC", 2},
                                {"X87:ADD", 1},
                                {"cpu_core/config=0x8c7/", 4},
                                {"cpu_core/config=0x10c7/", 4}};
  const auto merged = merged_unit_masks(terms, events);
  ASSERT_EQ(merged.size(), 2);
  EXPECT_EQ(merged[0].name, "FLOPS:ADD:MUL");
  EXPECT_EQ(merged[0].encoding, "r303");
  EXPECT_EQ(merged[1].name, "cpu_core/config=0x18c7/");
}

TEST(UnitMasks, AreJoinedWithinAnUncorePmuButNotAcrossPmus) {
  const std::vector<RecordedEvent> events{{"read", "uncore_imc_0/config=0x304/"},
                                          {"write", "uncore_imc_0/config=0xc04/"},
                                          {"other", "uncore_imc_1/config=0x1004/"}};
  const auto merged = merged_unit_masks(std::vector<Term>{{"read", 1}, {"write", 1}, {"other", 1}}, events);
  ASSERT_EQ(merged.size(), 1);
  EXPECT_EQ(merged[0].encoding, "uncore_imc_0/config=0xf04/");
}

TEST(UnitMasks, AlreadyRecordedTogetherAreNotMeasuredAgain) {
  const std::vector<RecordedEvent> events{{"E:A", "r103"}, {"E:B", "r203"}, {"E:ANY", "r303"}};
  EXPECT_TRUE(merged_unit_masks(std::vector<Term>{{"E:A", 1}, {"E:B", 1}}, events).empty());
}

}  // namespace catkit::test
