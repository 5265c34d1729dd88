// cat-run --benchmark: a suite's kernels as Google Benchmark benchmarks.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "catkit/harness/run/plan.hpp"

namespace catkit {

struct BenchmarkSettings {
  std::vector<std::string> flags;   ///< Google Benchmark's
  std::vector<std::string> events;  ///< those in CATKIT_EVENTS
  bool json = false;
};

/// Takes them out of the command line and the environment.
BenchmarkSettings take_benchmark_settings(int& argc, char** argv);

/// Counts `options.events` if there are any. Returns the exit status.
int run_as_benchmarks(std::span<const std::string> suites, const RunOptions& options,
                      BenchmarkSettings settings);

}  // namespace catkit
