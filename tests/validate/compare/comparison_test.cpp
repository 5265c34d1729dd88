// Which nodes cat-report calls odd, and why.
#include "catkit/tests/validate/compare/cluster.hpp"

namespace catkit::test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;
using ::testing::Not;
using ::testing::Pair;

TEST(Comparison, NoiseMakesNoHealthyNodeOdd) {
  for (const auto& [count, first] : {std::pair{2, 100}, {3, 200}, {4, 300}, {24, 400}}) {
    const auto report = MadeUpCluster(count, first, count > 4 ? 4 : 12).report();
    EXPECT_EQ(report["status"], 0) << report["differences"].dump(1);
    ASSERT_EQ(report["groups"].size(), 1);
    EXPECT_EQ(report["groups"][0]["nodes"].size(), count);
    EXPECT_EQ(report["groups"][0]["fits"][0]["terms"],
              (Json{{"DOUBLE_1", 1}, {"DOUBLE_2", 2}, {"DOUBLE_4", 4}}));
  }
}

TEST(Comparison, NamesEachOddNodeWithItsOwnReason) {
  MadeUpCluster cluster(12);
  auto& nodes = cluster.nodes;
  nodes[0].scale("DOUBLE_2", 2);  // the first file must not set the standard
  nodes[1].scale("EXACT_0", 1.1);
  nodes[2].scale("TIMED_1", 3);
  for (auto& kernel : nodes[3].recording.kernels) kernel.readings[nodes[3].column("NOISY_2")] = {};
  nodes[4].recording.machine.topology->numa_nodes[0].bytes /= 2;
  nodes[5].recording.caches[1].bytes /= 4;
  for (auto& cell : nodes[6].recording.characteristics) cell.value /= 2;
  nodes[7].recording.kernels[0].status = KernelStatus::skipped;
  const auto report = cluster.report();
  EXPECT_EQ(report["status"], 1);
  EXPECT_THAT(
      odd_in(report),
      ElementsAre(
          Pair("node0000", AllOf(HasSubstr("PAPI_DP_OPS: the formula is wrong on 12 kernels"),
                                 HasSubstr("DOUBLE_1 + DOUBLE_2 + 4*DOUBLE_4"),
                                 HasSubstr("DOUBLE_2: reads 2.0"), Not(HasSubstr("PAPI_SP_OPS")))),
          Pair("node0001", HasSubstr("EXACT_0: reads 1.1")), Pair("node0002", HasSubstr("TIMED_1: reads")),
          Pair("node0003", "NOISY_2: missing (not-scheduled)"),
          Pair("node0004", AllOf(HasSubstr("NUMA node 0: 32"), HasSubstr("most have 64"))),
          Pair("node0005", HasSubstr("L2 size")), Pair("node0006", HasSubstr("GFLOP/s on one core: double")),
          Pair("node0007", HasSubstr("99, without add/1x32/14"))));
  EXPECT_THAT(read_file(cluster.page()), HasSubstr("8 of 12 recordings are odd"));
}

TEST(Comparison, AnEvenSplitHasNoOddNode) {
  for (const int count : {2, 4}) {
    MadeUpCluster cluster(count);
    for (int i = 0; i < count / 2; ++i) cluster.nodes[i].scale("DOUBLE_4", 0);
    const auto report = cluster.report();
    EXPECT_EQ(report["status"], 1);
    EXPECT_THAT(report["odd"], ::testing::IsEmpty());
    EXPECT_THAT(subjects(report, "undecided"), ElementsAre("PAPI_DP_OPS", "DOUBLE_4"));
    EXPECT_THAT(read_file(cluster.page()), HasSubstr("cannot tell which"));
  }
}

TEST(Comparison, OneWildReadingIsARemarkUnlessTheSourceIsExact) {
  MadeUpCluster cluster(3);
  *cluster.nodes[1].recording.kernels[0].readings[cluster.nodes[1].column("SINGLE_1")].value *= 3;
  const auto noisy = cluster.report();
  EXPECT_EQ(noisy["status"], 0);
  EXPECT_THAT(subjects(noisy, "remark"), ::testing::Contains("PAPI_SP_OPS"));

  for (auto& node : cluster.nodes) node.recording.source = Origin::traced;
  cluster.nodes[2].recording.kernels = cluster.nodes[0].recording.kernels;
  EXPECT_THAT(odd_in(cluster.report()),
              ElementsAre(Pair("node0001", HasSubstr("wrong on 1 kernel: add/1x32/14"))));
}

