#include "catkit/base/affinity.hpp"

#include <sched.h>

#include <array>

#include "catkit/base/error.hpp"

namespace catkit {
namespace {

/// One cpu_set_t holds 1,024 CPUs, and Linux allows 8,192.
using AffinityMask = std::array<cpu_set_t, 8>;

}  // namespace

std::vector<int> allowed_cpus() {
  AffinityMask mask{};
  if (::sched_getaffinity(0, sizeof mask, mask.data()) != 0)
    throw Unavailable("cannot read the CPU affinity");
  std::vector<int> cpus;
  for (int cpu = 0; cpu < static_cast<int>(8 * sizeof mask); ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(cpu);
  }
  return cpus;
}

bool confine_thread_to(std::span<const int> cpus) {
  AffinityMask mask{};
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof mask, mask.data());
  return ::sched_setaffinity(0, sizeof mask, mask.data()) == 0;
}

}  // namespace catkit
