#include "catkit/harness/sandbox/pinning.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>

#include "catkit/base/error.hpp"
#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/sysdetect/host_topology.hpp"
#include "catkit/harness/kernel/resources.hpp"

namespace catkit {
namespace {

std::vector<int> siblings_of(int cpu) {
  for (const auto& core : host_topology(GpuSearch::needless).cores) {
    if (!has_cpu(core, cpu)) continue;
    auto cpus = core;
    std::erase(cpus, cpu);
    return cpus;
  }
  return {};
}

[[noreturn]] void refuse_cpu(int cpu) {
  throw Unavailable(fmt::format("this process may not run on CPU {}", cpu));
}

CpuTicks ticks_now(const std::vector<int>& cpus) {
  return parse_cpu_ticks(read_system_file("/proc/stat").value_or(""), cpus);
}

}  // namespace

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
  if (!confine_thread_to({&cpu, 1})) refuse_cpu(cpu);
}

Pinning::Pinning(int cpu) : before_(allowed_cpus()) {
  if (!has_cpu(before_, cpu)) refuse_cpu(cpu);
  move_thread_to(cpu);
}

Pinning::~Pinning() { confine_thread_to(before_); }

SiblingLoad::SiblingLoad(int cpu) : siblings_(siblings_of(cpu)), start_(ticks_now(siblings_)) {}

double SiblingLoad::share() const {
  const auto now = ticks_now(siblings_);
  const double total = now.total - start_.total;
  return total > 0 ? (now.busy - start_.busy) / total : 0;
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
