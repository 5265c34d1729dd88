#include "catkit/harness/sources/gpu/replay.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <limits>

#include "catkit/base/error.hpp"
#include "catkit/components/cuda/range_profiler.hpp"
#include "catkit/harness/sandbox/isolation.hpp"

namespace catkit::gpu {
namespace {

/// Each length takes each place in a round once in three, which cancels a steady drift.
std::size_t length_of_run(std::size_t run) { return (run + run / 3) % 3; }

}  // namespace

std::vector<Launch> launches_of(const LoadedKernel& kernel) {
  std::vector<Launch> launches;
  std::uint64_t passes = 0;
  const auto add = [&](std::uint64_t iterations) {
    launches.push_back({kernel.index, static_cast<std::uint32_t>(iterations), passes});
    passes += iterations * kernel.unroll;
  };
  add(kernel.lengths.back());
  for (int run = 0; run < 9; ++run) add(kernel.lengths[length_of_run(run)]);
  return launches;
}

Replay::Replay(int device, const std::string& cubin)
    : context_(device), launcher_(cuda::describe_device(device), cubin) {}

void Replay::run(const Launch& launch) {
  launcher_.run(launch.index, launch.iterations, launch.first_pass);
  still_alive();
}

Lengths Replay::choose_lengths(std::size_t index, std::size_t unroll) {
  using Microseconds = std::chrono::duration<double, std::micro>;
  constexpr Microseconds shortest{60};  // 50, and a margin for a clock rate that is still rising
  std::uint64_t passes = 0;
  const auto best_time = [&](std::uint32_t iterations) {
    auto best = Microseconds::max();
    for (int attempt = 0; attempt < 3; ++attempt) {
      const auto start = std::chrono::steady_clock::now();
      run({index, iterations, passes});
      best = std::min<Microseconds>(best, std::chrono::steady_clock::now() - start);
      passes += iterations * unroll;
    }
    return best;
  };
  const auto overhead = best_time(1);
  for (std::uint32_t iterations = 4; iterations <= 1U << 24; iterations *= 2) {
    const auto work = best_time(iterations) - overhead;
    if (work < 4 * shortest) continue;
    const auto step = static_cast<std::uint64_t>(std::ceil(iterations * (shortest / work)));
    return {step, 2 * step, 3 * step};
  }
  throw Error("more iterations take no longer, so ptxas has removed the loop");
}

Replay::Counts Replay::count(std::span<const Launch> launches, std::span<const std::string> metrics,
                             std::size_t most_passes,
                             const std::function<void(std::size_t, std::size_t)>& progress) {
  auto plan = cuda::plan_for(context_, metrics);
  if (plan.passes() > most_passes) return {.passes = plan.passes()};
  Counts counts{{launches.size(), std::vector(metrics.size(), std::numeric_limits<double>::quiet_NaN())},
                plan.passes()};
  if (plan.metrics().empty() || launches.empty()) return counts;
  cuda::RangeProfiler profiler(context_, std::move(plan), launches.size());
  std::size_t done = 0;
  progress(done, counts.passes);
  do {
    profiler.begin_pass();
    for (const auto& launch : launches) {
      profiler.begin_range();
      run(launch);
      profiler.end_range();
    }
    progress(++done, counts.passes);
  } while (!profiler.end_pass());
  const auto values = profiler.collect();
  const auto& planned = profiler.plan().metrics();
  for (std::size_t column = 0; column < planned.size(); ++column) {
    const auto metric = std::ranges::find(metrics, planned[column]) - metrics.begin();
    for (std::size_t row = 0; row < values.size(); ++row) counts.values[row][metric] = values[row][column];
  }
  return counts;
}

Lengths whole_grid(Lengths lengths, std::uint64_t threads) {
  for (auto& length : lengths) length *= threads;
  return lengths;
}

std::vector<Reading> readings_from(std::span<const std::vector<double>> values,
                                   std::span<const LoadedKernel> kernels, std::uint64_t threads) {
  if (values.empty()) return {};
  const auto metrics = values.front().size();
  std::vector<Reading> readings(kernels.size() * metrics, {.status = Status::unsupported});
  const auto each = values.size() / kernels.size();
  for (std::size_t metric = 0; metric < metrics; ++metric) {
    // A GPU's memory is never quite idle. Noise that is slight beside what the metric reads when a kernel
    // does use the unit must not make the other kernels' readings unstable; it stays in their spread.
    double largest = 0;
    for (const auto& launch : values) largest = std::max(largest, launch[metric]);
    for (std::size_t kernel = 0; kernel < kernels.size(); ++kernel) {
      Repeats repeats;
      bool counted = true;
      for (std::size_t run = 0; run + 1 < each; ++run) {
        const double value = values[kernel * each + 1 + run][metric];
        repeats[length_of_run(run)].push_back(value);
        counted = counted && std::isfinite(value);
      }
      if (!counted) continue;
      readings[kernel * metrics + metric] = slope_of(repeats, whole_grid(kernels[kernel].lengths, threads),
                                                     {.counts = Stability().counts + largest / 200});
    }
  }
  return readings;
}

}  // namespace catkit::gpu
