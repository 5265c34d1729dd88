// Public copies of /sys and /proc from real machines: every counter and sensor in them reads as its file
// says.
#include "catkit/base/text.hpp"
#include "catkit/tests/components/trees.hpp"

namespace catkit::test {
namespace {

void copy_sample(const std::string& name) {
  const auto top = shared_path("sysfs-samples/" + name);
  for (const auto& entry : std::filesystem::recursive_directory_iterator(top)) {
    if (entry.is_regular_file())
      put_line(entry.path().lexically_relative(top), read_system_file(entry.path()).value_or(""));
  }
}

std::vector<std::string> listed(const std::string& component) {
  std::vector<std::string> names;
  for (const auto& event : list_events(find_component(component))) names.push_back(event.name);
  return names;
}

/// Moves each counter file of each port on by a number of its own. Returns how many were as expected.
int check_every_port_counter() {
  std::vector<std::string> names;
  std::vector<std::string> expected;
  std::vector<std::pair<std::string, std::string>> changes;
  int refused = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(in_tree("sys/class/infiniband"))) {
    const std::string path = entry.path().lexically_relative(system_root());
    const auto parts = split(path, '/');  // sys/class/infiniband/DEVICE/ports/PORT/FOLDER/COUNTER
    if (parts.size() != 8 || parts[7] == "lifespan") continue;
    auto name = fmt::format("infiniband:::{}:{}:{}", parts[3], parts[5], parts[7]);
    const bool words = name.find("_data") != std::string::npos;
    if (words) name.replace(name.find("_data"), 5, "_bytes");
    const auto text = line_in(path);
    if (text.starts_with("N/A")) {
      EXPECT_THAT(trial_of(name), testing::StartsWith("unreadable: " + name));
      EXPECT_THAT(trial_of(name), HasSubstr("N/A (no PMA)"));
      ++refused;
      continue;
    }
    const long step = 1 + static_cast<long>(names.size()) % 13;
    names.push_back(name);
    expected.push_back(text == "4294967295" ? "saturated" : std::to_string(words ? 4 * step : step));
    if (text != "4294967295") changes.emplace_back(path, std::to_string(std::stol(text) + step));
  }
  EventSet set(names);
  set.start();
  for (const auto& [path, text] : changes) put_line(path, text);
  EXPECT_EQ(shown(set.stop()), expected);
  EXPECT_EQ(listed("infiniband").size(), names.size() + refused);
  return static_cast<int>(names.size()) + refused;
}

TEST(SampleTrees, NodeExportersSensorsAndPorts) {
  SKIP_WITHOUT_SHARED();
  RUN_IN_OWN_TREE();
  copy_sample("node_exporter");
  std::map<std::string, std::string> expected{
      {"applesmc:fan1", "0"},        {"applesmc:fan2", "1998"},     {"nct6779:fan2", "1098"},
      {"nct6779:in0", "0.792"},      {"nct6779:in1", "1.024"},      {"hwmon4:freq1", "214000000"},
      {"hwmon4:freq2", "300000000"}, {"hwmon4:temp1", "55"},        {"hwmon4:temp2", "54"},
      {"mt7996_phy0_0:temp1", "55"}, {"mt7996_phy0_1:temp1", "56"}, {"mt7996_phy0_2:temp1", "57"}};
  for (const int chip : {0, 1}) {
    int sensor = 0;
    for (const char* degrees : {"55", "54", "52", "53", "50"})
      expected[fmt::format("coretemp.{}:temp{}", chip, ++sensor)] = degrees;
  }
  std::map<std::string, std::string> found;
  for (const auto& name : listed("hwmon")) found[name.substr(8)] = read_once({name})[0];
  EXPECT_EQ(found, expected);
  EXPECT_THAT(
      read_once({"hwmon:::coretemp.1:Core_1", "hwmon:::applesmc:Right side", "coretemp:::hwmon0:temp2_input",
                 "hwmon3:in0_input", "hwmon:::coretemp.0:temp1 - hwmon:::coretemp.0:temp5"}),
      ElementsAre("52", "1998", "54000", "792", "5"));
  EXPECT_THROW(describe_event("hwmon:::hwmon4:foosensor"), UnknownEvent) << "two sensors have that label";
  EXPECT_EQ(check_every_port_counter(), 57);
}

TEST(SampleTrees, ProcfsPorts) {
  SKIP_WITHOUT_SHARED();
  RUN_IN_OWN_TREE();
  copy_sample("procfs");
  EXPECT_EQ(check_every_port_counter(), 96);
}

TEST(SampleTrees, ProcfsZonesInterfacesAndProcess) {
  SKIP_WITHOUT_SHARED();
  RUN_IN_OWN_TREE();
  copy_sample("procfs");
  EXPECT_EQ(listed("net").size(), 4 * 16);
  EXPECT_THAT(listed("energy"),
              testing::Not(testing::Contains("energy:::package0:core:max_limit:long_term")));
  EXPECT_THAT(read_once({"energy:::package0:limit:short_term", "energy:::package10:max_limit:long_term",
                         "energy:::package0:window:long_term", "energy:::package0:core:enabled",
                         "powercap:::TIME_WINDOW_A_US:ZONE0_SUBZONE0"}),
              ElementsAre("4090", "95", "999424", "0", "976"));
  const auto replace = [](const std::string& path, const std::string& from, const std::string& to) {
    auto text = line_in(path);
    put_line(path, text.replace(text.find(from), from.size(), to));
  };
  EventSet machine({"energy:::package0", "energy:::package0:core", "energy:::package10", "energy:::packages",
                    "net:::vethf345468:rx:bytes", "net:::eth0:tx:packets", "net:::docker0:rx:bytes"});
  EventSet process({"io:::rchar", "io:::write_bytes", "io:::cancelled_write_bytes", "net:::eth0:tx:bytes"},
                   {.scope = {.target = Target::process, .id = 26231}});
  machine.start();
  process.start();
  put_line(rapl_zone + "0/energy_uj", "240424366267");
  put_line(rapl_zone + "0:0/energy_uj", "118822784256");
  put_line(rapl_zone + "a/energy_uj", "279037417");  // 22 kJ later, past the end of its range
  replace("proc/net/dev", "     648", "12345678901");
  replace("proc/net/dev", "732147", "732150");
  replace("proc/26231/net/dev", "648", "700");
  replace("proc/26231/io", "750339", "750439");
  replace("proc/26231/io", "-1024", "3072");
  EXPECT_THAT(shown(machine.stop()), ElementsAre("2", "1.5", "22000", "22002", "12345678253", "3", "0"));
  EXPECT_THAT(shown(process.stop()), ElementsAre("100", "0", "4096", "52"));
}

TEST(SampleTrees, CatEventsSaysWhyEachComponentIsAbsent) {
  SKIP_WITHOUT_SHARED();
  const auto listing =
      json_of(run_tool({"cat-events", "--components", "--json"},
                       {"CATKIT_SYSROOT=" + shared_path("sysfs-samples/go-perfevent").string()}));
  std::map<std::string, std::string> reasons;
  for (const auto& component : listing["components"]) {
    if (component["available"] == false) reasons[component["name"]] = component["reason"];
  }
  EXPECT_THAT(reasons["energy"], HasSubstr("/sys/class/powercap"));
  EXPECT_EQ(reasons["rapl"], reasons["energy"]);
  EXPECT_THAT(reasons["hwmon"], HasSubstr("/sys/class/hwmon"));
  EXPECT_THAT(reasons["infiniband"], HasSubstr("/sys/class/infiniband"));
  EXPECT_THAT(reasons["net"], HasSubstr("/proc/net/dev"));
  EXPECT_THAT(reasons["io"], HasSubstr("proc/self/io"));
}

}  // namespace
}  // namespace catkit::test
