#include "catkit/components/perf/catalog.hpp"

#include <fmt/core.h>
#include <linux/perf_event.h>

#include "catkit/components/perf/counters.hpp"
#include "catkit/components/perf/grouping.hpp"
#include "catkit/tests/harness/engine/fixtures.hpp"

namespace catkit::test {
namespace {

PerfEvent found_in(PerfCatalog& catalog, const std::string& name) {
  auto event = catalog.find(name);
  if (!event) throw std::runtime_error(name + " is unknown");
  return *event;
}

std::vector<GroupPlan> groups_for(PerfCatalog& catalog, const std::vector<std::string>& names,
                                  bool multiplex = false) {
  std::vector<GroupMember> members;
  members.reserve(names.size());
  for (const auto& name : names) members.push_back({found_in(catalog, name), 0, members.size()});
  return plan_perf_groups(members, multiplex);
}

template <typename Failure = InputError>
std::string refusal_of(PerfCatalog& catalog, const std::string& name) {
  try {
    catalog.find(name);
  } catch (const Failure& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Sysfs, ReadsSplitFieldsScalesAndUnitsOfTheSampleTree) {
  SKIP_WITHOUT_SHARED();
  PerfCatalog catalog(shared_path("sysfs-samples/go-perfevent"));
  EXPECT_EQ(found_in(catalog, "fake/splitevent=0xd/").config[0], 0b101001);
  EXPECT_EQ(found_in(catalog, "fake/scaled/").scale, 2.5e-10);
  EXPECT_EQ(found_in(catalog, "fake/united/").info.unit, "Joules");
  EXPECT_EQ(found_in(catalog, "mem-stores").config[0], 0x82d0);
  EXPECT_EQ(found_in(catalog, "cpu/mem-stores,cmask=2,inv,umask=1/").config[0], 0x028001d0);
  EXPECT_EQ(found_in(catalog, "r3c").info.generic, "cycles");
}

TEST(Sysfs, EncodesAmdsTwelveBitCodesAndRefusesWhatDoesNotFit) {
  const FakeMachine machine;
  machine.pmu("cpu", 4,
              {{"format/event", "config:0-7,32-35"},
               {"format/umask", "config:8-15"},
               {"events/open", "event=1,umask=?"}});
  PerfCatalog catalog(machine.root());
  const auto event = found_in(catalog, "cpu/event=0x1a0,umask=0x1e/k");
  EXPECT_EQ(event.info.encoding, "r100001ea0:k");
  EXPECT_EQ(attributes_of({event}, {}, true, false).exclude_user, 1);
  EXPECT_EQ(found_in(catalog, "cpu/open,umask=2/").config[0], 0x201);
  EXPECT_THAT(refusal_of(catalog, "cpu/open/"), HasSubstr("needs a value for umask"));
  EXPECT_THAT(refusal_of(catalog, "cpu/event=0x1000/"), HasSubstr("12 bits"));
  EXPECT_THAT(refusal_of(catalog, "cpu/evnt=1/"), HasSubstr("\"event\""));
}

TEST(Modes, AreRefusedOnAPmuThatCountsBothAlike) {
  const FakeMachine machine;
  machine.pmu("msr", 9, {{"format/event", "config:0-63"}, {"events/tsc", "event=0x00"}});
  PerfCatalog catalog(machine.root());
  for (const char* name : {"msr/tsc/u", "tsc:k"}) EXPECT_THROW(catalog.find(name), Refused) << name;
  EXPECT_EQ(found_in(catalog, "msr/tsc/uk").type, 9);
}

TEST(Mapfile, ThatASpreadsheetHasRewrittenIsAnError) {
  const FakeMachine machine;
  machine.x86("GenuineIntel", 6, 0x8F);
  machine.intel_core("cpu", 4);
  machine.put("lists/spr/events.json", R"([{"EventName": "MINE", "EventCode": "0xc7"}])");
  machine.put("lists/mapfile.csv", "GenuineIntel-6-55,v1,skx,core\rGenuineIntel-6-8F,v1,spr,core");
  PerfCatalog plain(machine.root(), {machine.root() / "lists"});
  EXPECT_EQ(found_in(plain, "MINE").config[0], 0xc7);
  machine.put("lists/mapfile.csv", "GenuineIntel-6-8F;v1;spr;core");
  PerfCatalog rewritten(machine.root(), {machine.root() / "lists"});
  EXPECT_THAT(refusal_of(rewritten, "MINE"), HasSubstr("mapfile.csv: no line"));
}

TEST(Hybrid, OnArmOpensGenericEventsByThePmusOwnCodes) {
  const FakeMachine machine;
  for (const auto& [name, type] : {std::pair{"armv8_cortex_a55", 8}, {"armv8_cortex_a76", 9}}) {
    machine.pmu(name, type,
                {{"cpus", std::to_string(type - 8)},
                 {"format/event", "config:0-15"},
                 {"events/inst_retired", "event=0x0008"}});
  }
  PerfCatalog catalog(machine.root());
  const auto event = found_in(catalog, "armv8_cortex_a76/instructions/");
  EXPECT_EQ(event.type, 9);
  EXPECT_EQ(event.config[0], 8);
}

TEST(Hybrid, PutsThePmuTypeInGenericEventsAndNeverSpansTwoPmus) {
  const FakeMachine machine;
  machine.alder_lake();
  PerfCatalog catalog(machine.root());
  EXPECT_EQ(found_in(catalog, "cycles").info.formula, "{cpu_atom/cycles/} + {cpu_core/cycles/}");
  const auto generic = found_in(catalog, "cpu_atom/instructions/");
  EXPECT_EQ(generic.type, PERF_TYPE_HARDWARE);
  EXPECT_EQ(generic.config[0], (10ULL << 32) | PERF_COUNT_HW_INSTRUCTIONS);
  EXPECT_EQ(found_in(catalog, "cpu_atom/r1c7/").type, 10);
  EXPECT_EQ(found_in(catalog, "cpu_atom/r1c7/").info.encoding, "cpu_atom/config=0x1c7/");
  EXPECT_THAT(refusal_of(catalog, "r1c7"), HasSubstr("each core type"));

  const auto groups =
      groups_for(catalog, {"cpu_core/cycles/", "cpu_atom/cycles/", "page-faults", "cpu_core/r1c7/"});
  ASSERT_EQ(groups.size(), 3);
  EXPECT_EQ(groups[0].size(), 2);
  const auto places = places_of(groups[1], {.target = Target::system}, machine.root());
  ASSERT_EQ(places.size(), 8);
  EXPECT_EQ(places.front().cpu, 16);
}

TEST(Hybrid, AddsCoreTypesUnscaledAndTakesATableForEach) {
  const FakeMachine machine;
  machine.alder_lake();
  const auto table = machine.put("table.toml", R"(
    [[pmu]]
    name = "big"
    cpus = ["GenuineIntel-6-97"]
    core_type = "cpu_core"
    encodings = { FLOPS_128 = "r4c7" }
    presets.PAPI_DP_OPS.formula = "2 * FLOPS_128"
    presets.PAPI_SP_OPS.formula = "FLOPS_128"
    [[pmu]]
    name = "little"
    cpus = ["GenuineIntel-6-9*"]
    core_type = "cpu_atom"
    encodings = { FLOPS_ANY = "cpu_atom/config=0x2c8/" }
    presets.PAPI_DP_OPS.formula = "FLOPS_ANY")");
  const auto setting = "CATKIT_PRESETS=" + table.string();
  const auto value = [&](const char* name, const char* atom, const char* core) {
    return run_program({"env", machine.setting(), setting, workload(), "evaluate", name, atom, core}).out;
  };
  EXPECT_EQ(value("instructions", "300:100:25", "500:100:75"), "800 counted");
  EXPECT_EQ(value("instructions", "0:100:0", "500:100:100"), "500 counted");
  EXPECT_EQ(value("instructions", "100:100:10", "400:100:40"), "1000 scaled");
  EXPECT_EQ(value("instructions", "0:100:0", "0:100:0"), "-1 not-scheduled");
  EXPECT_EQ(value("PAPI_DP_OPS", "300:100:25", "500:100:75"), "1300 counted");
  EXPECT_EQ(value("PAPI_DP_OPS", "300:100:100", "0:100:0"), "300 counted");

  const auto presets = json_of(run_tool({"cat-events", "--json", "-e", "PAPI_DP_OPS,PAPI_SP_OPS"},
                                        {machine.setting(), setting}))["presets"];
  EXPECT_EQ(presets[0]["formula"], "({cpu_atom/config=0x2c8/}) + (2*{cpu_core/r4c7/})");
  EXPECT_THAT(presets[1]["reason"].get<std::string>(), HasSubstr("cpu_atom"));
}

TEST(Hybrid, RefusesToMultiplexAThreadsEvents) {
  const FakeMachine machine;
  machine.alder_lake();
  PerfCatalog catalog(machine.root());
  const std::vector<EventRequest> events{{.name = "cpu_core/cycles/"}};
  EXPECT_THAT([&] { open_perf_counters(catalog, events, {.multiplex = true}); },
              testing::ThrowsMessage<Refused>(HasSubstr("cannot be multiplexed")));
}

TEST(Modes, WhatHappensInTheKernelIsCountedThereUnderEveryName) {
  const FakeMachine machine;
  machine.pmu("software", PERF_TYPE_SOFTWARE, {});
  PerfCatalog catalog(machine.root());
  for (const std::string name : {"cs", "cgroup-switches", "software/config=3/", "software/config=11/"}) {
    EXPECT_EQ(found_in(catalog, name).mode, Mode::both) << name;
    EXPECT_THAT(refusal_of(catalog, name + ":u"), HasSubstr("in the kernel only")) << name;
  }
  EXPECT_EQ(found_in(catalog, "software/config=2/").mode, std::nullopt);
}

TEST(Modes, FollowLibpfmsModifiers) {
  if (find_pfm_pmu("perf") == nullptr) GTEST_SKIP() << "libpfm4 is not installed";
  const FakeMachine machine;
  PerfCatalog catalog(machine.root());
  const std::string faults = "perf::PERF_COUNT_SW_PAGE_FAULTS";
  EXPECT_EQ(found_in(catalog, faults).mode, std::nullopt);
  EXPECT_EQ(found_in(catalog, faults + ":u=1:k=1").mode, Mode::both);
  EXPECT_EQ(found_in(catalog, faults + ":u=0:k=1").info.encoding, "page-faults:k");
  EXPECT_THAT(refusal_of(catalog, faults + ":u=0"), HasSubstr("neither user nor kernel"));
  EXPECT_THAT(refusal_of(catalog, faults + ":u=1:k"), HasSubstr("two ways"));
}

TEST(Topdown, IsLedBySlotsAndGivesPercentages) {
  const FakeMachine machine;
  machine.alder_lake();
  PerfCatalog catalog(machine.root());
  for (const bool multiplex : {false, true}) {
    const auto groups = groups_for(catalog, {"topdown-retiring", "topdown-be-bound"}, multiplex);
    ASSERT_EQ(groups.size(), 1);
    std::vector<std::uint64_t> configs;
    for (const auto& member : groups[0])
      configs.push_back(attributes_of(member, {}, configs.empty(), false).config);
    EXPECT_THAT(configs, testing::ElementsAre(0x400, 0x8000, 0x8300));
  }
  EXPECT_EQ(groups_for(catalog, {"topdown-retiring", "slots"})[0][0].slot, 1);
  EXPECT_THAT(refusal_of<Refused>(catalog, "TOPDOWN_FETCH_LAT_PERC"), HasSubstr("level 2"));
  // Back-end bound, memory bound, retiring, bad speculation and front-end bound, in slots.
  EXPECT_EQ(run_program({"env", machine.setting(), workload(), "evaluate", "TOPDOWN_CORE_BOUND_PERC",
                         "400:9:9", "150:9:9", "300:9:9", "100:9:9", "200:9:9"})
                .out,
            "25 counted");
}

TEST(Uncore, OpensOncePerListedCpuWithNoExclusionAndAddsInstances) {
  const FakeMachine machine;
  for (const int box : {0, 1}) {
    machine.pmu("uncore_imc_" + std::to_string(box), 20 + box,
                {{"cpumask", "0,28"},
                 {"format/event", "config:0-7"},
                 {"format/umask", "config:8-15"},
                 {"events/cas_count_read", "event=0x04,umask=0x03"},
                 {"events/cas_count_read.scale", "6.103515625e-5"},
                 {"events/cas_count_read.unit", "MiB"}});
  }
  PerfCatalog catalog(machine.root());
  const auto all = found_in(catalog, "imc/cas_count_read/").info;
  EXPECT_EQ(all.formula, "{uncore_imc_0/cas_count_read/} + {uncore_imc_1/cas_count_read/}");
  EXPECT_EQ(all.unit, "MiB");
  const auto group = groups_for(catalog, {"uncore_imc_1/cas_count_read/"})[0];
  const Scope scope{.inherit = true, .from_exec = true};
  const auto attr = attributes_of(group[0], scope, true, false);
  EXPECT_EQ(attr.type, 21);
  EXPECT_EQ(attr.config, 0x304);
  EXPECT_EQ(attr.exclude_user + attr.exclude_kernel + attr.exclude_hv + attr.exclude_guest + attr.inherit +
                attr.enable_on_exec,
            0);
  EXPECT_THAT(places_of(group, scope, machine.root()),
              testing::ElementsAre(testing::FieldsAre(-1, 0), testing::FieldsAre(-1, 28)));
}

TEST(Uncore, ACpuQualifierPicksOnePackage) {
  const FakeMachine machine;
  const FakeMachine::Files format{{"format/event", "config:0-7"}, {"format/umask", "config:8-15"}};
  for (const auto& [name, cpumask] :
       FakeMachine::Files{{"uncore_imc_0", "0,28"}, {"uncore_imc_1", "0,28"}, {"near", "0"}}) {
    machine.pmu(name, 20, format);
    machine.pmu(name, 20, {{"cpumask", cpumask}});
  }
  for (const int cpu : {0, 28, 30})
    machine.put(fmt::format("sys/devices/system/cpu/cpu{}/topology/physical_package_id", cpu),
                cpu == 0 ? "0" : "1");
  PerfCatalog catalog(machine.root());
  EXPECT_EQ(found_in(catalog, "imc/event=4/:CPU=30").info.formula,
            "{uncore_imc_0/event=4/:cpu=30} + {uncore_imc_1/event=4/:cpu=30}");
  const auto groups = groups_for(
      catalog, split_event_list("uncore_imc_0/event=4,umask=3/:cpu=0,uncore_imc_0/event=4,umask=3/:cpu=30"));
  ASSERT_EQ(groups.size(), 2);
  EXPECT_THAT(places_of(groups[0], {}, machine.root()), testing::ElementsAre(testing::FieldsAre(-1, 0)));
  EXPECT_THAT(places_of(groups[1], {}, machine.root()), testing::ElementsAre(testing::FieldsAre(-1, 30)));
  EXPECT_THAT(refusal_of<Refused>(catalog, "near/event=4/:cpu=30"), HasSubstr("in another package"));
  EXPECT_THAT(refusal_of<Refused>(catalog, "page-faults:cpu=0"), HasSubstr("is for uncore events"));
  EXPECT_THAT(refusal_of(catalog, "near/event=4/:cpu=5"), HasSubstr("not online"));
  EXPECT_THAT(refusal_of(catalog, "near/event=4/:cpu=x"), HasSubstr("needs a CPU's number"));
}

TEST(Uncore, ScalesWhatTheKernelCountsOnTheListedCpu) {
  if (!try_events({"cpu-clock"}, {.scope = {.target = Target::system}}).ran())
    GTEST_SKIP() << "this user may not count a whole CPU";
  // Type 1 with config 0 is the CPU's clock, so each of these boxes really counts: a nanosecond a nanosecond.
  const FakeMachine machine;
  for (const char* box : {"uncore_clock_0", "uncore_clock_1"})
    machine.pmu(box, PERF_TYPE_SOFTWARE,
                {{"cpumask", "0"},
                 {"events/tick", "config=0"},
                 {"events/tick.scale", "1e-9"},
                 {"events/tick.unit", "s"}});
  machine.put("sys/devices/system/cpu/cpu0/topology/physical_package_id", "0");
  const auto result =
      json_of(run_tool({"cat-stat", "--json", "-e", "clock/tick/,clock/tick/:cpu=0", "--", "sleep", "0.2"},
                       {machine.setting()}));
  for (const char* name : {"clock/tick/", "clock/tick/:cpu=0"}) {
    const auto count = count_of(result, name);
    EXPECT_EQ(count["unit"], "s");
    EXPECT_THAT(count["value"].get<double>(),
                testing::AllOf(testing::Ge(0.39), testing::Le(2.02 * result["seconds"].get<double>())));
  }
}

constexpr const char* skylake_list = R"([
  {"EventName": "FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE", "EventCode": "0xC7", "UMask": "0x10"},
  {"EventName": "UOPS_ISSUED.STALL_CYCLES", "EventCode": "0x0E", "UMask": "0x1", "CounterMask": "1", "Invert": "1"},
  {"EventName": "MACHINE_CLEARS.COUNT", "EventCode": "0xC3", "UMask": "0x1", "CounterMask": "1", "EdgeDetect": "1"},
  {"EventName": "INST_RETIRED.ANY", "UMask": "0x1", "Counter": "Fixed counter 0"},
  {"EventName": "FRONTEND_RETIRED.DSB_MISS", "EventCode": "0xC6", "UMask": "0x1", "MSRIndex": "0x3F7", "MSRValue": "0x11"},
  {"EventName": "OCR.READS", "EventCode": "0xB7, 0xBB", "UMask": "0x1", "MSRIndex": "0x1a6,0x1a7", "MSRValue": "0x10001"},
  {"EventName": "UNC_M_CAS_COUNT.RD", "EventCode": "0x4", "UMask": "0x3", "Unit": "iMC"},
  {"MetricName": "IPC", "MetricExpr": "a / b"}])";

TEST(EventLists, EncodeAsLibpfmDoes) {
  if (find_pfm_pmu("skx") == nullptr) GTEST_SKIP() << "this libpfm4 has no x86 tables";
  const FakeMachine machine;
  machine.x86("GenuineIntel", 6, 0x55, 4);
  machine.intel_core("cpu", 4);
  machine.pmu("uncore_imc_0", 20,
              {{"cpumask", "0"}, {"format/event", "config:0-7"}, {"format/umask", "config:8-15"}});
  machine.put("lists/arch/x86/mapfile.csv",
              "Family-model,Version,Filename,EventType\r\nGenuineIntel-6-55-[56789ABCDEF],v1,other,"
              "core\r\nGenuineIntel-6-55-[01234],v1,own,core\r");
  machine.put("lists/arch/x86/own/all.json", std::string("\xEF\xBB\xBF") + skylake_list);
  machine.put("lists/arch/x86/other/all.json", R"([{"EventName": "OCR.READS", "EventCode": "0x1"}])");
  PerfCatalog catalog(machine.root(), {machine.root() / "lists"});
  const std::pair<const char*, const char*> twins[] = {
      {"fp_arith_inst_retired.256b_packed_double", "FP_ARITH:256B_PACKED_DOUBLE"},
      {"UOPS_ISSUED.STALL_CYCLES", "UOPS_ISSUED:STALL_CYCLES"},
      {"MACHINE_CLEARS.COUNT", "MACHINE_CLEARS:COUNT"},
      {"INST_RETIRED.ANY", "INSTRUCTION_RETIRED"},
      {"FRONTEND_RETIRED.DSB_MISS", "FRONTEND_RETIRED:DSB_MISS"},
      {"OCR.READS", "OFFCORE_RESPONSE_0:DMND_DATA_RD:ANY_RESPONSE"}};
  for (const auto& [listed, in_libpfm] : twins)
    EXPECT_EQ(found_in(catalog, listed).config, pfm_encode_offline("skx", in_libpfm).config) << listed;
  EXPECT_EQ(found_in(catalog, "UNC_M_CAS_COUNT.RD").type, 20);
  EXPECT_EQ(found_in(catalog, "INST_RETIRED.ANY").info.generic, "instructions");
  for (const auto& event : catalog.events_of(*catalog.core_pmu_of(0)))
    EXPECT_EQ(found_in(catalog, event.encoding).config, found_in(catalog, event.name).config) << event.name;

  machine.x86("GenuineIntel", 6, 0x56);
  PerfCatalog neighbour(machine.root(), {machine.root() / "lists"});
  EXPECT_FALSE(neighbour.find("OCR.READS")) << "a neighbour's list must not be borrowed";
}

TEST(EventLists, FollowArmsMidrAndStandardEvents) {
  const FakeMachine machine;
  machine.put("proc/cpuinfo", "processor : 0\nCPU implementer : 0x41\nCPU part : 0xd4f");
  machine.pmu("armv8_pmuv3_0", 8, {{"cpus", "0-3"}, {"format/event", "config:0-15"}});
  machine.put("arm64/mapfile.csv", "# MIDR,version,folder,type\n0x00000000410fd4f0,v1,arm/v2,core");
  machine.put(
      "arm64/common.json",
      R"([{"EventName": "FP_SCALE_OPS_SPEC", "EventCode": "0x80C0", "BriefDescription": "Scalable"}])");
  machine.put("arm64/arm/v2/fp.json",
              R"([{"ArchStdEvent": "FP_SCALE_OPS_SPEC"}, {"ArchStdEvent": "a_metric"}])");
  const auto vendor =
      machine.put("vendor.json", R"({"events": [{"code": 16389, "name": "STALL_BACKEND_MEM"}]})");
  PerfCatalog catalog(machine.root(), {machine.root() / "arm64", vendor});
  EXPECT_EQ(found_in(catalog, "FP_SCALE_OPS_SPEC").info.encoding, "r80c0");
  EXPECT_EQ(found_in(catalog, "FP_SCALE_OPS_SPEC").info.description, "Scalable");
  EXPECT_EQ(found_in(catalog, "STALL_BACKEND_MEM").info.encoding, "r4005");
}

TEST(EventLists, SayWhatIsWrongWithAFile) {
  const FakeMachine machine;
  machine.alder_lake();
  const auto refusal = [&](const std::string& text, const std::string& prefix = "cpu_atom=") {
    PerfCatalog catalog(machine.root(), {prefix + machine.put("list.json", text).string()});
    return refusal_of(catalog, "A");
  };
  EXPECT_EQ(refusal(R"({"Events": [{"EventName": "A", "EventCode": "0x2e"}]})"), "accepted");
  EXPECT_THAT(refusal(R"([{"EventName": "A", "EventCode": "0x2e"}])", ""), HasSubstr("say which"));
  EXPECT_THAT(refusal("[\n{\"EventName\": }]"), HasSubstr("list.json:2"));
  EXPECT_THAT(refusal(R"([{"EventName": "A", "EventCode": "2e"}])"), HasSubstr("not a number"));
  EXPECT_THAT(refusal("{}"), HasSubstr("lists no event"));
  EXPECT_THAT(refusal(std::string(100'000, '[')), HasSubstr("nests deeper"));
  EXPECT_THAT(refusal(R"([{"EventName": "A", "EventCode": "1", "MSRIndex": "0x123", "MSRValue": "1"}])"),
              HasSubstr("msr_123"));
}

TEST(Libpfm, TellsFaultsApartOfflineAndNeverCountsWithAnotherCpusTable) {
  const auto* table = find_pfm_pmu("snb");
  if (table == nullptr || table->present) GTEST_SKIP() << "it needs Sandy Bridge's table, on another CPU";
  EXPECT_EQ(pfm_encode_offline("snb", "BR_INST_RETIRED:CONDITIONAL").config[0], 0x1c4);
  EXPECT_EQ(pfm_encode_offline("snb", "BR_INST_RETIRD").outcome, PfmOutcome::unknown_event);
  EXPECT_EQ(pfm_encode_offline("snb", "BR_INST_RETIRED:CONDITIONL").outcome, PfmOutcome::unknown_unit_mask);
  EXPECT_EQ(pfm_encode_offline("snb", "BR_INST_RETIRED:CONDITIONAL:c=999").outcome,
            PfmOutcome::bad_combination);
  EXPECT_EQ(pfm_encode_offline("nonesuch", "X").outcome, PfmOutcome::unknown_pmu);
  EXPECT_THAT(try_events({"snb::BR_INST_RETIRED:CONDITIONAL"}).reason, HasSubstr("another machine"));
}

}  // namespace
}  // namespace catkit::test
