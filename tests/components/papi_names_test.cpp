// The file-reading components through papi.h, under PAPI's names and in PAPI's units.
#include <papi.h>

#include <thread>

#include "catkit/tests/components/traffic.hpp"
#include "catkit/tests/components/trees.hpp"

namespace catkit::test {
namespace {

int started_papi_set(const std::vector<const char*>& names) {
  int set = PAPI_NULL;
  EXPECT_EQ(PAPI_library_init(PAPI_VER_CURRENT), PAPI_VER_CURRENT);
  EXPECT_EQ(PAPI_create_eventset(&set), PAPI_OK);
  for (const char* name : names) EXPECT_EQ(PAPI_add_named_event(set, name), PAPI_OK) << name;
  EXPECT_EQ(PAPI_start(set), PAPI_OK);
  return set;
}

TEST(PapiNames, EachComponentGivesPapisUnits) {
  RUN_IN_OWN_TREE();
  const auto put_all = [](long step) {
    put_line(rapl_zone + "0/energy_uj", std::to_string(1'234'567 * step));
    put_line("sys/class/hwmon/hwmon3/temp1_input", "47125");
    put_line("sys/class/hwmon/hwmon3/in0_input", "792");
    put_line("sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data", std::to_string(100 * step));
    put_line("sys/class/infiniband/mlx5_0/ports/1/counters/symbol_error", std::to_string(65535 * step));
    put_line("proc/self/io", fmt::format("rchar: {}\nread_bytes: {}", 30 * step, 4096 * step));
    put_interfaces({{"lo", 77 * step}});
  };
  put_zone(rapl_zone + "0", "package-0");
  put_all(0);
  const std::vector<std::pair<const char*, long long>> expected{
      {"rapl:::PACKAGE_ENERGY:PACKAGE0", 1'234'567'000},
      {"ENERGY_UJ:ZONE0", 1'234'567},
      {"energy:::packages", 1'234'567'000},
      {"powercap:::POWER_LIMIT_A_UW:ZONE0", 125'000'000},
      {"energy:::package0:limit:long_term", 125'000},
      {"coretemp:::hwmon3:temp1_input", 47125},
      {"hwmon:::hwmon3:in0", 792},
      {"infiniband:::mlx5_0_1_ext:port_xmit_data", 100},
      {"infiniband:::mlx5_0:1:port_xmit_bytes", 400},
      {"mlx5_0_1:symbol_error", -1},
      {"net:::lo:rx:bytes", 77},
      {"io:::rchar", 30},
      {"READ_BYTES", 30},
      {"read_bytes", 4096}};
  std::vector<const char*> names(expected.size());
  std::ranges::transform(expected, names.begin(), [](const auto& entry) { return entry.first; });
  const int set = started_papi_set(names);
  put_all(1);
  std::vector<long long> values(names.size());
  EXPECT_EQ(PAPI_stop(set, values.data()), PAPI_ECLOST) << "one is saturated";
  for (std::size_t i = 0; i < names.size(); ++i) EXPECT_EQ(values[i], expected[i].second) << names[i];

  int code = PAPI_NATIVE_MASK;
  PAPI_event_info_t info;
  const int rapl = PAPI_get_component_index("rapl");
  EXPECT_STREQ(PAPI_get_component_info(rapl)->name, "rapl");
  ASSERT_EQ(PAPI_enum_cmp_event(&code, PAPI_ENUM_FIRST, rapl), PAPI_OK);
  ASSERT_EQ(PAPI_get_event_info(code, &info), PAPI_OK);
  EXPECT_STREQ(info.symbol, "rapl:::PACKAGE_ENERGY:PACKAGE0");
  EXPECT_STREQ(info.units, "nJ");
  EXPECT_EQ(info.component_index, rapl);
}

TEST(PapiNames, IoFollowsTheGranularityOfItsSet) {
  KnownIo io;
  const int thread = started_papi_set({"io:::rchar"});
  const int process = started_papi_set({"io:::rchar"});
  long long bytes = -1;
  PAPI_stop(process, &bytes);
  PAPI_option_t option{.granularity = {.eventset = process, .granularity = PAPI_GRN_PROC}};
  ASSERT_EQ(PAPI_set_opt(PAPI_GRANUL, &option), PAPI_OK);
  PAPI_reset(thread);
  PAPI_start(process);
  io();
  std::thread(std::ref(io)).join();
  PAPI_stop(thread, &bytes);
  EXPECT_EQ(bytes, 1000);
  PAPI_stop(process, &bytes);
  EXPECT_EQ(bytes, 2000);
  PAPI_shutdown();
}

TEST(PapiNames, WritingALimitSetsItUntilTheProgramEnds) {
  RUN_IN_OWN_TREE();
  put_zone(rapl_zone + "0", "package-0");
  put_zone(rapl_zone + "1", "package-1");
  const auto limits = [] {
    return line_in(rapl_zone + "0/constraint_0_power_limit_uw") + " " +
           line_in(rapl_zone + "1/constraint_0_power_limit_uw");
  };
  const auto program = [&] {
    const int set = started_papi_set({"powercap:::ENERGY_UJ:ZONE0", "powercap:::POWER_LIMIT_A_UW:ZONE0",
                                      "energy:::package1:limit:long_term"});
    std::string seen;
    for (auto values : {std::array{0LL, 90'000'000LL, 125'000LL}, std::array{0LL, 125'000'000LL, 70'500LL}}) {
      PAPI_write(set, values.data());
      seen += limits() + "; ";
    }
    std::fputs(seen.c_str(), stderr);
    std::exit(0);
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(0), "90000000 125000000; 125000000 70500000; ");
  EXPECT_EQ(limits(), "125000000 125000000");
}

}  // namespace
}  // namespace catkit::test
