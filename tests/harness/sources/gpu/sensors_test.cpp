#include "catkit/tests/harness/sources/gpu/refusal.hpp"
#include "catkit/tests/harness/sources/gpu/stand_ins.hpp"

namespace catkit::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

double level(const std::string& event) {
  EventSet set({event});
  set.start();
  return set.stop()[0].number().value_or(-1);
}

Value energy_between(const std::string& event, const char* before, const char* after) {
  setenv("STAND_IN_ENERGY", before, 1);
  EventSet set({event});
  set.start();
  setenv("STAND_IN_ENERGY", after, 1);
  return set.stop()[0];
}

TEST(Nvml, GivesEachLevelInItsUnitAndNeverSubtractsIt) {
  WITH_GPUS("good");
  const std::map<std::string, double> expected{{"power", 250.5},
                                               {"power_limit", 700},
                                               {"temperature", 41},
                                               {"clock", 1.98e9},
                                               {"memory_clock", 2.619e9},
                                               {"memory_used", 5368709120},
                                               {"memory_total", 85899345920},
                                               {"utilization", 97},
                                               {"memory_utilization", 12}};
  for (const auto& [name, value] : expected) EXPECT_DOUBLE_EQ(level("nvml:::" + name), value) << name;
}

TEST(Nvml, EnergyOfAShortIntervalIsAnEstimateInJoules) {
  WITH_GPUS("good");
  const auto energy = energy_between("nvml:::energy", "9000000000", "9000013500");
  EXPECT_NEAR(energy.number().value_or(0), 13.5, 1e-6);
  EXPECT_EQ(energy.status(), Status::scaled);
}

TEST(Nvml, EnergyThatWasNotUpdatedOrWentBackIsNoNumber) {
  WITH_GPUS("good");
  EXPECT_EQ(energy_between("nvml:::energy", "5000", "5000").status(), Status::not_scheduled);
  EXPECT_EQ(energy_between("nvml:::energy", "5000", "20").status(), Status::unstable);
}

TEST(Nvml, WithNoDeviceNamedReadsTheGpuThatCudaWouldUse) {
  WITH_GPUS("good,good,good");
  EXPECT_DOUBLE_EQ(level("nvml:::power"), 450.5);
  EXPECT_DOUBLE_EQ(level("NVML:::Power:Device=1"), 350.5);
}

TEST(Nvml, AFaultyGpuDoesNotDisableTheOthers) {
  WITH_GPUS("old,denied,lost,good");
  EXPECT_THAT(refusal({"nvml:::energy:device=0"}),
              StartsWith("unsupported: GPU 0 gives no energy: Not Supported"));
  EXPECT_THAT(refusal({"nvml:::energy:device=1"}), StartsWith("denied: "));
  EXPECT_THAT(refusal({"nvml:::power:device=2"}), HasSubstr("NVML error 15"));
  EXPECT_THAT(refusal({"nvml:::power:device=4"}), HasSubstr("there is no GPU 4"));
  EXPECT_EQ(refusal({"nvml:::power:device=0", "nvml:::energy:device=3"}), "opened");
}

TEST(Nvml, AGpuThatIsLostWhileCountingGivesNoNumber) {
  WITH_GPUS("good");
  EventSet set({"nvml:::energy", "nvml:::power"});
  set.start();
  setenv("STAND_IN_GPUS", "lost", 1);
  for (const auto& value : set.stop()) EXPECT_FALSE(value.has_number());
}

TEST(GpuSensors, SayWhyWhenTheLibraryHasNoDriver) {
  WITH_GPUS("");
  EXPECT_THAT(refusal({"nvml:::power"}), HasSubstr("Driver Not Loaded"));
  EXPECT_THAT(refusal({"rocm_smi:::power"}), HasSubstr("RSMI_STATUS_INIT_ERROR"));
}

TEST(GpuSensors, RefuseMisspeltNamesAndQualifiers) {
  EXPECT_THAT([] { describe_event("nvml:::enrgy"); },
              testing::ThrowsMessage<UnknownEvent>(HasSubstr("\"energy\"")));
  for (const auto* name : {"nvml:::power:device=", "nvml:::power:device=x", "rocm_smi:::power:gpu=1"}) {
    EXPECT_THROW(describe_event(name), InputError) << name;
  }
}

TEST(RocmSmi, GivesEachLevelInItsUnitWithEitherLayoutOfRates) {
  WITH_GPUS("good");
  const std::map<std::string, double> expected{
      {"temperature", 38.5},   {"junction_temperature", 45}, {"clock", 1.7e9},
      {"memory_clock", 1.6e9}, {"memory_used", 5368709120},  {"memory_total", 68719476736},
      {"utilization", 97},     {"memory_utilization", 12}};
  for (const std::string release : {"5", "6"}) {
    setenv("STAND_IN_ROCM", release.c_str(), 1);
    for (const auto& [name, value] : expected)
      EXPECT_DOUBLE_EQ(level("rocm_smi:::" + name), value) << name << release;
    EXPECT_DOUBLE_EQ(level("rocm_smi:::power"), release == "5" ? 91 : 92);
  }
}

TEST(RocmSmi, MultipliesEnergyByItsResolution) {
  WITH_GPUS("good");
  EXPECT_NEAR(energy_between("rocm_smi:::energy", "1000000", "3000000").number().value_or(0), 30.5, 1e-9);
}

TEST(RocmSmi, AsksWhichOfSeveralGpusIsMeant) {
  WITH_GPUS("old,denied,good");
  EXPECT_THAT(refusal({"rocm_smi:::power"}), HasSubstr("add :device=N"));
  EXPECT_THAT(refusal({"rocm_smi:::energy:device=0"}), StartsWith("unsupported: "));
  EXPECT_THAT(refusal({"rocm_smi:::energy:device=1"}), StartsWith("denied: "));
  EXPECT_EQ(refusal({"rocm_smi:::energy:device=2"}), "opened");
}

}  // namespace
}  // namespace catkit::test
