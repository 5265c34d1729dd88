#include "catkit/harness/run/pinning.hpp"

#include <fmt/core.h>
#include <hwloc.h>

#include <algorithm>

#include "catkit/base/error.hpp"
#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/kernel/resources.hpp"

namespace catkit {
namespace {

using CpuSet = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

CpuSet empty_cpu_set() { return {hwloc_bitmap_alloc(), hwloc_bitmap_free}; }

hwloc_topology_t topology() {
  static const auto loaded = [] {
    hwloc_topology_t raw = nullptr;
    hwloc_topology_init(&raw);
    // A core's other thread matters even where our cpuset leaves it out.
    hwloc_topology_set_flags(
        raw, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
    hwloc_topology_set_icache_types_filter(raw, HWLOC_TYPE_FILTER_KEEP_ALL);
    std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> owner(raw, hwloc_topology_destroy);
    if (hwloc_topology_load(raw) != 0) throw Unavailable("hwloc cannot read this machine's topology");
    return owner;
  }();
  return loaded.get();
}

std::vector<int> members(hwloc_const_bitmap_t set) {
  std::vector<int> cpus;
  for (int cpu = hwloc_bitmap_first(set); cpu >= 0; cpu = hwloc_bitmap_next(set, cpu)) cpus.push_back(cpu);
  return cpus;
}

std::vector<int> siblings_of(int cpu) {
  auto* thread = hwloc_get_pu_obj_by_os_index(topology(), cpu);
  auto* core =
      thread == nullptr ? nullptr : hwloc_get_ancestor_obj_by_type(topology(), HWLOC_OBJ_CORE, thread);
  auto cpus = core == nullptr ? std::vector<int>{} : members(core->cpuset);
  std::erase(cpus, cpu);
  return cpus;
}

CpuTicks ticks_now(const std::vector<int>& cpus) {
  return parse_cpu_ticks(read_system_file("/proc/stat").value_or(""), cpus);
}

}  // namespace

std::vector<int> allowed_cpus() {
  const auto set = empty_cpu_set();
  if (hwloc_get_cpubind(topology(), set.get(), HWLOC_CPUBIND_THREAD) != 0)
    throw Unavailable("cannot read the CPU affinity");
  return members(set.get());
}

int choose_cpu(const std::vector<int>& candidates) {
  // Staying where the scheduler put us spreads runs that start together.
  const auto beside_zero = siblings_of(0);
  const int current = ::sched_getcpu();
  return *std::ranges::min_element(candidates, {}, [&](int cpu) {
    return std::tuple(cpu == 0, std::ranges::count(beside_zero, cpu), cpu != current, -cpu);
  });
}

std::vector<int> other_cores(int cpu) {
  std::vector<int> cpus;
  auto taken = siblings_of(cpu);
  for (const int other : allowed_cpus()) {
    if (other == cpu || std::ranges::count(taken, other) > 0) continue;
    cpus.push_back(other);
    std::ranges::copy(siblings_of(other), std::back_inserter(taken));
  }
  cpus.resize(std::min(cpus.size(), cpu_budget() - 1));
  return cpus;
}

void move_thread_to(int cpu) {
  const auto only = empty_cpu_set();
  hwloc_bitmap_only(only.get(), cpu);
  if (hwloc_set_cpubind(topology(), only.get(), HWLOC_CPUBIND_THREAD) != 0)
    throw Unavailable(fmt::format("this process may not run on CPU {}", cpu));
}

Claims claims_about(int cpu) {
  Claims claims;
  for (auto* part = hwloc_get_pu_obj_by_os_index(topology(), cpu); part != nullptr; part = part->parent) {
    if (hwloc_obj_type_is_cache(part->type) == 0 || part->attr->cache.size == 0) continue;
    const auto& cache = part->attr->cache;
    if (part->type == HWLOC_OBJ_L1ICACHE) claims.instruction_bytes = static_cast<double>(cache.size);
    if (hwloc_obj_type_is_dcache(part->type) == 0) continue;
    if (claims.data_bytes.empty() && cache.linesize > 64) claims.line_bytes = cache.linesize;
    claims.data_bytes.push_back(static_cast<double>(cache.size));
    claims.cores_per_last_level =
        std::max(1, hwloc_get_nbobjs_inside_cpuset_by_type(topology(), part->cpuset, HWLOC_OBJ_CORE));
  }
  return claims;
}

struct Pinning::State {
  CpuSet before = empty_cpu_set();
  std::vector<int> siblings;
  CpuTicks start;
};

Pinning::Pinning(int cpu) : state_(std::make_unique<State>()) {
  const auto only = empty_cpu_set();
  hwloc_bitmap_only(only.get(), cpu);
  hwloc_get_cpubind(topology(), state_->before.get(), HWLOC_CPUBIND_THREAD);
  if (hwloc_bitmap_isset(state_->before.get(), cpu) == 0 ||
      hwloc_set_cpubind(topology(), only.get(), HWLOC_CPUBIND_THREAD) != 0) {
    throw Unavailable(fmt::format("this process may not run on CPU {}", cpu));
  }
  state_->siblings = siblings_of(cpu);
  state_->start = ticks_now(state_->siblings);
}

Pinning::~Pinning() { hwloc_set_cpubind(topology(), state_->before.get(), HWLOC_CPUBIND_THREAD); }

double Pinning::sibling_load() const {
  const auto now = ticks_now(state_->siblings);
  const double total = now.total - state_->start.total;
  return total > 0 ? (now.busy - state_->start.busy) / total : 0;
}

CpuTicks parse_cpu_ticks(std::string_view proc_stat, const std::vector<int>& cpus) {
  CpuTicks ticks;
  for (const auto line : split(proc_stat, '\n')) {
    const auto fields = line.starts_with("cpu") ? words(line) : std::vector<std::string_view>{};
    if (fields.size() < 9 || std::ranges::count(cpus, parse_number(fields[0].substr(3)).value_or(-1)) == 0)
      continue;
    for (std::size_t i = 1; i < 9; ++i) {
      const double value = parse_number(fields[i]).value_or(0);
      const bool idle = i == 4 || i == 5;  // idle, and waiting for I/O
      ticks.total += value;
      ticks.busy += idle ? 0 : value;
    }
  }
  return ticks;
}

}  // namespace catkit