TEST(Comparison, TheFirstNodesWildReadingDoesNotSpoilTheGroupsVerdict) {
  MadeUpCluster cluster(10, 20, 0);
  auto& first = cluster.nodes[0];
  *first.recording.kernels[9].readings[first.column("DOUBLE_1")].value *= 3;
  const auto report = cluster.report();
  EXPECT_EQ(report["status"], 0);
  EXPECT_EQ(report["groups"][0]["fits"][0]["verdict"], "verified") << report["groups"][0].dump();
}

TEST(Comparison, StrayCountsNearTheNoiseFloorAreNotHeldToBeExact) {
  MadeUpCluster cluster(3);
  for (auto& node : cluster.nodes) {
    for (auto& kernel : node.recording.kernels)
      kernel.readings[node.column("RARE_3")] = {
          (kernel.expect["instructions"] + kernel.name.size() % 7) / 4096, 0, Status::counted};
  }
  cluster.nodes[2].scale("RARE_3", 4);
  const auto report = cluster.report();
  EXPECT_EQ(report["status"], 0) << report["odd"].dump(1);
}

TEST(Comparison, ABusyNeighbourExcusesTimings) {
  MadeUpCluster cluster(3);
  for (auto& node : cluster.nodes) node.recording.machine.hypervisor = "KVM";
  for (auto& cell : cluster.nodes[0].recording.characteristics) cell.value *= cell.row == "double" ? 0.4 : 1;
  const auto report = cluster.report();
  EXPECT_EQ(report["status"], 0);
  EXPECT_THAT(subjects(report, "remark"), ::testing::Contains("GFLOP/s on one core: double"));
}

TEST(Comparison, ANodeThatLostItsPmuIsOddButASecondKindOfNodeIsNot) {
  MadeUpCluster cluster(6);
  auto& lost = cluster.nodes[0].recording;
  lost.source = Origin::traced;
  lost.pmu = "traced";
  lost.machine.facts["no_pmu_because"] = "the firmware hides it";
  for (const int i : {1, 2}) {
    cluster.nodes[i].recording.pmu = cluster.nodes[i].recording.machine.cpu_id = "newer";
    cluster.nodes[i].scale("DOUBLE_4", 4);
  }
  const auto report = cluster.report();
  EXPECT_EQ(report["groups"].size(), 3);
  EXPECT_THAT(
      odd_in(report),
      ElementsAre(Pair("node0000", AllOf(HasSubstr("the firmware hides it"), HasSubstr("PMU madeup")))));
  EXPECT_THAT(subjects(report, "remark"), ::testing::IsSupersetOf({"PAPI_DP_OPS", "DOUBLE_4"}));
}

TEST(Comparison, NodesThatLostTheirPmuAreOddEvenIfMostDid) {
  MadeUpCluster cluster(3);
  for (const int i : {0, 1}) {
    cluster.nodes[i].recording.source = Origin::traced;
    cluster.nodes[i].recording.pmu = "traced";
  }
  cluster.nodes[1].recording.kernels = cluster.nodes[0].recording.kernels;
  EXPECT_THAT(odd_in(cluster.report()), ElementsAre(Key("node0000"), Key("node0001")));
}

TEST(Comparison, ASecondPmuOnOneCpuHasItsOwnOddNode) {
  MadeUpCluster cluster(7);
  for (const int i : {0, 1, 2}) cluster.nodes[i].recording.pmu = "renamed";
  cluster.nodes[1].scale("RETIRED", 2);
  const auto report = cluster.report();
  EXPECT_THAT(odd_in(report), ElementsAre(Key("node0001")));
  EXPECT_THAT(subjects(report, "remark"), ::testing::Contains("counters for flops"));
}

TEST(Comparison, ASlightlyWrongFirstNodeDoesNotSpeakForItsGroup) {
  MadeUpCluster cluster(12, 0, 0);
  cluster.nodes[0].scale("RETIRED", 1.025);
  const auto report = cluster.report();
  EXPECT_THAT(odd_in(report), ElementsAre(Key("node0000")));
  EXPECT_EQ(report["groups"][0]["fits"][3]["terms"], (Json{{"RETIRED", 1}}));
}

TEST(Comparison, ANodeThatCannotBeJudgedIsNotPassed) {
  MadeUpCluster cluster(5);
  cluster.nodes[0].recording.quantities.clear();
  cluster.nodes[1].spoil("RETIRED", Status::unstable);
  const auto report = cluster.report();
  EXPECT_THAT(odd_in(report), ElementsAre(Pair("node0000", HasSubstr("without PAPI_DP_OPS")),
                                          Pair("node0001", HasSubstr("PAPI_TOT_INS: no steady readings"))));
  EXPECT_EQ(report["groups"][0]["fits"].size(), 4);
}

