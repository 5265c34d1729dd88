// Finds the events of a PMU that has no event list, by trying its raw codes.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace catkit {

struct RawCode {
  std::uint32_t event = 0;
  std::uint32_t mask = 0;

  bool operator==(const RawCode&) const = default;
};

/// A code's counts on the first few probes, which are different mixes of the suite's kernels.
/// Empty if the code does not count.
using Signature = std::vector<double>;

/// The last probe is the first one again, which shows the noise.
inline constexpr std::size_t raw_probes = 7;

struct RawPmu {
  int event_bits = 0;
  int mask_bits = 0;
  std::function<std::vector<Signature>(std::span<const RawCode>, std::size_t probes)> count;
  std::function<double()> seconds;  ///< since the sweep began
};

struct RawSearch {
  std::vector<RawCode> candidates;
  std::vector<std::string> not_reached;  ///< sentences for the user
  bool in_time = false;
};

RawSearch search_raw_codes(const RawPmu& pmu, double seconds);

}  // namespace catkit
