// The presets for cache and TLB misses, on simulated machines of one NUMA node and of two.
#include <unistd.h>

#include "catkit/base/affinity.hpp"
#include "catkit/harness/formats/table_file.hpp"
#include "catkit/tests/pmu/simulated.hpp"

namespace catkit::test {
namespace {

/// The kernels in `folders`, without the sweeps of the shipped suites, which decide nothing. There is no
/// noise, which can leave a right formula approximate.
SimulatedRun run_kernels(const std::string& machine, const std::vector<std::string>& folders,
                         const std::string& presets, const std::string& events) {
  const ScratchFolder folder;
  const auto paths =
      texts_of(folders, [](const std::string& name) { return source_path("kernels/" + name); });
  const auto suite =
      folder.write("suite.toml", "kernels = ['" + join(paths, "', '") + "']\npresets = ['PAPI_" +
                                     join(texts_of(words(presets)), "', 'PAPI_") + "']\n");
  return {"--seed 0 " + machine, {suite, "--events", events}};
}

const Preset& entry_in(const PresetTable& table, const std::string& name) {
  return *std::ranges::find(table.pmus.at(0).presets, name, &Preset::name);
}

}  // namespace

#define SKIP_WITHOUT_PARTNER()                                                                  \
  if (static_cast<long>(allowed_cpus().size()) < std::max(2L, ::sysconf(_SC_NPROCESSORS_CONF))) \
  GTEST_SKIP() << "the partners need all CPUs, and two at least"

TEST(OtherModelsMemory, TwoNodesTellEverySourceAndPageSizeFromAPart) {
  SKIP_WITHOUT_PARTNER();
  // Beside each shipped event stands the unit mask of it that most kernels fire.
  const auto run =
      run_kernels("--nodes 2 zen4", {"cache", "tlb"}, "L1_DCM L2_DCM L3_DCM L1_ICM L2_ICM TLB_DM TLB_IM",
                  "rdf43,rde43,rdc43,r843,r82,r83,rf045,r1045,rf85");
  for (const auto& fit : run.document["fits"]) {
    // Linux may have no huge pages to spare.
    if (fit["preset"] == "PAPI_TLB_DM" && run.recording.untested.contains("dtlb_misses")) continue;
    EXPECT_EQ(fit["verdict"], "verified") << fit;
    EXPECT_THAT(fit["alternatives"].dump(), testing::Not(testing::ContainsRegex("r843|r1045"))) << fit;
    EXPECT_THAT(fit["terms"].dump(), testing::Not(testing::ContainsRegex("r843|r1045"))) << fit;
  }
  EXPECT_THAT(run.recording.lacks.value().at("l3d_misses"),
              testing::Not(testing::Contains("another NUMA node")));
}

TEST(OtherModelsMemory, OnOneNodeAPartialFormulaSaysSoAndDisplacesNothing) {
  SKIP_WITHOUT_PARTNER();
  const std::string local = "MEM_LOAD_L3_MISS_RETIRED:LOCAL_DRAM";
  const auto run = run_kernels("icx", {"cache"}, "L3_LDM", local);
  EXPECT_EQ(run.fit("PAPI_L3_LDM")["terms"], Json({{local, 1}}));
  EXPECT_THAT(run.fit("PAPI_L3_LDM")["caveats"].dump(), testing::HasSubstr("another NUMA node"));

  // As if no table were shipped, so that the entry is written.
  auto recording = run.recording;
  recording.shipped.reset();
  const auto refit = [&](const Recording& from, const std::string& table) {
    run_tool({"cat-fit", run.folder.write("refit.json", json_text(from)), "-o", table});
  };
  const auto fresh = run.folder.path() / "fresh.toml";
  refit(recording, fresh);
  EXPECT_THAT(entry_in(read_table(fresh), "PAPI_L3_LDM").lacks, testing::Contains("another NUMA node"));
  const auto shipped = run.folder.write("shipped.toml", read_file(source_path("results/icx/presets.toml")));
  refit(recording, shipped);
  EXPECT_EQ(entry_in(read_table(shipped), "PAPI_L3_LDM").formula.text(), "MEM_LOAD_RETIRED:L3_MISS");
  // Nor does a recording that is too old to say what it lacks, alone or merged.
  auto older = recording;
  older.lacks.reset();
  refit(older, shipped);
  run_tool({"cat-fit", run.folder.write("older.json", json_text(older)), run.document["recording"], "-o",
            shipped});
  EXPECT_EQ(entry_in(read_table(shipped), "PAPI_L3_LDM").formula.text(), "MEM_LOAD_RETIRED:L3_MISS");
  // The run's own table would go before the shipped one.
  EXPECT_TRUE(run.document["table"].is_null());
}

TEST(OtherModelsMemory, APartnerThatTimeRefutesCostsItsStoresToo) {
  SKIP_WITHOUT_PARTNER();
  // Lines that the partner only reads stay in this core's L1.
  const std::string partner = "partner = { body = 'mov rax, [rdi]', passes = 512 }\n";
  const OwnSuite suite(
      x86_kernel("loads", "mov r14, [r14]", "l2d_load_misses = 1",
                 partner + "memory = { fill = 'chain' }\n") +
          x86_kernel("stores", "mov [rdi], rax; mfence", "stores = 1, l2d_store_misses = 1", partner),
      "presets = ['PAPI_L2_STM']\n");
  const auto document = json_of(run_program(on_pmu("icx", {"cat-run", suite.path("suite.toml"), "--source",
                                                           "traced", "-o", suite.path("out"), "--json"})));
  EXPECT_EQ(document["kernels"][1]["confirmed"], false);
  EXPECT_EQ(document["kernels"][1]["reason"], "loads was too fast with the same partner");
}

TEST(OtherModelsMemory, AJobWithOneCoreCannotVerifyWhatNeedsTwo) {
  SKIP_WITHOUT_PARTNER();
  const ScratchFolder folder;
  const auto suite = folder.write("suite.toml", "kernels = ['" + source_path("kernels/cache").string() +
                                                    "']\npresets = ['PAPI_L1_LDM']\n");
  const auto fit = json_of(run_program(
      on_pmu("--seed 0 icx", {"taskset", "-c", "0", "cat-run", suite, "-e", "MEM_LOAD_RETIRED:L1_MISS", "-o",
                              folder.path(), "--json"})))["fits"][0];
  EXPECT_EQ(fit["verdict"], "undetermined");
  EXPECT_THAT(fit["reason"].get<std::string>(), testing::HasSubstr("loads of clean lines of a near core"));
}

}  // namespace catkit::test
