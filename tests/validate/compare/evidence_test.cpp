// A node is passed only on evidence: steady readings, of kernels that its peers ran too.
#include "catkit/tests/validate/compare/cluster.hpp"

namespace catkit::test {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Pair;

constexpr int total_instructions = 3;  // its place among the fits

TEST(Evidence, OneSteadyKernelDoesNotMakeAFormulaHold) {
  for (const auto status : {Status::unstable, Status::scaled, Status::not_scheduled}) {
    MadeUpCluster cluster(3, 0, 0);
    cluster.nodes[0].spoil("RETIRED", status, 1);
    const auto report = cluster.report();
    EXPECT_THAT(odd_in(report), ElementsAre(Pair("node0000", HasSubstr("PAPI_TOT_INS: no steady readings"))));
    EXPECT_EQ(report["groups"][0]["fits"][total_instructions]["holds_on"], 2);
  }
}

TEST(Evidence, AFewUnstableReadingsAreNormalAndManyAreARemark) {
  MadeUpCluster cluster(3, 0, 0);
  cluster.nodes[0].spoil("RETIRED", Status::unstable, 95);
  cluster.nodes[1].spoil("RETIRED", Status::unstable, 50);
  const auto report = cluster.report();
  EXPECT_EQ(report["status"], 0);
  EXPECT_EQ(report["groups"][0]["fits"][total_instructions]["holds_on"], 2);
  EXPECT_THAT(subjects(report, "remark"), ::testing::IsSupersetOf({"PAPI_TOT_INS", "RETIRED"}));
}

TEST(Evidence, AWideSpreadDoesNotMakeAWrongReadingAgree) {
  MadeUpCluster cluster(3, 0, 0);
  auto& node = cluster.nodes[1];
  node.scale("RETIRED", 1.5);
  for (auto& kernel : node.recording.kernels)
    kernel.readings[node.column("RETIRED")].spread = kernel.expect["instructions"];
  EXPECT_THAT(odd_in(cluster.report()),
              ElementsAre(Pair("node0001", HasSubstr("PAPI_TOT_INS: no steady readings"))));
}

TEST(Evidence, AnUnsteadyEventOutsideEveryFormulaIsOddIfExactAndElseARemark) {
  MadeUpCluster cluster(4);
  cluster.nodes[0].spoil("EXACT_0", Status::scaled);
  cluster.nodes[1].spoil("NOISY_2", Status::unstable);
  const auto report = cluster.report();
  EXPECT_THAT(odd_in(report), ElementsAre(Pair("node0000", "EXACT_0: scaled on 100 of 100 kernels")));
  EXPECT_THAT(subjects(report, "remark"), Contains("NOISY_2"));
}

TEST(Evidence, SteadyZerosDoNotVouchForAnEventThatIsUnstableWhereverItCounts) {
  MadeUpCluster cluster(3, 0, 0);
  auto& node = cluster.nodes[0];
  for (auto& kernel : node.recording.kernels) {
    if (auto& reading = kernel.readings[node.column("DOUBLE_4")]; reading.value > 0)
      reading.status = Status::unstable;
  }
  EXPECT_THAT(odd_in(cluster.report()),
              ElementsAre(Pair("node0000", HasSubstr("DOUBLE_4: unstable on 12 of 12"))));
}

TEST(Evidence, EventsThatAreOftenUnstableOnEveryNodeMakeNoneOdd) {
  MadeUpCluster cluster(12, 0, 8);
  std::mt19937 random(1);
  for (auto& node : cluster.nodes) {
    for (auto& kernel : node.recording.kernels) {
      for (std::size_t event = 0; event < kernel.readings.size(); ++event) {
        // The formulas' events come first; the others are unstable on up to 80% of the kernels.
        if (random() % 100 < (event < 7 ? 2 : 10 * (event - 6)))
          kernel.readings[event].status = Status::unstable;
      }
    }
  }
  const auto report = cluster.report();
  EXPECT_EQ(report["status"], 0) << report["differences"].dump(1);
}

TEST(Evidence, AFailedRecountIsOddIfGrossAndNeverTypical) {
  MadeUpCluster cluster(4, 0, 0);
  for (auto& node : cluster.nodes)
    node.recording.recounts = {{"instructions", {{"RETIRED", 1}}, true, 0.001, true}};
  for (const auto& [node, error] : {std::pair{0, 0.5}, {1, 0.012}}) {
    cluster.nodes[node].recording.recounts[0].error = error;
    cluster.nodes[node].recording.recounts[0].agrees = false;
  }
  const auto report = cluster.report();
  EXPECT_THAT(odd_in(report),
              ElementsAre(Pair("node0000", HasSubstr("off by 50% when its events are counted together"))));
  EXPECT_THAT(subjects(report, "remark"), Contains("PAPI_TOT_INS"));
  const auto& fit = report["groups"][0]["fits"][total_instructions];
  EXPECT_EQ(fit["verdict"], "verified");
  EXPECT_EQ(fit["holds_on"], 2);
}

void spoil_every_event(MadeUpNode& node) {
  for (const auto& event : node.recording.events) node.spoil(event.name, Status::unstable, 1);
  node.recording.dropped.push_back({"SILENT"});
}

TEST(Evidence, NodesThatAreAllUnstableAreNotSaidToAgree) {
  MadeUpCluster cluster(3, 0, 0);
  for (auto& node : cluster.nodes) spoil_every_event(node);
  const auto result = cluster.run();
  EXPECT_EQ(result.status, 3);
  const auto honest =
      AllOf(HasSubstr("Cannot tell"), HasSubstr("too few steady readings"), Not(HasSubstr("No odd node")));
  EXPECT_THAT(result.out, honest);
  EXPECT_THAT(read_file(cluster.page()), honest);
}

TEST(Evidence, ADisturbedNodeWithNoSteadyReadingsIsNeitherOddNorPassed) {
  MadeUpCluster cluster(3, 0, 0);
  spoil_every_event(cluster.nodes[0]);
  for (const int i : {1, 2}) cluster.nodes[i].recording.dropped.push_back({"SILENT"});
  const auto expect_uncompared = [&] {
    const auto report = cluster.report();
    EXPECT_EQ(report["status"], 3);
    ASSERT_EQ(report["uncompared"].size(), 1);
    EXPECT_EQ(report["uncompared"][0]["name"], "node0000");
  };
  // An older recording says so only in a caveat.
  cluster.nodes[0].recording.caveats = {"its SMT sibling was busy, so verdicts are in doubt"};
  expect_uncompared();
  cluster.nodes[0].recording.caveats = {"any words"};
  cluster.nodes[0].recording.disturbed = true;
  expect_uncompared();
}

/// Tables of one PMU, each with its own run length. Event B of the table numbered `dead` reads zero.
ProgramResult report_on_tables(const std::vector<int>& lengths, int dead) {
  const ScratchFolder folder;
  for (int table = 0; table < std::ssize(lengths); ++table) {
    const int n = lengths[table];
    std::string text = "kernel,expect.loads,A,B\nidle,0,0,0\nmoves,0,0,0\nadds,0,0,0\n";
    for (const int k : {1, 2, 5, 7}) {
      text += fmt::format("a{0},{1},{1},0\nb{0},{2},0,{3}\n", k, k * n, 2 * k * n, table == dead ? 0 : k * n);
    }
    folder.write(fmt::format("in/{}.csv", table), text);
  }
  return run_tool(
      {"cat-report", folder.path() / "in", "-o", folder.path() / "p.html", "--pmu", "one", "--json"});
}

TEST(Evidence, TablesWhoseRunsDifferALittleInLengthAreCompared) {
  const std::vector lengths{1000000, 1001000, 1080000, 950000};
  const auto healthy = report_on_tables(lengths, -1);
  EXPECT_EQ(healthy.status, 0);
  EXPECT_EQ(json_of(healthy)["groups"][0]["fits"][0]["holds_on"], 4);
  const auto faulty = json_of(report_on_tables(lengths, 0));
  EXPECT_THAT(odd_in(faulty), ElementsAre(Pair(HasSubstr("0.csv"), HasSubstr("B: reads zero"))));
  EXPECT_EQ(faulty["groups"][0]["fits"][0]["holds_on"], 3);
}

TEST(Evidence, TablesThatShareOnlyTheirControlsAreNotSaidToAgree) {
  const auto result = report_on_tables({1000000, 2000000, 4000000}, -1);
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(json_of(result)["uncompared"][0]["reason"].get<std::string>(), HasSubstr("lengths"));
}

}  // namespace
}  // namespace catkit::test
