// What a recording says in types, what older ones said in words, and that the words decide nothing.
#include "catkit/harness/recording/recording.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {
namespace {

/// Commit 16db135 made these, of a few small kernels.
std::string older(const std::string& name) { return source_path("tests/harness/recording/format1/" + name); }

/// By preset, the verdict and the terms.
Json verdicts_on(const std::string& file) {
  Json verdicts;
  const auto document = json_of(run_tool({"cat-fit", file, "--json"}));
  for (const auto& fit : document["fits"]) verdicts[fit.value("preset", "")] = {fit["verdict"], fit["terms"]};
  return verdicts;
}

struct Report {
  int status;
  std::vector<std::string> plots;
};

Report report_on(std::vector<std::string> files) {
  const ScratchFolder folder;
  files.insert(files.begin(), {"cat-report", "-o", folder.path() / "page.html"});
  Report report{run_tool(files).status};
  const auto page = read_file(folder.path() / "page.html");
  for (auto start = page.find("<svg"); start != std::string::npos; start = page.find("<svg", start + 1))
    report.plots.push_back(page.substr(start, page.find("</svg>", start) - start));
  return report;
}

Recording reworded(Recording recording) {
  for (auto& caveat : recording.caveats) caveat = "something else";
  for (auto& kernel : recording.kernels) kernel.reason = "not reached: the run was interrupted";
  for (auto& cell : recording.characteristics) cell.title = "Table " + std::to_string(cell.title.size());
  recording.caveats.emplace_back("the raw sweep ran out of time, so all is in doubt");
  recording.machine.facts.clear();
  return recording;
}

}  // namespace

TEST(OlderRecording, GivesTheVerdictsThatItGaveThen) {
  EXPECT_EQ(verdicts_on(older("simulated.json")), Json::parse(R"({
    "PAPI_TOT_INS":["verified",{"Ir":1}],
    "PAPI_LD_INS":["verified",{"Dr":1}],
    "PAPI_L1_DCM":["undetermined",{"D1mr":1}]})"));
  EXPECT_EQ(verdicts_on(older("interrupted.json")), Json::parse(R"({
    "PAPI_TOT_INS":["undetermined",{"traced.instructions":1}],
    "PAPI_LD_INS":["undetermined",{}]})"));
}

TEST(OlderRecording, KeepsItsPlots) {
  using testing::Contains;
  using testing::HasSubstr;
  EXPECT_THAT(
      report_on({older("simulated.json")}).plots,
      testing::AllOf(Contains(HasSubstr("Roofline")), Contains(HasSubstr("Latency against footprint"))));
  const auto model = read_recording(older("simulated.json")).cache_model.value_or(CacheModel{});
  EXPECT_EQ(model.l1i.bytes, 32768);
  EXPECT_EQ(model.l1d.ways, 12);
  EXPECT_EQ(model.last.bytes, 32 << 20);
}

TEST(OlderRecording, SaysWhichKernelsWereNotReached) {
  const auto recording = read_recording(older("interrupted.json"));
  EXPECT_TRUE(recording.interrupted);
  for (const auto& kernel : recording.kernels)
    EXPECT_EQ(kernel.not_reached == true, kernel.readings.empty()) << kernel.name;
}

TEST(Rewording, ChangesNoVerdictOrPlot) {
  const ScratchFolder folder;
  for (const auto* name : {"simulated.json", "interrupted.json"}) {
    const std::string file = folder.write(name, json_text(reworded(read_recording(older(name)))));
    EXPECT_EQ(verdicts_on(file), verdicts_on(older(name)));
    EXPECT_EQ(report_on({file}).plots, report_on({older(name)}).plots);
  }
}

TEST(Rewording, DoesNotGetADisturbedNodeBlamed) {
  const auto status_with = [](const auto& change) {
    const ScratchFolder folder;
    std::vector<std::string> files;
    for (const std::string host : {"a", "b", "c", "slow"}) {
      auto node = read_recording(older("simulated.json"));
      node.machine.host = host;
      node.machine.hypervisor.clear();
      for (auto& cell : node.characteristics)
        cell.value /= host == "slow" && cell.role == TableRole::flop_rate ? 3 : 1;
      if (host == "slow") change(node);
      files.push_back(folder.write(host + ".json", json_text(node)));
    }
    return report_on(files).status;
  };
  const std::string then =
      "the other thread of CPU 1's core was busy for 80% of the run, so cache, cycle and "
      "misprediction verdicts are in doubt";
  EXPECT_EQ(status_with([&](Recording& node) { node.caveats = {then}; }), 1)
      << "words excuse no new recording";
  EXPECT_EQ(status_with([](Recording& node) { node.disturbed = true; }), 0);
  EXPECT_EQ(status_with([&](Recording& node) {
              node.caveats = {then};
              node.disturbed.reset();
            }),
            0)
      << "an older recording has only the words";
}

}  // namespace catkit::test
