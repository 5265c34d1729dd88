// The counter engine and the event names, on what only a PMU has.
#include <fmt/core.h>

#include <catkit/engine.hpp>

#include "catkit/base/affinity.hpp"
#include "catkit/components/perf/catalog.hpp"
#include "catkit/harness/kernel/assembler.hpp"
#include "catkit/harness/kernel/program.hpp"
#include "catkit/tests/pmu/simulated.hpp"

namespace catkit::test {
namespace {

using testing::HasSubstr;

/// Each iteration has ten packed additions, and the loop's two instructions.
Program ten_additions() {
  const OwnSuite suite(x86_kernel("a", "addpd xmm${acc}, xmm15", "instructions = 1", "unroll = 10\n"));
  const auto kernels = read_kernels(suite.path("mine.toml"), shipped_quantities(), {});
  const Kernel* const chosen[] = {kernels.data()};
  return {kernels[0], assemble(chosen, "as", host_cpu(0).flags)[0].code};
}

std::vector<std::int64_t> count_run(EventSet& set, Program& program, std::uint64_t iterations) {
  set.start();
  program.run(iterations);
  std::vector<std::int64_t> counts;
  for (const auto& value : set.stop()) counts.push_back(value.integer().value());
  return counts;
}

Status refusal_of(const std::vector<std::string>& names) try {
  const EventSet set(names);
  return Status::counted;
} catch (const Refused& refusal) {
  return refusal.status();
}

}  // namespace

TEST(Engine, ReadsExactlyWithRdpmcAcrossChangesOfThePage) {
  ON_PMU("--seed 0 icx");
  auto program = ten_additions();
  EventSet set{"PAPI_DP_OPS"};
  set.start();
  std::int64_t expected = 0;
  for (const int iterations : {1, 1000, 7, 3'000'000, 12, 1}) {
    ASSERT_TRUE(set.reads_in_user_space());
    program.run(iterations);
    EXPECT_EQ(set.read()[0].integer(), expected += 20L * iterations);
  }
  EXPECT_EQ(set.stop()[0].integer(), expected);

  EventSet fixed{"instructions"};
  fixed.start();
  ASSERT_TRUE(fixed.reads_in_user_space());
  const auto lap = [&](int iterations) {
    fixed.reset();
    program.run(iterations);
    return fixed.read()[0].integer().value();
  };
  EXPECT_EQ(lap(2000) - lap(1000), 12'000);
}

TEST(Engine, MultiplexesWithinOnePercent) {
  ON_PMU("--watchdog skx");
  auto program = ten_additions();
  EventSet set(std::vector<std::string>(11, "FP_ARITH:128B_PACKED_DOUBLE"), {.multiplex = true});
  set.start();
  program.run(50'000'000);
  for (const auto& value : set.stop()) {
    EXPECT_EQ(value.status(), Status::scaled);
    EXPECT_NEAR(value.running_share(), 4.0 / 11, 0.03);
    EXPECT_NEAR(value.number().value(), 500e6, 5e6);
  }
}

TEST(Engine, GivesTopdownSharesBehindSlots) {
  ON_PMU("icx");
  auto program = ten_additions();
  EventSet set{"TOPDOWN_RETIRING_PERC",
               "TOPDOWN_BAD_SPEC_PERC",
               "TOPDOWN_FE_BOUND_PERC",
               "TOPDOWN_BE_BOUND_PERC",
               "cycles",
               "page-faults"};
  set.start();
  program.run(1'000'000);
  const auto values = set.stop();
  // An addition takes four cycles, in which a core with five slots retires eleven micro-operations.
  EXPECT_NEAR(values[0].number().value(), 55, 1);
  EXPECT_NEAR(values[1].number().value() + values[2].number().value(), 0, 1);
  EXPECT_NEAR(values[3].number().value(), 45, 1);
  EXPECT_NEAR(values[4].number().value(), 4e6, 0.1e6);
}

TEST(Engine, FollowsAThreadFromOneCoreTypeToTheOther) {
  const auto cpus = allowed_cpus();
  if (std::ssize(cpus) < std::max(2L, ::sysconf(_SC_NPROCESSORS_CONF)))
    GTEST_SKIP() << "it needs every CPU, and two or more";
  ON_PMU("--seed 0 hybrid");
  auto program = ten_additions();
  EventSet set{"instructions", "cpu_core/r4c7/", "cpu_atom/branches/"};
  set.start();
  for (const auto& [cpu, iterations] :
       {std::pair{cpus.front(), 3'000'000}, {cpus.back(), 5'000'000}, {cpus.front(), 1'000'000}}) {
    confine_thread_to({&cpu, 1});
    program.run(iterations);
  }
  const auto values = set.stop();
  EXPECT_EQ(values[0].status(), Status::counted);
  EXPECT_NEAR(values[0].number().value(), 12 * 9e6, 0.001 * 12 * 9e6);
  EXPECT_EQ(values[1].number(), 10 * 4e6) << "the time on the other core type is not made up for";
  EXPECT_NEAR(values[2].number().value(), 5e6, 0.001 * 5e6);
}

TEST(Engine, FitsThreeOfAmdsPairsOrTwoBesideTheWatchdog) {
  const std::string three = "r103,r203,r803";
  EXPECT_EQ(run_program(on_pmu("zen4", {"cat-stat", "-e", three, "--", "true"})).status, 0);
  ON_PMU("--watchdog --seed 0 zen4");
  EXPECT_EQ(refusal_of({"r103", "r203", "r803"}), Status::not_scheduled);
  auto program = ten_additions();
  EventSet set{"r103", "r203", "r100a"};
  EXPECT_THAT(count_run(set, program, 1000), testing::ElementsAre(20'000, 0, 10'000));
}

TEST(Engine, KeepsToIceLakesCountersAndRegisters) {
  ON_PMU("icx");
  const auto offcore = [](int response) {
    return fmt::format("cpu/event=0xb7,umask=1,offcore_rsp={}/", response);
  };
  EXPECT_EQ(refusal_of(
                {"r81d0", "r82d0", "r1d1", "r2d1", "r1c7", "r2c7", "r4c7", "r8c7", "cycles", "instructions"}),
            Status::counted);
  EXPECT_EQ(refusal_of({"r81d0", "r82d0", "r1d1", "r2d1", "r4d1"}), Status::not_scheduled);
  EXPECT_EQ(refusal_of({offcore(1), offcore(2), offcore(2)}), Status::counted);
  EXPECT_EQ(refusal_of({offcore(1), offcore(2), offcore(4)}), Status::not_scheduled);
  EXPECT_EQ(refusal_of({"FRONTEND_RETIRED:L1I_MISS", "FRONTEND_RETIRED:L2_MISS"}), Status::not_scheduled);
}

TEST(Engine, CountsOneFixedCounterUnderSeveralNames) {
  ON_PMU("icx");
  auto program = ten_additions();
  EventSet set{"PAPI_REF_CYC", "ref-cycles", "UNHALTED_REFERENCE_CYCLES", "slots", "TOPDOWN:SLOTS"};
  const auto counts = count_run(set, program, 1000);
  EXPECT_GT(counts[0], 1000);
  EXPECT_THAT(counts, testing::ElementsAre(counts[0], counts[0], counts[0], counts[3], counts[3]));
}

TEST(Engine, CountsACommandAndItsChildren) {
  const OwnSuite suite(x86_kernel("a", "addpd xmm0, xmm15"));
  const auto result =
      run_program(on_pmu("icx", {"cat-stat", "--json", "-e", "page-faults,PAPI_DP_OPS", "--", "cat-run",
                                 suite.path("suite.toml"), "--source", "software", "-o", suite.path("out")}));
  const auto counts = json_of(result)["counts"];
  EXPECT_EQ(counts.size(), 2);
  for (const auto& count : counts) {
    EXPECT_EQ(count["status"], "counted");
    EXPECT_GT(count["value"], 100) << count;
  }
}

TEST(Names, AnAnyThreadEventNeedsTheRightToCountACpu) {
  const std::vector<std::string> command{"cat-stat", "-e", "CPU_CLK_UNHALTED:THREAD_P:t", "--", "true"};
  EXPECT_THAT(run_program(on_pmu("--paranoid 2 skx", command)).err,
              testing::AllOf(HasSubstr("AnyThread"), HasSubstr("perf_event_paranoid=0")));
  EXPECT_EQ(run_program(on_pmu("--paranoid 0 skx", command)).status, 0);
}

TEST(Names, TakeTheShippedEncodingWhereLibpfmsIsWrong) {
  ON_PMU("spr");
  // From Intel's sapphirerapids_core.json.
  for (const auto& [name, encoding] : {std::pair{"TOPDOWN:BAD_SPEC_SLOTS", "r4a4"},
                                       {"spr::topdown.backend_bound_slots", "r2a4"},
                                       {"CPU_CLK_UNHALTED:THREAD:c=2:u", "r200003c:u"},
                                       {"ARITH:IDIV_ACTIVE:c=2", "r20008b0"},
                                       {"EXE", "r2b7"},
                                       {"UOPS_RETIRED:MS", "cpu/config=0x4c2,config1=0x8/"}})
    EXPECT_EQ(describe_event(name).encoding, encoding) << name;
  EXPECT_THAT(host_catalog().events(), testing::Contains(testing::Field(&EventInfo::name, "slots")));
}

TEST(Names, TakeAnEventListsEncodingOrSayThatSysfsContradictsLibpfm) {
  ON_PMU("--no-tables spr");
  for (const auto* name :
       {"TOPDOWN:BAD_SPEC_SLOTS", "TOPDOWN:BACKEND_BOUND_SLOTS", "CPU_CLK_UNHALTED:THREAD"})
    EXPECT_THAT([&] { describe_event(name); },
                testing::ThrowsMessage<Refused>(HasSubstr("libpfm4 encodes it as")));
  EXPECT_EQ(describe_event("TOPDOWN:SLOTS").encoding, "r400");

  const ScratchFolder folder;
  PerfCatalog listed(
      "/",
      {folder.write("list.json",
                    R"([{"EventName": "TOPDOWN.BAD_SPEC_SLOTS", "EventCode": "0xa4", "UMask": "0x04"}])")});
  EXPECT_EQ(listed.find("TOPDOWN:BAD_SPEC_SLOTS").value().info.encoding, "r4a4");
}

}  // namespace catkit::test
