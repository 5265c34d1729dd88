// Finds the levels of a cache or TLB in a curve of latency over footprint.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace catkit {

struct Latency {
  double footprint = 0;
  double nanoseconds = 0;
};

/// The plateaus of `curve`, whose footprints ascend: at most `most`, each with its latency and the footprint
/// at which it ends. The last one has no end in the curve, so it is the largest footprint and its latency.
std::vector<Latency> find_plateaus(std::span<const Latency> curve, std::size_t most);

struct TlbLevel {
  double entries = 0;  ///< one of the footprints timed; without `miss_ns`, the largest that showed no misses
  std::optional<double> miss_ns;  ///< only if the cost rises in one step, so that the level has a clear end
};

/// From a curve over pages, whose latencies are those of a `hit` in the first cache plus translation.
std::vector<TlbLevel> find_tlb_levels(std::span<const Latency> curve, double hit);

}  // namespace catkit
