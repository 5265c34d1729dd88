#include "catkit/harness/sources/counters/raw_search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "catkit/base/text.hpp"

namespace catkit {
namespace {

constexpr double least_response = 100;  // counts on a probe; fewer come from interrupts and the harness
constexpr std::size_t most_parts = 48;
constexpr std::size_t most_totals = 8;

/// Every event code, those first that vendors are known to use.
std::vector<std::uint32_t> codes_in_order(const RawPmu& pmu) {
  const int bits = pmu.event_bits;
  std::vector<std::uint32_t> codes(std::size_t{1} << std::min(bits, 16));
  std::iota(codes.begin(), codes.end(), 0);
  // Arm's common events start at 0, 0x4000 and 0x8000. On x86 those of retired instructions start at 0xc0.
  std::ranges::stable_sort(codes, {}, [&](std::uint32_t code) {
    return std::pair((code & 0x3fff) >> 8, bits <= 12 && (code & 0xe0) != 0xc0);
  });
  // AMD's Merge and Arm's CHAIN join two counters. Linux programs them itself, and never schedules a user's.
  if (bits == 12) std::erase(codes, 0xfff);
  if (pmu.mask_bits == 0) std::erase(codes, 0x1e);
  return codes;
}

std::string code_ranges(std::vector<std::uint32_t> codes) {
  std::ranges::sort(codes);
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < codes.size(); first = ++last) {
    while (last + 1 < codes.size() && codes[last + 1] == codes[last] + 1) ++last;
    ranges.push_back(first == last ? fmt::format("{:#x}", codes[first])
                                   : fmt::format("{:#x}-{:#x}", codes[first], codes[last]));
  }
  return join(ranges);
}

bool responds(const Signature& signature) {
  return std::ranges::any_of(signature, [](double count) { return count >= least_response; });
}

/// `share` is how far the counts may differ.
bool adds_up(const Signature& part, const Signature& rest, const Signature& whole, double share) {
  for (std::size_t probe = 0; probe < whole.size(); ++probe) {
    const double sum = part[probe] + (rest.empty() ? 0 : rest[probe]);
    if (std::abs(sum - whole[probe]) > share * whole[probe] + least_response / 4) return false;
  }
  return true;
}

/// The root mean square of the relative differences between two runs of one probe.
double noise_of(const std::vector<Signature>& by_mask, std::span<const std::uint32_t> masks) {
  double squares = 0;
  for (const auto mask : masks) {
    const auto& counts = by_mask[mask];
    squares += std::pow((counts.back() - counts.front()) / std::ranges::max(counts), 2);
  }
  return masks.empty() ? 0 : std::sqrt(squares / static_cast<double>(masks.size()));
}

/// A mask can hold flags whose counts add, and fields that select. Which is which shows in the sums: worth
/// keeping are the masks that are no sum of others, and the totals that are part of no larger sum.
std::vector<std::uint32_t> informative_masks(const std::vector<Signature>& by_mask, bool& too_many) {
  std::vector<std::uint32_t> masks;
  for (std::uint32_t mask = 0; mask < by_mask.size(); ++mask) {
    if (responds(by_mask[mask])) masks.push_back(mask);
  }
  std::ranges::stable_sort(masks, {}, [](std::uint32_t mask) { return std::popcount(mask); });
  constexpr double exact_share = 0.01;
  const double share = exact_share + 4 * noise_of(by_mask, masks);
  std::vector<bool> is_sum(by_mask.size());
  std::vector<bool> is_part(by_mask.size());
  for (const auto a : masks) {
    for (const auto b : masks) {
      const auto both = a | b;
      if (both != a && both != b && responds(by_mask[both]) &&
          adds_up(by_mask[a], by_mask[b], by_mask[both], share)) {
        is_sum[both] = is_part[a] = true;
      }
    }
  }
  std::vector<std::uint32_t> kept;
  const auto is_new = [&](std::uint32_t mask) {
    // Within the noise, two masks are the same only if one just adds bits to the other.
    return std::ranges::none_of(kept, [&](std::uint32_t other) {
      return adds_up(by_mask[other], {}, by_mask[mask], (mask & other) == other ? share : exact_share);
    });
  };
  for (const auto mask : masks) {
    if (!is_sum[mask] && is_new(mask)) kept.push_back(mask);
  }
  too_many = kept.size() > most_parts;
  kept.resize(std::min(kept.size(), most_parts));
  // Flags are merged after the fit. That fails where a field selects, so there the exact totals are kept too.
  const bool has_field =
      std::ranges::any_of(kept, [](std::uint32_t mask) { return std::popcount(mask) > 1; });
  const auto most = kept.size() + (has_field && share < 2 * exact_share ? most_totals : 0);
  for (const auto mask : masks) {
    if (kept.size() < most && is_sum[mask] && !is_part[mask] && is_new(mask)) kept.push_back(mask);
  }
  std::ranges::sort(kept);
  return kept;
}

/// Takes from the front of `codes` until the time is up, and returns those that respond.
std::vector<std::uint32_t> responding_codes(const RawPmu& pmu, std::vector<std::uint32_t>& codes,
                                            double until) {
  constexpr std::size_t batch = 60;
  // Single bits and all of them, and the low four alone in case the high ones are a field.
  const auto masks = pmu.mask_bits == 0 ? std::vector<std::uint32_t>{0}
                                        : std::vector<std::uint32_t>{0x00, 0x01, 0x0f, 0x81, 0xf0, 0xff};
  std::vector<std::uint32_t> found;
  auto next = codes.begin();
  while (next != codes.end() && pmu.seconds() < until) {
    std::vector<RawCode> tries;
    for (; next != codes.end() && tries.size() < batch * masks.size(); ++next) {
      for (const auto mask : masks) tries.push_back({*next, mask & ((1U << std::min(pmu.mask_bits, 8)) - 1)});
    }
    const auto signatures = pmu.count(tries, 1);
    for (std::size_t i = 0; i < tries.size(); ++i) {
      if (responds(signatures[i]) && (found.empty() || found.back() != tries[i].event))
        found.push_back(tries[i].event);
    }
  }
  codes.erase(codes.begin(), next);
  return found;
}

}  // namespace

