// Keeps this thread, and the children that it starts, on one core.
#pragma once

#include <string_view>
#include <vector>

#include "catkit/base/affinity.hpp"
#include "catkit/base/lifetime.hpp"

namespace catkit {

/// Of `candidates`, one that is not on CPU 0's core if there is a choice, since interrupts gather there.
int choose_cpu(const std::vector<int>& candidates);

/// One allowed processor on each core but that of `cpu`, as far as cpu_budget() goes.
std::vector<int> other_cores(int cpu);

/// For a thread that was started by a pinned one. Throws Unavailable.
void move_thread_to(int cpu);

/// Busy and total ticks of the given processors, from the text of /proc/stat.
struct CpuTicks {
  double busy = 0;
  double total = 0;
};
CpuTicks parse_cpu_ticks(std::string_view proc_stat, const std::vector<int>& cpus);

class Pinning : Immovable {
 public:
  /// Throws Unavailable if the CPU is not allowed.
  explicit Pinning(int cpu);
  ~Pinning();

 private:
  std::vector<int> before_;
};

class SiblingLoad {
 public:
  explicit SiblingLoad(int cpu);

  /// The share of the time since construction in which another thread of the CPU's core was busy.
  [[nodiscard]] double share() const;

 private:
  std::vector<int> siblings_;
  CpuTicks start_;
};

}  // namespace catkit
