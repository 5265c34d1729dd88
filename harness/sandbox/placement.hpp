// Finds the other core, NUMA node or pages that a kernel asks for.
#pragma once

#include "catkit/base/topology.hpp"
#include "catkit/harness/kernel/program.hpp"

namespace catkit {

/// What the whole machine lacks for a kernel that is measured on `cpu`, such as "another NUMA node".
/// Empty if it has all.
std::string lacking_for(const Kernel& kernel, int cpu, const Topology& topology);

/// The partner gets one of `free_cpus`. Throws Unavailable if none of them will do.
Placement placement_of(const Kernel& kernel, int cpu, std::span<const int> free_cpus,
                       const Topology& topology);

}  // namespace catkit
