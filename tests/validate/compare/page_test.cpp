// What the page says and leaves out, and where it is written.
#include "catkit/tests/validate/compare/cluster.hpp"

namespace catkit::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string page_of(MadeUpCluster& cluster) {
  const auto result = cluster.run();
  EXPECT_EQ(result.status, 0) << result.out << result.err;
  return read_file(cluster.page());
}

TEST(Page, NeverCallsAStandInOrAnEmulatorHardware) {
  MadeUpCluster cluster(1, 0, 0);
  auto& recording = cluster.nodes[0].recording;
  EXPECT_THAT(page_of(cluster), HasSubstr("Hardware counters"));
  recording.machine.hypervisor = "QEMU";
  EXPECT_THAT(page_of(cluster), AllOf(HasSubstr("may be emulated"), Not(HasSubstr("Hardware counters"))));
  recording.machine.hypervisor = "";
  for (const auto* source : {"traced", "simulated", "software", "imported", "a later one"}) {
    recording.source = origin_named(source);
    EXPECT_THAT(page_of(cluster), AllOf(HasSubstr("banner caution"), Not(HasSubstr("Hardware counters"))));
  }
}

TEST(Page, StatesAToleranceThatTheUserGave) {
  MadeUpCluster cluster(1, 0, 0);
  EXPECT_THAT(page_of(cluster), Not(HasSubstr("-tol")));
  const auto stated =
      AllOf(HasSubstr("50% of the expected count (--rel-tol)"), HasSubstr("0.25 (--abs-tol)"));
  EXPECT_THAT(cluster.run({"--rel-tol", "0.5", "--abs-tol", "0.25"}).out, stated);
  EXPECT_THAT(read_file(cluster.page()), stated);
  const auto report = json_of(cluster.run({"--rel-tol", "0.5", "--json"}));
  EXPECT_EQ(report["rel_tol"], 0.5);
  EXPECT_EQ(report["abs_tol"], nullptr);
}

TEST(Page, DrawsOutliersAndEdgesButNoMissingReading) {
  MadeUpCluster cluster(1, 0, 0);
  auto& node = cluster.nodes[0];
  node.recording.quantities.resize(1);
  node.recording.kernels[9].readings[node.column("DOUBLE_1")] = {};
  node.recording.kernels[10].readings[node.column("DOUBLE_1")].value = 100;
  EXPECT_THAT(page_of(cluster),
              AllOf(HasSubstr("Not drawn: 1 kernel with no reading"), Not(HasSubstr("add/1x64/14: measured")),
                    ::testing::ContainsRegex("mark bad[^>]*><title>mul/1x64/15: measured 100, expected 12<"),
                    HasSubstr("(x87): measured 0, expected 12"), HasSubstr("measured 0, expected 0")));
}

TEST(Page, DrawsARooflineOnlyFromOneMachine) {
  MadeUpCluster cluster(2, 0, 0);
  auto& flops = cluster.nodes[0].recording;
  auto& memory = cluster.nodes[1].recording;
  flops.characteristics = {{"GFLOP/s on one core", "double", "256-bit", 48}};
  memory.suite = "dcache";
  memory.characteristics = {{"GB/s on one core", "memory", "read", 12},
                            {"GB/s on one core", "memory", "write", 14}};
  EXPECT_THAT(page_of(cluster),
              AllOf(HasSubstr("bandwidth was not measured"), Not(HasSubstr("FLOPs per byte"))));
  memory.machine.host = flops.machine.host;
  EXPECT_THAT(page_of(cluster),
              AllOf(HasSubstr("double, 256-bit: 48.0 GFLOP/s"), HasSubstr("memory 12.0 GB/s")));
  flops.characteristics = {{"Any title", "double", "256-bit", 48, TableRole::flop_rate}};
  EXPECT_THAT(page_of(cluster), HasSubstr("double, 256-bit: 48.0 GFLOP/s"));
}