RawSearch search_raw_codes(const RawPmu& pmu, double seconds) {
  auto untried = codes_in_order(pmu);
  std::vector<std::uint32_t> unexplored;
  std::vector<std::uint32_t> cut_short;
  RawSearch search;
  for (const auto event : responding_codes(pmu, untried, pmu.mask_bits == 0 ? seconds : seconds / 2)) {
    if (pmu.mask_bits == 0) {
      search.candidates.push_back({event, 0});
    } else if (pmu.seconds() >= seconds) {
      unexplored.push_back(event);
    } else {
      std::vector<RawCode> tries;
      for (std::uint32_t mask = 0; mask < 1U << std::min(pmu.mask_bits, 8); ++mask)
        tries.push_back({event, mask});
      bool too_many = false;
      for (const auto mask : informative_masks(pmu.count(tries, raw_probes), too_many))
        search.candidates.push_back({event, mask});
      if (too_many) cut_short.push_back(event);
    }
  }
  const auto report = [&](std::string_view what, const std::vector<std::uint32_t>& codes) {
    if (!codes.empty())
      search.not_reached.push_back(fmt::format("the raw sweep {} {}", what, code_ranges(codes)));
  };
  search.in_time = untried.empty() && unexplored.empty();
  report("ran out of time before the codes", untried);
  report("ran out of time before the unit masks of", unexplored);
  report("kept only some of the many unit masks of", cut_short);
  if (pmu.mask_bits > 8)
    search.not_reached.emplace_back("the raw sweep tried the low 8 bits of the unit mask only");
  return search;
}

}  // namespace catkit
