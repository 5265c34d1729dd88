#include "catkit/harness/sandbox/placement.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "catkit/components/sysdetect/host_topology.hpp"

namespace catkit {
namespace {

constexpr std::string_view other_node = "another NUMA node";
constexpr std::array<std::string_view, 3> partner_cores{
    "another core under the same last-level cache", "another last-level cache in the NUMA node", other_node};

bool in_one_of(std::span<const CpuList> lists, int a, int b) {
  return std::ranges::any_of(lists,
                             [&](const CpuList& cpus) { return has_cpu(cpus, a) && has_cpu(cpus, b); });
}

/// Nothing for a thread of the same core, or for a core that shares an inner cache.
std::optional<PartnerSpec::Core> distance_to(int other, int cpu, const Topology& topology) {
  if (in_one_of(topology.cores, cpu, other)) return std::nullopt;
  const auto caches = caches_of(topology, cpu);
  for (const auto& cache : caches) {
    if (!in_one_of(cache.each, cpu, other)) continue;
    if (cache.level < std::min(caches.back().level, 3)) return std::nullopt;
    return PartnerSpec::Core::near;
  }
  const bool one_node = std::ranges::any_of(topology.numa_nodes, [&](const NumaNode& node) {
    return in_one_of({&node.cpus, 1}, cpu, other);
  });
  if (!one_node) return PartnerSpec::Core::remote;
  // Arm firmware often leaves out a last level that all cores share.
  return caches.empty() || (caches.back().level < 3 && caches.back().cores == 1) ? PartnerSpec::Core::near
                                                                                 : PartnerSpec::Core::far;
}

/// Another socket comes first, since Intel calls only that remote.
std::optional<int> partner_among(std::span<const int> cpus, PartnerSpec::Core wanted, int cpu,
                                 const Topology& topology) {
  std::optional<int> found;
  for (const int other : cpus) {
    if (distance_to(other, cpu, topology) != wanted) continue;
    if (!in_one_of(topology.sockets, cpu, other)) return other;
    found = other;
  }
  return found;
}

/// hwloc gives a node that has no cores those that are nearest to it. A node of DRAM has the lower number.
std::optional<int> node_for(MemoryNode wanted, int cpu, const Topology& topology) {
  std::optional<int> found;
  bool past_local = false;
  for (const auto& node : topology.numa_nodes) {
    if (node.bytes == 0 || node.cpus.empty()) continue;
    if (has_cpu(node.cpus, cpu)) {
      if (std::exchange(past_local, true) && wanted == MemoryNode::expansion) return node.id;
    } else if (wanted == MemoryNode::remote) {
      if (!in_one_of(topology.sockets, cpu, node.cpus[0])) return node.id;
      if (!found) found = node.id;
    }
  }
  return found;
}

}  // namespace

std::string lacking_for(const Kernel& kernel, int cpu, const Topology& topology) {
  const auto& memory = kernel.memory;
  if (kernel.partner) {
    CpuList all;
    for (const auto& core : topology.cores) all.push_back(core[0]);
    if (!partner_among(all, kernel.partner->core, cpu, topology))
      return std::string(partner_cores[static_cast<std::size_t>(kernel.partner->core)]);
  }
  if (memory.node != MemoryNode::local && !node_for(memory.node, cpu, topology))
    return std::string(memory.node == MemoryNode::remote ? other_node : "expansion memory");
  const bool huge_zeros = memory.fill == MemorySpec::Fill::zeros && memory.pages == PageSize::huge;
  if ((huge_zeros || memory.pages == PageSize::contiguous) && huge_page_bytes() == small_page_bytes())
    return "transparent huge pages";
  return huge_zeros && !shares_huge_zero_page() ? "a huge page of zeros" : "";
}

Placement placement_of(const Kernel& kernel, int cpu, std::span<const int> free_cpus,
                       const Topology& topology) {
  Placement placement{.memory_node = node_for(kernel.memory.node, cpu, topology)};
  if (!kernel.partner) return placement;
  placement.partner_cpu = partner_among(free_cpus, kernel.partner->core, cpu, topology);
  if (placement.partner_cpu) return placement;
  throw Unavailable("its partner needs a core that this job was not given; ask for the whole node");
}

}  // namespace catkit
