// The topology of this machine, and of made-up ones that hwloc reads in its place.
#include "catkit/harness/recording/recording.hpp"
#include "catkit/tests/harness/engine/fixtures.hpp"

namespace catkit::test {
namespace {

/// Two unlike sockets: 2 large cores of 2 threads with an L3, and 4 small ones with none.
std::string mixed_machine() {
  return "HWLOC_XMLFILE=" + source_path("tests/harness/engine/machines/mixed.xml").string();
}

Json topology_in(const std::vector<std::string>& environment) {
  return json_of(run_tool({"cat-events", "-c", "sysdetect", "--json"}, environment)).at("topology");
}

/// Each event's value, as cat-stat gives it.
Json sysdetect_levels(const std::vector<std::string>& names, const std::string& machine) {
  std::string list;
  for (const auto& name : names) list += "sysdetect:::" + name + ",";
  const auto document = json_of(run_tool({"cat-stat", "--json", "-e", list, "--", "true"}, {machine}));
  Json levels;
  for (const auto& count : document.at("counts")) levels.push_back(count["value"]);
  return levels;
}

TEST(Sysdetect, AgreesWithLibcOnThisMachineAndIsNeverSubtracted) {
  EventSet set{"sysdetect:::cpus", "sysdetect:::CPUS / 2"};
  set.start();
  set.lap();
  const auto values = set.stop();
  EXPECT_EQ(values[0].integer(), ::sysconf(_SC_NPROCESSORS_ONLN));
  EXPECT_EQ(values[1].number(), ::sysconf(_SC_NPROCESSORS_ONLN) / 2.0);
  EXPECT_EQ(values[0].kind(), EventKind::gauge);
}

TEST(Sysdetect, NeverShowsThisMachineInPlaceOfOneThatCannotBeRead) {
  for (const std::string setting :
       {"HWLOC_XMLFILE=missing.xml", "HWLOC_SYNTHETIC=nonsense", "HWLOC_FSROOT=missing"}) {
    const auto document = json_of(run_tool({"cat-events", "-c", "sysdetect", "--json"}, {setting}));
    EXPECT_FALSE(document.contains("topology")) << setting;
    EXPECT_THAT(document.at("components")[0].value("reason", ""), testing::HasSubstr(setting));
  }
}

TEST(Sysdetect, LoadsHwlocOnlyWhenAnEventNeedsIt) {
  EXPECT_EQ(run_program({workload(), "lazy", "libhwloc", "sysdetect:::cores"}).status, 0);
}

TEST(Sysdetect, CountsTheSocketsNodesAndCachesOfALargeMachine) {
  const std::string machine =
      "HWLOC_SYNTHETIC=pack:2 numa:4(memory=8589934592) l3:2(size=33554432) l2:8(size=1048576) "
      "l1d:1(size=49152) l1i:1(size=32768) core:1 pu:2";
  EXPECT_EQ(sysdetect_levels({"sockets", "numa_nodes", "cores", "cpus", "core_types", "gpus", "memory_bytes",
                              "l1d_bytes", "l1i_bytes", "l2_bytes", "l3_bytes", "line_bytes"},
                             machine),
            Json({2, 8, 128, 256, 1, 0, 64LL << 30, 48 << 10, 32 << 10, 1 << 20, 32 << 20, 64}));
  const auto text = run_tool({"cat-events", "--topology"}, {machine}).out;
  EXPECT_THAT(text, HasSubstr("2 sockets, 128 cores, 256 CPUs"));
  EXPECT_THAT(text, HasSubstr("16 x 32 MiB, 64-byte lines, each shared by 8 cores\n"));
  EXPECT_THAT(text, HasSubstr("8 GiB, near CPUs 224-255\n"));
}

TEST(Sysdetect, FindsCoreTypesAndGpusAndNoOtherDevice) {
  const auto topology = topology_in({mixed_machine()});
  EXPECT_EQ(topology["core_types"], Json::parse(R"([
    {"name": "IntelAtom", "cores": 4, "max_mhz": 3900, "cpus": [4, 5, 6, 7]},
    {"name": "IntelCore", "cores": 2, "max_mhz": 5200, "cpus": [0, 1, 2, 3]}])"));
  EXPECT_EQ(topology["gpus"], Json::parse(R"([
    {"vendor": "NVIDIA", "name": "GH100", "pci_id": "10de:2330", "pci_address": "0000:01:00.0", "numa_nodes": [0]},
    {"vendor": "AMD", "name": "", "pci_id": "1002:74a1", "pci_address": "0000:81:00.0", "numa_nodes": [2]}])"));
  EXPECT_EQ(topology["cores"], Json::parse("[[0, 1], [2, 3], [4], [5], [6], [7]]"));
  EXPECT_EQ(topology["caches"][1], Json::parse(R"({"level": 2, "holds": "both", "bytes": 2097152,
    "line_bytes": 64, "ways": 16, "cores": 4, "count": 1, "cpus": [4, 5, 6, 7]})"));
}

TEST(Sysdetect, GivesNoOneSizeForCachesThatDiffer) {
  EXPECT_EQ(sysdetect_levels({"l2_bytes:cpu=3", "l2_bytes:cpu=7", "l3_bytes:cpu=0", "cores:type=0",
                              "memory_bytes:node=2", "line_bytes"},
                             mixed_machine()),
            Json({1280 << 10, 2 << 20, 30 << 20, 4, 32LL << 30, 64}));
  for (const std::string name : {"sysdetect:::l2_bytes", "sysdetect:::l3_bytes"}) {
    const auto event =
        json_of(run_tool({"cat-events", "-e", name, "--json"}, {mixed_machine()}))["events"][0];
    EXPECT_EQ(event["status"], "unsupported");
    EXPECT_THAT(event["reason"], HasSubstr(name + ":cpu=N"));
  }
  EXPECT_EQ(run_tool({"cat-events", "-e", "sysdetect:::l3_bytes:cpu=4"}, {mixed_machine()}).status, 2);
}

TEST(Sysdetect, TakesCoreTypesFromTheKernelWhereHwlocNamesNone) {
  const FakeMachine machine;
  machine.alder_lake();
  const auto types = topology_in({machine.setting(), "HWLOC_SYNTHETIC=pack:1 core:24 pu:1"})["core_types"];
  ASSERT_EQ(types.size(), 2);
  EXPECT_EQ(types[0]["name"], "cpu_core");
  EXPECT_EQ(types[1]["name"], "cpu_atom");
  EXPECT_EQ(types[1]["cores"], 8);
}

TEST(Sysdetect, SaysWhyItIsAbsentWhereHwlocCannotBeLoaded) {
  const ScratchFolder folder;
  folder.write("libhwloc.so.15", "no library");
  const std::vector environment{"LD_LIBRARY_PATH=" + folder.path().string()};
  const auto listing = json_of(run_tool({"cat-events", "-c", "sysdetect", "--json"}, environment));
  EXPECT_EQ(listing["components"][0]["available"], false);
  EXPECT_THAT(listing["components"][0]["reason"], HasSubstr("install hwloc"));
  EXPECT_FALSE(listing.contains("topology"));
  EXPECT_EQ(run_tool({"cat-events", "--topology"}, environment).status, 3);
}

TEST(Sysdetect, ATopologyIsStoredWholeAndOlderRecordingsHaveNone) {
  auto stored = Json::parse(read_file(source_path("results/GH100/gpu-flops.json")));
  const ScratchFolder folder;
  stored["machine"].erase("topology");
  EXPECT_FALSE(read_recording(folder.write("old.json", stored.dump())).machine.topology);
  stored["machine"]["topology"] = topology_in({mixed_machine()});
  const auto again = Json::parse(json_text(read_recording(folder.write("new.json", stored.dump()))));
  EXPECT_EQ(again["machine"], stored["machine"]);
}

}  // namespace
}  // namespace catkit::test
