#include "catkit/harness/sandbox/placement.hpp"

#include "catkit/base/affinity.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/kernel/assembler.hpp"
#include "catkit/tests/support/own_suite.hpp"

namespace catkit::test {
namespace {

/// Two sockets. The first has two nodes of two L3 caches, and a node of HBM. CPUs 0 and 1 share an L2.
Topology two_sockets() {
  Topology topology{.sockets = {{0, 1, 2, 3, 4}, {5}},
                    .cores = {{0}, {1}, {2}, {3}, {4}, {5}},
                    .numa_nodes = {{0, 1, {0, 1, 2, 3}}, {1, 1, {4}}, {2, 1, {5}}, {3, 1, {0, 1, 2, 3}}}};
  const CpuList all{0, 1, 2, 3, 4, 5};
  topology.caches = {{.level = 2, .cpus = all, .each = {{0, 1}, {2}, {3}, {4}, {5}}},
                     {.level = 3, .cpus = all, .each = {{0, 1, 2}, {3}, {4}, {5}}}};
  return topology;
}

Kernel with_partner(PartnerSpec::Core core) { return {.partner = PartnerSpec{core}}; }

Kernel kernel_of(const std::string& keys) {
  const ScratchFolder folder;
  return read_kernels(folder.write("mine.toml", x86_kernel("mine", "mov rax, [rdi]", "loads = 1", keys)),
                      shipped_quantities(), {})[0];
}

}  // namespace

TEST(Placement, GivesEachKindOfPartnerAndNodeItsPlace) {
  using enum PartnerSpec::Core;
  const std::vector free{1, 2, 3, 4, 5};
  EXPECT_EQ(placement_of(with_partner(near), 0, free, two_sockets()).partner_cpu, 2);
  EXPECT_EQ(placement_of(with_partner(far), 0, free, two_sockets()).partner_cpu, 3);
  EXPECT_EQ(placement_of(with_partner(remote), 0, free, two_sockets()).partner_cpu, 5);
  EXPECT_EQ(placement_of({.memory = {.node = MemoryNode::remote}}, 0, free, two_sockets()).memory_node, 2);
  EXPECT_EQ(placement_of({.memory = {.node = MemoryNode::expansion}}, 0, free, two_sockets()).memory_node, 3);
  EXPECT_FALSE(placement_of({}, 0, free, two_sockets()).memory_node);
}

TEST(Placement, TellsWhatTheMachineLacksFromWhatTheJobWasNotGiven) {
  const auto far = with_partner(PartnerSpec::Core::far);
  EXPECT_EQ(lacking_for(far, 0, two_sockets()), "");
  EXPECT_THROW(placement_of(far, 0, std::vector{1, 2}, two_sockets()), Unavailable);
  EXPECT_EQ(lacking_for(far, 5, two_sockets()), "another last-level cache in the NUMA node");
  EXPECT_EQ(lacking_for({.memory = {.node = MemoryNode::expansion}}, 5, two_sockets()), "expansion memory");
}

TEST(Partner, RunsItsOwnCodeOnceInEachTurn) {
  SKIP_UNLESS_X86();
  const auto kernel = kernel_of(
      "memory = { fill = 'untouched' }\npartner = { body = 'inc qword ptr [rdi]', passes = 100 }\n");
  Program program(kernel, assemble(std::vector{&kernel}, "as", {})[0].code,
                  {.partner_cpu = allowed_cpus().back()});
  for (int turn = 0; turn < 3; ++turn) {
    program.let_partner_work();
    program.run(program.turn());
  }
  EXPECT_EQ(program.memory().data()[0], std::byte{3});
  EXPECT_THROW(kernel_of("unroll = 50\npartner = { body = 'nop', passes = 100 }\n"), InputError);
  EXPECT_THROW(kernel_of("partner = { body = 'nop' }\n"), InputError);
}

TEST(Pages, OfZerosTakeNoMemoryAndAreHugeWhereLinuxAllows) {
  Pages pages(
      MemorySpec{.fill = MemorySpec::Fill::zeros, .bytes = std::size_t{1} << 28, .pages = PageSize::huge});
  const auto resident = [] {
    return parse_number(proc_field(read_system_file("/proc/self/status").value(), "RssAnon")).value();
  };
  const double before = resident();
  pages.populate();
  EXPECT_LT(resident() - before, 128 << 10);  // in KiB; a sanitizer's shadow takes some
  EXPECT_EQ(pages.page_bytes(), shares_huge_zero_page() ? huge_page_bytes() : small_page_bytes());
}

TEST(Pages, AreNotBoundToANodeThatIsNotThere) {
  Pages pages(65536);
  EXPECT_THROW(pages.bind_to(1000), Unavailable);
}

}  // namespace catkit::test
