// Timing a short call.
#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace catkit::bench {

inline double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

template <typename Call>
double nanoseconds_each(int calls, const Call& call) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) call();
  return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / calls;
}

}  // namespace catkit::bench
