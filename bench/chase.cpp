// The caches that the survey finds, and whether short runs of the largest chase stay at memory latency,
// beside the same chase restarted in every run.
#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/cpu.hpp"
#include "catkit/base/installation.hpp"
#include "catkit/harness/caches/levels.hpp"
#include "catkit/harness/kernel/assembler.hpp"
#include "catkit/harness/sandbox/pinning.hpp"
#include "catkit/harness/sandbox/timing.hpp"

namespace {

using namespace catkit;

constexpr int runs = 30;

/// Prints the time of a load in two of the runs that make a lap, and returns the fastest of all.
double compare_runs(std::string_view title, const Kernel& kernel) {
  Program program(kernel, assemble(std::vector{&kernel}, "as", host_cpu(0).flags)[0].code);
  const auto iterations = kernel.iterations_for(kernel.least_passes);
  const auto time_load = [&] {
    return best_time(1, program, iterations) / static_cast<double>(iterations * kernel.passes.size());
  };
  std::vector<double> times(std::max<std::size_t>(runs, kernel.memory.nodes() / kernel.least_passes));
  std::ranges::generate(times, time_load);
  const double fastest = std::ranges::min(times);
  fmt::print("{:10} {:8.1f} {:8.1f} {:8.1f}\n", title, times.front(), times[runs - 1], fastest);
  return fastest;
}

}  // namespace

int main() {
  const int cpu = choose_cpu(allowed_cpus());
  const Pinning pinning(cpu);
  const auto& scan = scan_latencies(cpu, "as", [](auto...) {});
  for (std::size_t level = 0; level + 1 < scan.caches.size(); ++level)
    fmt::print("L{}: {:.0f} KiB, {:.1f} ns\n", level + 1, scan.caches[level].footprint / 1024,
               scan.caches[level].nanoseconds);
  const double memory = scan.curve.back().nanoseconds;
  fmt::print("memory: {:.1f} ns\n", memory);

  const auto hierarchy = hierarchy_of(scan, 1);
  const auto kernels =
      read_kernels(data_folder() / fmt::format("kernels/cache/data-{}.toml", host_arch), shipped_quantities(),
                   {}, [&]() -> const Hierarchy& { return hierarchy; });
  auto chase = *std::ranges::find(kernels, "chase/memory", &Kernel::name);
  fmt::print("{:10} {:>8} {:>8} {:>8}\n", "ns a load", "run 1", "run 30", "fastest");
  const double resumed = compare_runs("resumed", chase);
  chase.setup.text = host_arch == "x86_64" ? "mov r14, rdi" : "mov x27, x0";
  compare_runs("restarted", chase);
  // The survey's figure is a median, and its footprint has twice the lines.
  return resumed > 0.7 * memory ? 0 : 1;
}