TEST(Comparison, SaysHowManyNodesItCouldCompare) {
  MadeUpCluster cluster(3);
  cluster.nodes[0].recording.suite = "other";
  EXPECT_THAT(cluster.run().out, HasSubstr("No odd node among 2 recordings; 1 more had no peer"));

  for (auto& node : cluster.nodes) node.recording.kernels.clear();
  const auto result = cluster.run();
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.out, AllOf(HasSubstr("Cannot tell"), Not(HasSubstr("No odd node"))));
}

TEST(Comparison, TheOperatingSystemsFewCountsAreNotNoise) {
  MadeUpCluster cluster(3, 0, 1);
  for (auto& node : cluster.nodes) {
    node.recording.source = Origin::software;
    node.recording.pmu = "software";
    for (auto& quantity : node.recording.quantities) quantity.tolerance.floor = 0.01;
    for (auto& kernel : node.recording.kernels) kernel.resolution = 10;
  }
  cluster.nodes[2].scale("EXACT_0", 1.5);
  const auto report = cluster.report();
  EXPECT_THAT(odd_in(report), ElementsAre(Pair("node0002", HasSubstr("EXACT_0: reads 1.5"))));
  for (const auto& event : report["groups"][0]["events"]) EXPECT_NE(event["verdict"], "silent") << event;
}

TEST(Comparison, TablesThatShareNoKernelAreEachFitted) {
  const ScratchFolder folder;
  folder.write("in/a.csv", "kernel,expect.loads,A\nx/1,1000,1000\nx/2,2000,2000\n");
  folder.write("in/b.csv", "kernel,expect.loads,A\ny/1,3000,3000\ny/2,5000,5000\n");
  const auto result =
      run_tool({"cat-report", folder.path() / "in", "-o", folder.path() / "page.html", "--json"});
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(json_of(result)["groups"].size(), 2);
}

TEST(Comparison, ATableThatDiffersIsOddOnlyIfThePmuIsNamed) {
  const ScratchFolder folder;
  for (const int table : {1, 2, 3}) {
    std::string text = "kernel,expect.loads,A\n";
    for (const int n : {1, 2, 5, 7})
      text += fmt::format("k{0},{0}00000,{1}00000\n", n, table == 3 ? 4 * n : n);
    folder.write(fmt::format("in/{}.csv", table), text);
  }
  std::vector<std::string> command{"cat-report", folder.path() / "in", "-o", folder.path() / "p.html",
                                   "--json"};
  const auto unnamed = run_tool(command);
  EXPECT_EQ(unnamed.status, 0);
  const auto groups = json_of(unnamed)["groups"];
  ASSERT_EQ(groups.size(), 2);
  EXPECT_EQ(groups[0]["nodes"].size(), 2);
  EXPECT_EQ(groups[1]["fits"][0]["terms"], Json({{"A", 0.25}}));
  command.insert(command.end(), {"--pmu", "one"});
  const auto named = run_tool(command);
  EXPECT_EQ(named.status, 1);
  EXPECT_THAT(odd_in(json_of(named)), ElementsAre(Pair(HasSubstr("3.csv"), HasSubstr("4.00 times"))));
}

TEST(Comparison, FitsTablesThatComeThroughPipes) {
  const ScratchFolder folder;
  const auto table =
      folder.write("a.csv", "kernel,expect.loads,A\nx/1,1000,1000\ny/2,2000,2000\nz/2,700,700\n");
  const auto result = run_program({"bash", "-c", R"("$0" <(cat "$1") <(cat "$1") -o "$1.html" --json)",
                                   build_path("bin/cat-report"), table});
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(json_of(result)["groups"][0]["fits"][0]["holds_on"], 2);
}

TEST(Comparison, AFileNamedTwiceVotesOnce) {
  MadeUpCluster cluster(2);
  cluster.nodes[1].scale("RETIRED", 2);
  const auto result = cluster.run({cluster.folder.path() / "in/./0.json"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.out, HasSubstr("The 2 recordings differ; cannot tell which is odd"));
}

TEST(Comparison, NamesAnUnreadableFileAndReportsOnTheRest) {
  MadeUpCluster cluster(3);
  const auto cut =
      cluster.folder.write("in/rack/cut.json", json_text(cluster.nodes[0].recording).substr(0, 5000));
  for (const auto* other : {"in/0.toml", "in/0.csv", "in/slurm.log", "in/.hidden.json"})
    cluster.folder.write(other, "?");
  const auto result = cluster.run({"--json"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr(cut.string() + ":"));
  const auto report = json_of(result);
  ASSERT_EQ(report["unreadable"].size(), 1);
  EXPECT_EQ(report["unreadable"][0]["file"], cut.string());
  EXPECT_EQ(report["groups"][0]["nodes"].size(), 3);
  EXPECT_THAT(read_file(cluster.page()), HasSubstr("cut.json"));
}

}  // namespace
}  // namespace catkit::test
