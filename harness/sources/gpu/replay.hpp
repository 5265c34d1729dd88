// Runs kernels on a GPU, again for each pass that their metrics need, and turns the counts into readings.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "catkit/components/cuda/driver.hpp"
#include "catkit/harness/run/slope.hpp"
#include "catkit/harness/sources/gpu/launcher.hpp"

namespace catkit::gpu {

struct LoadedKernel {
  std::size_t index;   ///< in the cubin
  std::size_t unroll;  ///< passes through its body in one iteration
  Lengths lengths;     ///< iterations of each thread
};

/// One launch of a kernel.
struct Launch {
  std::size_t index;
  std::uint32_t iterations;
  std::uint64_t first_pass;
};

/// A warm-up run, which also flushes what the last kernel left in the cache, and three of each length.
std::vector<Launch> launches_of(const LoadedKernel& kernel);

/// A device with a cubin loaded. It can be made only in a process that never forks afterwards.
class Replay {
 public:
  Replay(int device, const std::string& cubin);

  [[nodiscard]] std::uint64_t threads() const { return launcher_.threads(); }

  /// Lengths whose shortest takes 50 microseconds or more. Throws Error if the kernel faults.
  Lengths choose_lengths(std::size_t index, std::size_t unroll);

  void run(const Launch& launch);

  struct Counts {
    std::vector<std::vector<double>> values;  ///< per launch and metric; NaN if the device lacks the metric
    std::size_t passes = 0;
  };
  /// `metrics` are CUPTI's names. If they need more than `most_passes`, nothing runs and there are no values.
  Counts count(std::span<const Launch> launches, std::span<const std::string> metrics,
               std::size_t most_passes,
               const std::function<void(std::size_t done, std::size_t passes)>& progress);

 private:
  cuda::Context context_;
  cuda::Context::Current current_{context_};
  Launcher launcher_;
};

/// By kernel and then by metric, the count per thread and iteration. `values` are of each one's
/// launches_of().
std::vector<Reading> readings_from(std::span<const std::vector<double>> values,
                                   std::span<const LoadedKernel> kernels, std::uint64_t threads);

/// The iterations of all threads together.
Lengths whole_grid(Lengths lengths, std::uint64_t threads);

}  // namespace catkit::gpu
