// Faulty nodes, however many and however often recorded, neither hide each other nor outvote healthy hosts.
#include "catkit/tests/validate/compare/cluster.hpp"

namespace catkit::test {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Key;
using ::testing::Pair;

Json report_with_scales(const std::string& event, const std::vector<double>& scales) {
  MadeUpCluster cluster(std::ssize(scales), 0, 2);
  for (std::size_t i = 0; i < scales.size(); ++i) cluster.nodes[i].scale(event, scales[i]);
  return cluster.report();
}

TEST(Voting, ASecondFaultyNodeDoesNotHideTheFirst) {
  // In the last, the middle node's multiple is too odd for the fit to explain.
  const std::vector<std::vector<double>> cases{
      {0, 1, 2}, {0.95, 1, 1.05}, {0, 0.5, 2, 1, 1}, {0.5, 0.6, 0.7, 0.8, 0.93, 1.1, 1.25, 1.35, 1.45}};
  for (const auto& scales : cases) {
    const auto report = report_with_scales("EXACT_0", scales);
    EXPECT_EQ(report["status"], 1) << scales[0];
    EXPECT_THAT(subjects(report, "undecided"), ElementsAre("EXACT_0")) << scales[0];
  }
  EXPECT_THAT(subjects(report_with_scales("TIMED_1", {0.3, 1, 3}), "undecided"), ElementsAre("TIMED_1"));
}

TEST(Voting, ScatterDoesNotExcuseADeadCounter) {
  const auto report = report_with_scales("TIMED_1", {0, 0.7, 0.8, 0.8, 1, 1, 1.2, 1.2, 1.3});
  EXPECT_THAT(odd_in(report), ElementsAre(Pair("node0000", HasSubstr("TIMED_1: reads zero"))));
}

TEST(Voting, ClocksThatDifferAreNoFaultEvenIfTimeFollowsTheInstructions) {
  const auto report = report_with_scales("EXACT_0", {0.34, 0.36, 0.375, 0.39, 0.41});
  EXPECT_EQ(report["status"], 0);
  EXPECT_THAT(subjects(report, "remark"), Contains("EXACT_0"));
}

TEST(Voting, ASecondSlowNodeDoesNotHideTheFirst) {
  MadeUpCluster cluster(3, 0, 0);
  for (auto& cell : cluster.nodes[0].recording.characteristics) cell.value /= 4;
  for (auto& cell : cluster.nodes[1].recording.characteristics) cell.value /= 2;
  EXPECT_THAT(subjects(cluster.report(), "undecided"), Contains("GFLOP/s on one core: double"));
}

TEST(Voting, ASlowVectorWidthIsOddAndOneSlowFigureIsARemark) {
  MadeUpCluster cluster(5, 0, 0);
  for (auto& cell : cluster.nodes[1].recording.characteristics)
    cell.value *= cell.column == "256-bit" ? 0.5 : 1;
  cluster.nodes[3].recording.characteristics[0].value /= 2;
  const auto report = cluster.report();
  EXPECT_THAT(odd_in(report), ElementsAre(Pair("node0001", HasSubstr("GFLOP/s on one core: 256-bit: 0."))));
  EXPECT_THAT(subjects(report, "remark"), Contains("GFLOP/s on one core: single"));

  for (auto& node : cluster.nodes) node.recording.machine.hypervisor = "KVM";
  const auto guests = cluster.report();
  EXPECT_EQ(guests["status"], 0);
  EXPECT_THAT(subjects(guests, "remark"), Contains("GFLOP/s on one core: 256-bit"));
}

TEST(Voting, AHostHasOneVoteHoweverOftenItIsRecorded) {
  using Fault = void (*)(MadeUpNode&);
  const std::vector<Fault> faults{
      [](MadeUpNode& node) { node.scale("DOUBLE_2", 0.5); },
      [](MadeUpNode& node) { node.scale("RETIRED", 1.025); },
      [](MadeUpNode& node) { node.recording.machine.topology->numa_nodes[0].bytes /= 2; },
      [](MadeUpNode& node) { node.recording.caches[1].bytes /= 4; },
      [](MadeUpNode& node) { node.recording.kernels[0].status = KernelStatus::skipped; },
      [](MadeUpNode& node) { node.recording.pmu = "renamed"; }};
  for (std::size_t i = 0; i < faults.size(); ++i) {
    MadeUpCluster cluster(5, 0, 0);
    for (auto& node : std::span(cluster.nodes).first(3)) {
      node.recording.machine.host = "bad";
      faults[i](node);
    }
    EXPECT_THAT(odd_in(cluster.report()), AllOf(::testing::SizeIs(3), Each(Key(HasSubstr("bad ("))))) << i;
  }
}

TEST(Voting, RecordingOneOfTwoHostsAgainBreaksNoTie) {
  MadeUpCluster cluster(4, 0, 0);
  for (auto& node : std::span(cluster.nodes).first(3)) node.recording.machine.host = "again";
  cluster.nodes[3].scale("RETIRED", 2);
  const auto report = cluster.report();
  EXPECT_THAT(report["odd"], IsEmpty());
  EXPECT_THAT(subjects(report, "undecided"), Contains("RETIRED"));
}

TEST(Voting, RunsOfTheOnlyHostAreComparedWithEachOther) {
  MadeUpCluster cluster(3, 0, 0);
  for (auto& node : cluster.nodes) node.recording.machine.host = "only";
  cluster.nodes[1].scale("RETIRED", 2);
  EXPECT_THAT(odd_in(cluster.report()), ElementsAre(Key(HasSubstr("1.json"))));
}

TEST(Voting, NodesWithoutSteadyReadingsFormNoMajority) {
  for (const auto status : {Status::unstable, Status::not_scheduled}) {
    MadeUpCluster cluster(7, 0, 0);
    for (auto& node : std::span(cluster.nodes).first(4)) node.spoil("RETIRED", status);
    cluster.nodes[4].scale("RETIRED", 2);
    const auto report = cluster.report();
    const auto unread = HasSubstr(std::string(name_of(status)));
    EXPECT_THAT(odd_in(report),
                ElementsAre(Pair("node0000", unread), Pair("node0001", unread), Pair("node0002", unread),
                            Pair("node0003", unread), Pair("node0004", HasSubstr("RETIRED: reads 2.0"))));
    EXPECT_EQ(report["groups"][0]["fits"][3]["holds_on"], 2);
  }
}

TEST(Voting, AHostThatLacksASuiteGetsARemark) {
  MadeUpCluster cluster(5, 0, 0);
  for (const int i : {0, 1}) {
    cluster.nodes[3 + i].recording.suite = "os";
    cluster.nodes[3 + i].recording.machine.host = cluster.nodes[i].recording.machine.host;
  }
  const auto report = cluster.report();
  EXPECT_EQ(report["status"], 0);
  const auto& all = report["differences"];
  const auto remark =
      std::find_if(all.begin(), all.end(), [](const Json& each) { return each["kind"] == "kernels"; });
  ASSERT_NE(remark, all.end());
  EXPECT_EQ((*remark)["subject"], "hosts that ran os");
  EXPECT_EQ((*remark)["sides"][1]["nodes"], Json::array({"node0002"}));
}

}  // namespace
}  // namespace catkit::test
