// This machine's topology, from hwloc, which is loaded at the first call.
#pragma once

#include <cstdint>

#include "catkit/base/topology.hpp"

namespace catkit {

/// Searching the PCI bus for GPUs takes longer than all the rest.
enum class GpuSearch : std::uint8_t { needed, needless };

/// Read once. Throws Unavailable.
const Topology& host_topology(GpuSearch search = GpuSearch::needed);

bool has_cpu(const CpuList& cpus, int cpu);

/// The caches that serve a CPU, by level.
std::vector<CacheGroup> caches_of(const Topology& topology, int cpu);

}  // namespace catkit