TEST(Page, PlotsLatencyAndMissesAgainstFootprint) {
  MadeUpCluster cluster(1, 0, 0);
  auto& recording = cluster.nodes[0].recording;
  recording.machine.facts["latency_ns_by_kib"] = "4:1.25 32:1.3 64:4.5 4096:90";
  recording.caches = {{1, 49152, 1.25}};
  recording.quantities = {{.name = "l1d_misses", .preset = "PAPI_L1_DCM"}};
  recording.events = {{"REFILL"}};
  recording.kernels.clear();
  for (const int loads : {8, 12, 20}) {
    for (const int kib : {8, 16, 256, 4096}) {
      const double misses = kib > 48 ? 0.75 * loads : 0;
      recording.kernels.push_back({.name = fmt::format("chase{}/{}", loads, kib),
                                   .family = fmt::format("chase{}", loads),
                                   .parameters = {{"memory.bytes", std::to_string(kib * 1024)}},
                                   .expect = {{"loads", loads}, {"l1d_misses", misses}},
                                   .readings = {{misses, 0, Status::counted}}});
    }
  }
  EXPECT_THAT(page_of(cluster),
              AllOf(HasSubstr("4 MiB: 90.0 ns"), HasSubstr("L1 48 KiB"),
                    HasSubstr("PAPI_L1_DCM at 16 KiB: 0.000"), HasSubstr("PAPI_L1_DCM at 256 KiB: 0.750")));
}

TEST(Page, ShowsARecordingThatHasOnlyCharacteristics) {
  MadeUpCluster cluster(3, 0, 0);
  for (auto& node : cluster.nodes) {
    node.recording = {.source = Origin::software,
                      .suite = "energy",
                      .machine = node.recording.machine,
                      .characteristics = {{"Watts", "idle", "package", 41.5}}};
  }
  EXPECT_THAT(page_of(cluster), AllOf(HasSubstr("<caption>Watts"), HasSubstr("<td>41.5</td>")));
}

TEST(Page, StaysSmallForTwentyThousandKernels) {
  const ScratchFolder folder;
  std::string table = "kernel,expect.instructions,RETIRED\n";
  for (int i = 1; i <= 20000; ++i)
    table += fmt::format("f{}/k{}/0,{},{}\n", i % 50, i, 1000 * i, i == 777 ? 5 : 1000 * i);
  const auto page = folder.path() / "page.html";
  ASSERT_EQ(run_tool({"cat-report", folder.write("big.csv", table), "-o", page}).status, 0);
  EXPECT_LT(std::filesystem::file_size(page), 50'000);
  EXPECT_THAT(read_file(page), HasSubstr("f27/k777/0: measured 5, expected 777000"));
}

TEST(Page, ReplacesNeitherARecordingNorAnEarlierPageUnasked) {
  const ScratchFolder folder;
  const auto text = json_text(MadeUpNode(0, 0).recording);
  const auto input = folder.write("a.json", text);
  const auto other = folder.write("b.json", text);
  std::filesystem::create_symlink(input, folder.path() / "link.html");
  for (const auto& output : {input, other, folder.path() / "link.html"}) {
    EXPECT_EQ(run_tool({"cat-report", input, "-o", output}).status, 2) << output;
    EXPECT_EQ(read_file(output), text);
  }
  const auto earlier = folder.write("report.html", "mine");
  const auto result =
      run_program({"env", "-C", folder.path(), build_path("bin/cat-report"), "a.json", "--json"});
  EXPECT_EQ(json_of(result)["report"], "report-2.html");
  EXPECT_EQ(read_file(earlier), "mine");
}

TEST(Page, ReadsARecordingThatAnotherToolHasSavedAgain) {
  const ScratchFolder folder;
  auto recording = Json::parse(json_text(MadeUpNode(0, 0).recording));
  const auto report_with_level = [&](double level) {
    recording["caches"][0]["level"] = level;
    return run_tool({"cat-report", folder.write("a.json", "\xEF\xBB\xBF" + recording.dump(1)), "-o",
                     folder.path() / "a.html"});
  };
  EXPECT_EQ(report_with_level(1).status, 0);
  EXPECT_THAT(report_with_level(1.5).err, HasSubstr("a whole number in \"level\""));
  EXPECT_THAT(report_with_level(1e30).err, HasSubstr("a smaller number in \"level\""));
}

TEST(Page, IsNotWrittenForAFolderWithNoRecordings) {
  const ScratchFolder folder;
  const auto result = run_tool({"cat-report", folder.path(), "-o", folder.path() / "page.html"});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, HasSubstr("holds no recording"));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

}  // namespace
}  // namespace catkit::test
