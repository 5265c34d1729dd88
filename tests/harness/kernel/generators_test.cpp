#include <rapidcheck.h>

#include <cstring>
#include <set>
#include <utility>

#include "catkit/harness/kernel/assembler.hpp"
#include "catkit/harness/kernel/program.hpp"
#include "catkit/tests/support/own_suite.hpp"

namespace catkit::test {
namespace {

/// The offsets that a chain visits before it is back at its start.
std::vector<std::uint64_t> lap_of(const MemorySpec& spec) {
  constexpr std::uint64_t address = 0x7000'0000;
  std::vector<std::byte> memory(spec.bytes);
  generate(spec, "x86_64", 0, memory, address);
  std::vector<std::uint64_t> offsets;
  for (auto at = address; (at != address || offsets.empty()) && offsets.size() <= spec.bytes;) {
    offsets.push_back(at - address);
    std::memcpy(&at, &memory.at(at - address), sizeof at);
  }
  return offsets;
}

template <typename Entry>
std::vector<Entry> entries_of(const TableSpec& spec) {
  std::vector<Entry> entries(spec.count);
  generate(spec, std::as_writable_bytes(std::span(entries)));
  return entries;
}

std::vector<Kernel> kernels_with(const std::string& expect, const std::string& keys,
                                 const Hierarchy& machine = {}) {
  const ScratchFolder folder;
  return read_kernels(folder.write("mine.toml", x86_kernel("mine", "mov r14, [r14]", expect, keys + "\n")),
                      shipped_quantities(), {}, [&]() -> const Hierarchy& { return machine; });
}

std::optional<double> declared_for(const std::string& value, const std::string& memory,
                                   const Hierarchy& machine) {
  const auto expect =
      kernels_with("loads = \"" + value + "\"", "memory = { " + memory + " }", machine)[0].expect;
  return expect.contains("loads") ? std::optional(expect.at("loads")) : std::nullopt;
}

constexpr Hierarchy zen3{
    {32 << 10, 32 << 10}, {32 << 10, 32 << 10}, {512 << 10, 512 << 10}, {32 << 20, 32 << 20}, {2048, 2048}};

}  // namespace

TEST(Chain, VisitsEveryNodeOnceAndFinishesEachBlockBeforeTheNext) {
  EXPECT_TRUE(rc::check([] {
    const auto nodes = *rc::gen::inRange<std::size_t>(1, 300);
    const auto stride = 64 * *rc::gen::inRange<std::size_t>(1, 5);
    const auto per_block = *rc::gen::inRange<std::size_t>(1, 400);
    const auto lap = lap_of({.fill = MemorySpec::Fill::chain,
                             .bytes = nodes * stride,
                             .stride = stride,
                             .block = per_block * stride,
                             .stagger = *rc::gen::element<std::size_t>(0, 8, 64)});
    RC_ASSERT(lap.size() == nodes);
    std::set<std::uint64_t> seen;
    for (std::size_t visit = 0; visit < nodes; ++visit) {
      RC_ASSERT(seen.insert(lap[visit] / stride).second);
      RC_ASSERT(lap[visit] / stride / per_block == visit / per_block);
    }
  }));
}

TEST(Chain, TakesEachNodeOnceALapAndSeldomAfterTheSameOne) {
  EXPECT_TRUE(rc::check([] {
    const auto nodes = *rc::gen::inRange<std::size_t>(400, 900);
    const auto orders = *rc::gen::inRange<std::size_t>(2, 9);
    const auto laps = lap_of({.fill = MemorySpec::Fill::chain, .bytes = 64 * nodes, .orders = orders});
    RC_ASSERT(laps.size() == orders * nodes);
    std::vector<std::size_t> last_visit(nodes);
    std::vector<std::uint64_t> last_successor(nodes);
    std::size_t learnt = 0;
    for (std::size_t visit = 0; visit + 1 < laps.size(); ++visit) {
      const auto node = laps[visit] / 64;
      RC_ASSERT(visit < nodes || visit - last_visit[node] >= nodes * 3 / 4);
      last_visit[node] = visit;
      learnt += std::exchange(last_successor[node], laps[visit + 1] / 64) == laps[visit + 1] / 64 ? 1 : 0;
    }
    RC_ASSERT(learnt < laps.size() / 25);
  }));
}

TEST(Chain, OfWideArmCodeBranchesWithinReach) {
  const MemorySpec spec{
      .fill = MemorySpec::Fill::jumps, .bytes = std::size_t{1} << 29, .stride = 1 << 20, .hops = 512};
  const Pages memory(spec.bytes);
  generate(spec, "aarch64", 0, memory.bytes(), 0);
  std::set<std::int64_t> seen;
  for (std::int64_t at = 0; seen.insert(at).second && seen.size() < spec.nodes();) {
    std::uint32_t branch = 0;
    std::memcpy(&branch, memory.data() + at, sizeof branch);
    ASSERT_EQ(branch >> 26, 5);
    at += static_cast<std::int32_t>(branch << 6) >> 4;
    ASSERT_LT(static_cast<std::size_t>(at), spec.bytes);
  }
  EXPECT_EQ(seen.size(), spec.nodes());
}

TEST(TlbKernels, DeclareMissesWithEachSizeOfBasePage) {
  for (const double page : {4096, 16384, 65536}) {
    auto machine = zen3;
    machine.tlb.most = 4096;
    machine.page_bytes = page;
    machine.memory_bytes = 256 << 20;
    std::map<std::string, Kernel> kernels;
    for (const auto& kernel : read_kernels(source_path("kernels/tlb/aarch64.toml"), shipped_quantities(), {},
                                           [&]() -> const Hierarchy& { return machine; }))
      kernels[kernel.name] = kernel;
    for (const auto* name : {"page-chase/past-reach/small", "page-stores/past-reach/small"})
      EXPECT_EQ(kernels.at(name).expect.at("dtlb_misses"), 1) << name << " " << page;
    EXPECT_EQ(kernels.at("page-chase/within-reach/small").expect.at("dtlb_misses"), 0) << page;
    EXPECT_EQ(kernels.at("page-jumps/past-reach/small").expect.at("itlb_misses"), 16) << page;
  }
}

TEST(Leeway, OfADerivedQuantityAddsThoseOfItsTerms) {
  const auto leeway =
      kernels_with("l1d_load_misses = 1, l1d_store_misses = 0, l2d_load_misses = 1, l2d_store_misses = 0",
                   "leeway = { l1d_load_misses = 0.125, PAPI_L2_LDM = 0.25 }")[0]
          .leeway;
  EXPECT_EQ(leeway.at("l2d_misses"), 0.25);
  EXPECT_EQ(leeway.at("l2d_hits"), 0.375);
  EXPECT_FALSE(leeway.contains("l2_misses"));  // which is unknown
}

TEST(Chain, HasNoStrideForAPrefetcherUnlessItIsSequential) {
  const auto steps = [](Order order) {
    const auto lap = lap_of({.fill = MemorySpec::Fill::chain, .order = order});
    std::set<std::uint64_t> distinct;
    for (std::size_t i = 1; i < lap.size(); ++i) distinct.insert(lap[i] - lap[i - 1]);
    return distinct;
  };
  EXPECT_GT(steps(Order::random).size(), 600);  // of 1023
  EXPECT_EQ(steps(Order::sequential), std::set<std::uint64_t>{64});
}

TEST(Chain, StaggeredOverPagesFillsTheSetsOfAnL2Evenly) {
  std::map<std::uint64_t, int> lines_by_set;
  for (const auto offset :
       lap_of({.fill = MemorySpec::Fill::chain, .bytes = 16 << 20, .stride = 4096, .stagger = 64}))
    ++lines_by_set[offset / 64 % 1024];
  EXPECT_THAT(lines_by_set,
              testing::AllOf(testing::SizeIs(1024), testing::Each(testing::Pair(testing::_, 4))));
}

TEST(Chain, ResumesWhereTheLastRunStopped) {
  SKIP_UNLESS_X86();
  auto kernel = kernels_with("", "memory = { fill = \"chain\", bytes = 4096 }")[0];
  kernel.passes[0].text += "\ninc qword ptr [r14+8]";
  Program program(kernel, assemble(std::array<const Kernel*, 1>{&kernel}, "as", {})[0].code);
  for (int run = 0; run < 16; ++run) program.run(4);
  for (std::size_t node = 0; node < 64; ++node)
    EXPECT_EQ(program.memory().data()[64 * node + 8], std::byte{1});
}

TEST(Table, HoldsIndicesOfEachOrder) {
  EXPECT_THAT(entries_of<std::uint32_t>({.count = 5, .order = Order::sequential, .range = 10, .stride = 4}),
              testing::ElementsAre(0, 4, 8, 0, 4));
  EXPECT_THAT(entries_of<std::uint32_t>({.count = 5, .range = 10, .stride = 0}), testing::Each(0));
  const auto drawn = entries_of<std::uint16_t>({.count = 200, .bits = 16, .range = 10, .stride = 3});
  EXPECT_EQ(std::set(drawn.begin(), drawn.end()), (std::set<std::uint16_t>{0, 3, 6, 9}));
}

TEST(Table, HoldsExactlyItsShareOfOutcomes) {
  const auto outcomes =
      entries_of<std::uint8_t>({.fill = TableSpec::Fill::outcomes, .count = 1000, .bits = 8, .share = 0.3});
  EXPECT_EQ(std::ranges::count(outcomes, 1), 300);
  EXPECT_NEAR(std::count(outcomes.begin(), outcomes.begin() + 500, 1), 150, 40);
}

TEST(Misses, AreKnownOnlyWellInsideALevel) {
  const auto l2 = [](const std::string& bytes) {
    return declared_for("misses.l2", "bytes = " + bytes, zen3);
  };
  EXPECT_EQ(l2("262144"), 0);
  EXPECT_EQ(l2("400000"), std::nullopt);
  EXPECT_EQ(l2("1048576"), std::nullopt);
  EXPECT_EQ(l2("2097152"), 1);
  EXPECT_EQ(l2("2097152, stride = 128"), std::nullopt);
  EXPECT_EQ(declared_for("misses.l3", "fill = \"jumps\", bytes = 134217728, hops = 28", zen3), 1);
}

TEST(Misses, AreUnknownForALevelThatNothingCanTellFromTheOneBefore) {
  auto squeezed = zen3;
  squeezed.l3 = {2 << 20, 2 << 20};
  EXPECT_EQ(declared_for("misses.l3", "bytes = 268435456", squeezed), std::nullopt);
}

TEST(Misses, OfTheTlbTrustHugePagesOnlyWhereTheyWereSeenToWork) {
  const std::string pages = "bytes = 67108864, stride = 4096";
  auto working = zen3;
  working.huge_page_bytes = 2 << 20;
  EXPECT_EQ(declared_for("misses.tlb", pages, zen3), 1);
  EXPECT_EQ(declared_for("misses.tlb", pages + ", pages = \"huge\"", zen3), std::nullopt);
  EXPECT_EQ(declared_for("misses.tlb", pages + ", pages = \"huge\"", working), 0);
}

TEST(MemoryKeys, AreRefusedWithTheirLineAndCause) {
  for (const auto& [keys, cause] : std::map<std::string, std::string>{
           {"memory = { fill = \"chian\" }", "chain"},
           {"memory = { size = 4096 }", "size"},
           {"memory = { bytes = -1 }", "bytes must be from 8"},
           {"memory = { bytes = \"l2_byte\" }", "did you mean \"l2_bytes\""},
           {"memory = { stride = 12 }", "multiple of 8"},
           {"memory = { fill = \"chain\", bytes = 32 }", "at least 64"},
           {"memory = { fill = \"chain\", block = 8 }", "at least the stride"},
           {"memory = { fill = \"jumps\", nops = 57 }", "take 65 bytes"},
           {"table = { count = 8 }", "range is missing"},
           {"table = { count = 8, bits = 8, range = 257 }", "range must be from 1 to 256"},
           {"table = { fill = \"outcomes\", count = 8, share = 2 }", "share must be"},
           {"warm_up = \"misses.l1d\"\nmemory = { bytes = 4096 }", "only \"expect\" can use it"}}) {
    const auto read = [keys = keys] { kernels_with("", keys); };
    EXPECT_THAT(read, testing::ThrowsMessage<InputError>(
                          testing::AllOf(testing::HasSubstr("mine.toml:6:"), testing::HasSubstr(cause))));
  }
}

}  // namespace catkit::test
