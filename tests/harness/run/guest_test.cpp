#include "catkit/harness/recording/recording.hpp"
#include "catkit/tests/support/own_suite.hpp"

namespace catkit::test {

using testing::HasSubstr;

TEST(CatRunInGuest, SweepsLibpfmsEventsAndVerifiesInstructionsOnly) {
  SKIP_WITHOUT_GUEST();
  const ScratchFolder out;
  const auto result = run_in_guest("cat-run suites/flops.toml -o /out --json", {"--out", out.path()});
  const auto document = json_of(result);
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(document["source"], "hardware");
  EXPECT_EQ(document["pmu"], "arm_n1");
  EXPECT_EQ(document["notes"], Json::array()) << "every counter works";
  for (const auto& fit : document["fits"])
    EXPECT_EQ(fit["verdict"] == "verified", fit["preset"] == "PAPI_TOT_INS") << fit;
  const auto instructions = entry_named(document["fits"], "PAPI_TOT_INS", "preset");
  EXPECT_EQ(instructions["terms"], Json({{"INST_RETIRED", 1}}));
  EXPECT_THAT(instructions["alternatives"].dump(), HasSubstr("CPU_CYCLES"));

  const auto recording = read_recording(out.path() / std::filesystem::path(document["recording"]).filename());
  EXPECT_GT(recording.dropped.size(), 100);
  EXPECT_EQ(recording.machine.hypervisor, "QEMU");
  // The emulator counts instructions exactly, which confirms each kernel's declared number too.
  const auto column =
      std::ranges::find(recording.events, "INST_RETIRED", &RecordedEvent::name) - recording.events.begin();
  for (const auto& kernel : recording.kernels) {
    if (kernel.status != KernelStatus::ok) continue;
    EXPECT_NEAR(kernel.readings.at(column).value.value(), kernel.expect.at("instructions"), 1e-6)
        << kernel.name;
  }
}

TEST(CatRunInGuest, TheRawSearchRediscoversInstructionsAndItsTableServesCatStat) {
  SKIP_WITHOUT_GUEST();
  // libpfm4 has no table for this CPU model, and the mount hides the names that sysfs gives. The event list
  // is for other CPUs. The emulator is too slow for 16 bits of codes.
  const auto result = run_in_guest(
      R"(
    mount -t tmpfs none /sys/bus/event_source/devices/armv8_pmuv3*/events
    echo config:0-4 >field; mount --bind field /sys/bus/event_source/devices/armv8_pmuv3*/format/event
    mkdir -p lists/other; echo '[{"EventName": "A", "EventCode": "8"}]' >lists/other/a.json
    printf 'CPU,Version,Folder,Type\n0x00000000410fd0c0,v1,other,core\n' >lists/mapfile.csv
    CATKIT_EVENT_LISTS=lists cat-run suite.toml -o . --json
    CATKIT_PRESETS=$(echo mine-*.toml) cat-stat -e PAPI_TOT_INS --json -- true >&2)",
      {"--cpu", "max,pauth=off,sve256=on", "--add", source_path("tests/harness/run/guest/suite.toml"),
       "--add", source_path("tests/harness/run/guest/kernels.toml")});
  const auto document = json_of(result);
  EXPECT_THAT(document["pmu"].get<std::string>(), testing::StartsWith("arm-"));
  const auto& fit = document["fits"][0];
  EXPECT_EQ(fit["verdict"], "verified");
  // The emulator counts a cycle for each instruction, so the two cannot be told apart.
  const std::set<Json> found{fit["terms"], fit["alternatives"].at(0)};
  EXPECT_EQ(found, (std::set<Json>{{{"r8", 1}}, {{"r11", 1}}}));
  EXPECT_GT(Json::parse(result.err.substr(result.err.find('{')))["counts"][0]["value"], 1000);
}

TEST(CatRunInGuest, ADeniedPmuIsNoReasonToFallBack) {
  SKIP_WITHOUT_GUEST();
  const auto result = run_in_guest(
      "mkdir /etc; echo user:x:1000:1000::/:/bin/sh >/etc/passwd; su user -c '/catkit/bin/cat-run flops'",
      {"--paranoid", "3"});
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, HasSubstr("perf_event_paranoid"));
}

}  // namespace catkit::test
