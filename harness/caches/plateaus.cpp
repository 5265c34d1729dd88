#include "catkit/harness/caches/plateaus.hpp"

#include <algorithm>
#include <cmath>

namespace catkit {
namespace {

// The curve is flat where a footprint half as large again costs at most a fifth more.
constexpr double flat_width = 1.5;
constexpr double flat_rise = 1.2;
// A miss in the TLB adds up to 60% within one cache level. The next level costs twice as much or more.
constexpr double level_rise = 1.75;
// No cache is this many times slower than the first. Steps beyond it come from page walks or remote memory.
constexpr double slowest_level = 45;
// A level that is this many times too small has all but stopped helping.
constexpr double slope_width = 3;
// The share of misses that marks a level's capacity. Randomly placed pages conflict before it is full, and
// a cache that keeps part of a cycle too large for it misses little just after.
constexpr double share_at_capacity = 0.22;

/// The first and last of the points that belong to one level.
struct Stretch {
  std::size_t first;
  std::size_t last;

  [[nodiscard]] std::size_t middle() const { return (first + last) / 2; }
};

/// The first point at or beyond `footprint`, or else the last.
std::size_t index_at(std::span<const Latency> curve, double footprint) {
  return std::ranges::lower_bound(curve.first(curve.size() - 1), footprint, {}, &Latency::footprint) -
         curve.begin();
}

/// Latency cannot fall as the footprint grows, so the curve is smoothed by isotonic regression (pool adjacent
/// violators). A pool takes its lower tercile: a disturbance only ever adds time, but a shared cache can be
/// free for a moment.
std::vector<Latency> isotonic_fit(std::span<const Latency> measured) {
  std::vector<std::vector<double>> pools;  // each sorted
  const auto time_of = [](const std::vector<double>& pool) { return pool[(pool.size() - 1) / 3]; };
  for (const auto& point : measured) {
    std::vector pool{point.nanoseconds};
    for (; !pools.empty() && time_of(pools.back()) > time_of(pool); pools.pop_back()) {
      pool.insert(pool.end(), pools.back().begin(), pools.back().end());
      std::ranges::sort(pool);
    }
    pools.push_back(std::move(pool));
  }
  std::vector<Latency> curve;
  for (const auto& pool : pools) {
    for (auto left = pool.size(); left > 0; --left)
      curve.push_back({measured[curve.size()].footprint, time_of(pool)});
  }
  return curve;
}

std::vector<Stretch> flat_stretches(std::span<const Latency> curve) {
  std::vector<Stretch> stretches;
  double latest = 0;
  for (std::size_t first = 0, last = 0; first < curve.size(); ++first) {
    while (last < curve.size() && curve[last].footprint < flat_width * curve[first].footprint) ++last;
    if (last == curve.size()) break;
    if (curve[last].nanoseconds > flat_rise * curve[first].nanoseconds) continue;
    // By their middles, since the ends of two flat parts can both lie on the slope between them.
    const Stretch flat{first, last};
    if (stretches.empty() || curve[flat.middle()].nanoseconds > level_rise * latest) {
      stretches.push_back(flat);
    } else {
      stretches.back().last = last;
    }
    latest = curve[flat.middle()].nanoseconds;
  }
  if (stretches.empty()) return stretches;
  // Page walks grow dearer without end, so the last level need not be flat.
  const auto& edge = curve[stretches.back().last];
  const auto beyond = index_at(curve, slope_width * edge.footprint);
  if (curve[beyond].nanoseconds > level_rise * edge.nanoseconds) stretches.push_back({beyond, beyond});
  return stretches;
}

/// The footprint at which the curve has gone part of the way from one level to the next.
double end_of(std::span<const Latency> curve, Stretch level, Stretch next) {
  const double edge = curve[level.last].footprint;
  auto at = index_at(curve, edge / flat_width);
  const double low = curve[at].nanoseconds;
  const auto arrived = std::min(index_at(curve, slope_width * edge), next.middle());
  const double high = std::max(curve[arrived].nanoseconds, level_rise * low);
  const double threshold = low + share_at_capacity * (high - low);
  while (curve[at + 1].nanoseconds < threshold) ++at;
  const auto [before, after] = std::pair(curve[at], curve[at + 1]);
  const double share = (threshold - before.nanoseconds) / (after.nanoseconds - before.nanoseconds);
  return before.footprint + share * (after.footprint - before.footprint);
}

}  // namespace

std::vector<Latency> find_plateaus(std::span<const Latency> measured, std::size_t most) {
  const auto curve = isotonic_fit(measured);
  auto stretches = flat_stretches(curve);
  const auto slow = std::ranges::find_if(stretches, [&](Stretch each) {
    return curve[each.first].nanoseconds > slowest_level * curve.front().nanoseconds;
  });
  if (slow != stretches.end()) {
    slow->last = stretches.back().last;
    stretches.erase(slow + 1, stretches.end());
  }
  while (stretches.size() > std::max<std::size_t>(most, 2)) {
    // A neighbour that comes and goes can leave a short ledge on the way from one level to the next.
    stretches.erase(std::ranges::min_element(
        stretches.begin() + 1, stretches.end() - 1, {},
        [&](Stretch each) { return curve[each.last].footprint / curve[each.first].footprint; }));
  }

  std::vector<Latency> plateaus;
  for (std::size_t level = 0; level + 1 < stretches.size(); ++level) {
    const auto& stretch = stretches[level];
    plateaus.push_back({end_of(curve, stretch, stretches[level + 1]), curve[stretch.middle()].nanoseconds});
  }
  // A shared cache still serves a part of footprints several times its size.
  if (!stretches.empty()) plateaus.push_back(curve.back());
  return plateaus;
}

std::vector<TlbLevel> find_tlb_levels(std::span<const Latency> measured, double hit) {
  const auto curve = isotonic_fit(measured);
  const auto plateaus = find_plateaus(curve, 3);
  const auto time_at = [&](double pages) { return curve[index_at(curve, pages)].nanoseconds; };
  std::vector<TlbLevel> levels;
  for (std::size_t level = 0; level + 1 < plateaus.size(); ++level) {
    const auto [edge, latency] = plateaus[level];
    const auto rising = std::ranges::upper_bound(curve, flat_rise * latency, {}, &Latency::nanoseconds);
    const double held = std::prev(rising)->footprint;
    // Even with random replacement, twice the capacity costs two thirds of what four times does.
    const bool sharp = edge <= flat_width * held && 4 * held <= curve.back().footprint &&
                       time_at(2 * held) - latency >= 0.6 * (time_at(4 * held) - latency);
    if (!sharp) {
      levels.push_back({held});
      continue;
    }
    const auto nearest = std::ranges::min(
        curve, {}, [at = edge](const Latency& point) { return std::abs(point.footprint - at); });
    // Far beyond the TLB's reach, the page tables themselves fall out of the caches.
    levels.push_back({nearest.footprint, std::min(plateaus[level + 1].nanoseconds, time_at(2 * edge)) - hit});
  }
  return levels;
}

}  // namespace catkit
