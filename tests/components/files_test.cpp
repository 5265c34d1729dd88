// What can happen to a counter's file: none of it may give a wrong number or a silent zero.
#include <sys/stat.h>

#include "catkit/tests/components/trees.hpp"

namespace catkit {
Component& memory_component();
}

namespace catkit::test {
namespace {

const std::string ib_port = "sys/class/infiniband/mlx4_0/ports/1/counters/";
const std::string sensor_chip = "sys/class/hwmon/hwmon0/";

TEST(CounterFiles, ANarrowCounterAtAllOnesIsSaturated) {
  RUN_IN_OWN_TREE();
  for (const char* file :
       {"port_xmit_data", "port_rcv_data", "symbol_error", "link_downed", "local_link_integrity_errors"})
    put_line(ib_port + file, "10");
  std::vector<std::string> names;
  for (const char* name :
       {"port_xmit_bytes", "port_rcv_bytes", "symbol_error", "link_downed", "local_link_integrity_errors"})
    names.push_back(std::string("infiniband:::mlx4_0:1:") + name);
  EventSet set(names);
  set.start();
  put_line(ib_port + "port_xmit_data", "4294967295");
  put_line(ib_port + "port_rcv_data", "4294967306");  // this one has 64 bits
  put_line(ib_port + "symbol_error", "65535");
  put_line(ib_port + "link_downed", "255");
  put_line(ib_port + "local_link_integrity_errors", "15");
  EXPECT_THAT(shown(set.lap()),
              ElementsAre("saturated", "17179869184", "saturated", "saturated", "saturated"));
  put_line(ib_port + "link_downed", "1");  // an administrator has cleared it
  EXPECT_THAT(shown(set.lap()), ElementsAre("saturated", "0", "saturated", "unstable", "saturated"));
  put_line(ib_port + "link_downed", "3");
  EXPECT_EQ(shown(set.read())[3], "2");
  put_line(ib_port + "link_downed", "255");
  EXPECT_EQ(shown(set.read())[3], "saturated");
  put_line(ib_port + "link_downed", "20");  // cleared again, and already past where it was
  EXPECT_EQ(shown(set.stop())[3], "unstable");
}

TEST(CounterFiles, TextThatIsNoNumberCostsOnlyThatRead) {
  RUN_IN_OWN_TREE();
  put_line(ib_port + "port_rcv_packets", "100");
  put_line(sensor_chip + "temp1_input", "41000");
  EventSet set({"infiniband:::mlx4_0:1:port_rcv_packets", "hwmon:::hwmon0:temp1"});
  set.start();
  for (const char* text :
       {"", " ", "N/A (no PMA)", "12abc", "1.5", "0x10", "7 8", "7\n8", "-", "99999999999999999999"}) {
    put_line(ib_port + "port_rcv_packets", text);
    put_line(sensor_chip + "temp1_input", text);
    EXPECT_THAT(shown(set.read()), ElementsAre("unreadable", "unreadable")) << text;
    EXPECT_THAT(trial_of("hwmon:::hwmon0:temp1"), HasSubstr("no number")) << text;
  }
  put_line(ib_port + "port_rcv_packets", " 107\r");
  put_line(sensor_chip + "temp1_input", "-12500");
  EXPECT_THAT(shown(set.stop()), ElementsAre("7", "-12.5"));
}

TEST(CounterFiles, AFileThatVanishesIsUnreadableAndItsCountDoesNotResume) {
  RUN_IN_OWN_TREE();
  put_line(ib_port + "port_rcv_packets", "100");
  put_line(sensor_chip + "fan1_input", "900");
  EventSet set({"infiniband:::mlx4_0:1:port_rcv_packets", "hwmon:::hwmon0:fan1"});
  set.start();
  std::filesystem::remove_all(in_tree("sys"));
  EXPECT_THAT(shown(set.read()), ElementsAre("unreadable", "unreadable"));
  put_line(ib_port + "port_rcv_packets", "500");
  put_line(sensor_chip + "fan1_input", "950");
  EXPECT_THAT(shown(set.lap()), ElementsAre("unreadable", "950"));
  write_file(in_tree(ib_port + "port_rcv_packets"), "503\n");  // replaced, not rewritten
  EXPECT_THAT(shown(set.stop()), ElementsAre("3", "950"));
}

TEST(CounterFiles, ACopyThatIsMovedAwayOrRelinkedIsNotReadUnderItsOldName) {
  RUN_IN_OWN_TREE();
  put_line(ib_port + "port_rcv_packets", "100");
  put_line("sys/devices/old/temp1_input", "40000");
  put_line("sys/devices/new/temp1_input", "60000");
  const auto chip = in_tree("sys/class/hwmon/hwmon0");
  std::filesystem::create_directories(chip.parent_path());
  std::filesystem::create_symlink(in_tree("sys/devices/old"), chip);
  EventSet set({"infiniband:::mlx4_0:1:port_rcv_packets", "hwmon:::hwmon0:temp1"});
  set.start();
  std::filesystem::rename(in_tree("sys/class/infiniband/mlx4_0"), in_tree("sys/mlx4_0"));
  std::filesystem::remove(chip);
  EXPECT_THAT(shown(set.read()), ElementsAre("unreadable", "unreadable"));
  std::filesystem::create_symlink(in_tree("sys/devices/new"), chip);
  EXPECT_THAT(shown(set.stop()), ElementsAre("unreadable", "60"));
}

TEST(CounterFiles, APortCounterOfUnknownWidthIsSaturatedAtEitherLimit) {
  RUN_IN_OWN_TREE();
  put_line(ib_port + "unicast_rcv_packets", "4294967295");
  put_line(ib_port + "../hw_counters/out_of_buffer", "4294967295");
  put_line(ib_port + "../hw_counters/rx_bytes", "18446744073709551615");
  put_line(ib_port + "../counters_ext/port_rcv_packets_64", "4294967295");
  std::vector<std::string> names;
  for (const char* name : {"unicast_rcv_packets", "out_of_buffer", "rx_bytes", "port_rcv_packets_64"})
    names.push_back(std::string("infiniband:::mlx4_0:1:") + name);
  EXPECT_THAT(read_once(names), ElementsAre("saturated", "saturated", "saturated", "0"));
}

TEST(CounterFiles, ACounterThatWasResetStaysUnstableAfterItCatchesUp) {
  RUN_IN_OWN_TREE();
  put_interfaces({{"eth0", 5000}, {"veth0", 10}});
  EventSet set({"net:::eth0:rx:bytes", "net:::veth0:rx:bytes"});
  set.start();
  put_interfaces({{"veth0", 30}, {"eth0", 40}});
  EXPECT_THAT(shown(set.read()), ElementsAre("unstable", "20"));
  put_interfaces({{"eth0", 9000}});
  EXPECT_THAT(shown(set.lap()), ElementsAre("unstable", "unreadable"));
  put_interfaces({{"eth0", 9001}, {"veth0", 70}});
  EXPECT_THAT(shown(set.stop()), ElementsAre("1", "unreadable"));
}

TEST(CounterFiles, AnyInterfaceNameSurvivesListsAndFormulas) {
  RUN_IN_OWN_TREE();
  const auto put_all = [](long step) {
    std::vector<std::pair<std::string, long>> all;
    for (const char* name : {"br-1a2b", "br_1a2b", "eth0.100", "a,b", "x+y", "ETH0.100"})
      all.emplace_back(name, step * static_cast<long>(all.size() + 1));
    put_interfaces(all);
  };
  put_all(0);
  EventSet set(split_event_list(
      "net:::br-1a2b:rx:bytes,br-1a2b:rx:bytes,net:::a_b:rx:bytes,{net:::a,b:rx:bytes},"
      "net:::x+y:rx:bytes,net:::ETH0.100:rx:bytes,"
      "{net:::br-1a2b:rx:bytes} + 10 * net:::br_1a2b:rx:bytes + 100 * net:::eth0.100:rx:bytes"));
  set.start();
  put_all(1);
  EXPECT_THAT(shown(set.stop()), ElementsAre("1", "1", "4", "4", "5", "6", "321"));
}

TEST(CounterFiles, ASensorIsALevelUnlessItIsEnergyAndVoidWhileItReportsAFault) {
  RUN_IN_OWN_TREE();
  put_line(sensor_chip + "name", "power meter, rear");
  const auto put_all = [](const std::string& number, const std::string& fault) {
    for (const char* file : {"power1_average", "curr1_input", "energy1_input", "temp1_input"})
      put_line(sensor_chip + file, number);
    put_line(sensor_chip + "temp1_fault", fault);
  };
  put_all("1000000", "0");
  std::vector<std::string> names;
  for (const char* name : {"power1_average", "curr1", "energy1", "temp1"})
    names.push_back(std::string("hwmon:::power_meter__rear:") + name);
  EventSet set(names);
  set.start();
  put_all("3500000", "1");
  EXPECT_THAT(shown(set.stop()), ElementsAre("3.5", "3500", "2.5", "unreadable"));
}

TEST(CounterFiles, ChipsOfOneNameAreNumberedByDeviceNotByTheOrderOfProbing) {
  RUN_IN_OWN_TREE();
  for (const auto& [entry, socket] : {std::pair(0, 1), std::pair(1, 0)}) {
    const auto device = fmt::format("sys/devices/platform/coretemp.{}", socket);
    const auto folder = fmt::format("{}/hwmon/hwmon{}", device, entry);
    put_line(folder + "/name", "coretemp");
    put_line(folder + "/temp1_input", socket == 0 ? "40000" : "60000");
    std::filesystem::create_directories(in_tree("sys/class/hwmon"));
    std::filesystem::create_symlink(in_tree(device), in_tree(folder + "/device"));
    std::filesystem::create_symlink(in_tree(folder), in_tree(fmt::format("sys/class/hwmon/hwmon{}", entry)));
  }
  EXPECT_THAT(read_once({"hwmon:::coretemp.0:temp1", "hwmon:::coretemp.1:temp1"}), ElementsAre("40", "60"));
}

TEST(CounterFiles, DeniedAccessIsRefusedWithItsRemedy) {
  RUN_IN_OWN_TREE();
  put_zone(rapl_zone + "0", "package-0");
  put_line(sensor_chip + "temp1_input", "1");
  put_line(ib_port + "link_downed", "1");
  put_line("proc/self/io", "rchar: 1");
  put_interfaces({{"lo", 1}});
  for (const auto& file : {rapl_zone + "0/energy_uj", sensor_chip + "temp1_input", ib_port + "link_downed",
                           std::string("proc/self/io")})
    ::chmod(in_tree(file).c_str(), ::geteuid() == 0 ? 0400 : 0);
  ::chmod(in_tree(rapl_zone + "0/constraint_0_power_limit_uw").c_str(), 0444);
  become_nobody();
  for (const char* name : {"energy:::package0", "energy:::packages", "rapl:::PACKAGE_ENERGY:PACKAGE0",
                           "hwmon:::hwmon0:temp1", "infiniband:::mlx4_0:1:link_downed", "io:::rchar"})
    EXPECT_THAT(trial_of(name), testing::StartsWith("denied: ")) << name;
  const auto absence = find_component("energy").get().absence().value_or(Refused(Status::counted, {}, ""));
  EXPECT_EQ(absence.status(), Status::denied);
  EXPECT_THAT(absence.what(), HasSubstr("energy_uj: Permission denied; only root may"));
  EXPECT_THAT(read_once({"energy:::package0:limit:long_term"}), ElementsAre("125"));
  EXPECT_THAT([] { PowerLimit("package0", 50); },
              testing::ThrowsMessage<Refused>(HasSubstr("it takes root")));
}

TEST(CounterFiles, TheExampleComponentOfTheManualWorks) {
  RUN_IN_OWN_TREE();
  put_line("proc/meminfo", "MemTotal:  9 kB\nMemAvailable:    2048 kB\nDirty:  3 kB");
  auto& component = memory_component();
  EXPECT_FALSE(component.absence());
  std::vector<EventRequest> requests;
  for (const auto& event : component.events()) requests.push_back({event.name});
  const auto counters = component.open(requests, {});
  std::vector<Value> values(2);
  counters->start();
  counters->read(values);
  EXPECT_THAT(shown(values), ElementsAre("2097152", "3072"));
}

}  // namespace
}  // namespace catkit::test
