#include "catkit/harness/caches/latency_scan.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <map>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/sysdetect/host_topology.hpp"
#include "catkit/harness/caches/survey_kernel.hpp"
#include "catkit/harness/kernel/resources.hpp"
#include "catkit/harness/sandbox/pinning.hpp"
#include "catkit/harness/sandbox/timing.hpp"

namespace catkit {
namespace {

constexpr std::size_t scan_rounds = 12;
constexpr std::size_t usual_memory = 256 * mebibyte;
constexpr std::size_t most_pages = 16384;
constexpr std::size_t lap_orders = 2;
// More than a first-level TLB holds, while their lines still fit the first cache.
constexpr std::size_t tlb_test_pages = 256;

/// One footprint, and the best time seen for a visit to it.
struct Probe {
  MemorySpec memory;
  std::size_t rounds = 1;
  double nanoseconds = HUGE_VAL;
  std::size_t page_bytes = 0;
};

/// The time of a visit, in a window far shorter than a time slice, so that some pass undisturbed on a busy
/// machine.
double time_visit(const Kernel& chase, Program& program, int windows) {
  const auto iterations = chase.iterations_for(2048);
  return best_time(windows, program, iterations) / static_cast<double>(iterations * chase.passes.size());
}

/// Each call gets fresh pages, whose placement decides the conflicts in a physically indexed cache.
void time_probe(SurveyKernel& chase, Probe& probe) {
  chase.kernel.memory = probe.memory;
  Program program(chase.kernel, chase.code);
  // Building a chain is its first lap. Two more matter only while a cache could hold it.
  const auto nodes = probe.memory.nodes();
  program.run(chase.kernel.iterations_for(nodes <= 1 << 17 ? 2 * nodes : 1 << 14));
  probe.nanoseconds = std::min(probe.nanoseconds, time_visit(chase.kernel, program, 8));
  if (probe.page_bytes == 0) probe.page_bytes = program.memory().page_bytes();
}

/// The largest footprint. Memory is never free of other traffic, so its typical time counts, and not its
/// best.
class MemoryProbe {
 public:
  MemoryProbe(SurveyKernel chase, const MemorySpec& memory) : kernel_(std::move(chase.kernel)) {
    kernel_.memory = memory;
    program_.emplace(kernel_, chase.code);
  }

  void sample() {
    program_.value().run(kernel_.iterations_for(1 << 15));  // brings its page tables back into the caches
    std::array<double, 15> windows{};
    for (auto& time : windows) time = time_visit(kernel_, program_.value(), 1);
    std::ranges::sort(windows);
    times_.push_back(windows[windows.size() / 2]);
    std::ranges::sort(times_);
  }

  [[nodiscard]] double quantile(double share) const {
    return times_[static_cast<std::size_t>(share * static_cast<double>(times_.size() - 1))];
  }

 private:
  Kernel kernel_;
  std::optional<Program> program_;
  std::vector<double> times_;  ///< the median of each sample, ascending
};

/// From `first` to `last`, both powers of two, in `steps(size)` equal steps to each doubling.
template <typename Steps>
std::vector<std::size_t> sizes_between(std::size_t first, std::size_t last, Steps steps) {
  std::vector<std::size_t> sizes;
  for (auto size = first; size <= last; size += std::bit_floor(size) / steps(size)) sizes.push_back(size);
  return sizes;
}

Probe cache_probe(std::size_t bytes, std::size_t line) {
  const auto rounds = bytes <= 2 * mebibyte    ? scan_rounds
                      : bytes <= 8 * mebibyte  ? 4
                      : bytes <= 32 * mebibyte ? 2
                                               : 1;
  return {{.fill = MemorySpec::Fill::chain,
           .bytes = bytes,
           .pages = PageSize::huge,
           .stride = line,
           .orders = lap_orders},
          rounds};
}

/// One line in each page.
Probe page_probe(std::size_t pages, std::size_t line, PageSize size) {
  const auto page = small_page_bytes();
  return {{.fill = MemorySpec::Fill::chain,
           .bytes = pages * page,
           .pages = size,
           .stride = page,
           .stagger = line,
           .orders = lap_orders},
          pages <= 256    ? scan_rounds
          : pages <= 4096 ? 4
                          : 2};
}

std::vector<Latency> cache_curve(std::span<const Probe> probes) {
  return transformed(probes, [](const Probe& probe) {
    return Latency{static_cast<double>(probe.memory.bytes), probe.nanoseconds};
  });
}

/// What translation adds to a visit: its time, less that of as many lines packed together.
double translation_time(const Probe& paged, std::span<const Probe> packed) {
  const auto twin = std::ranges::find_if(
      packed, [&](const Probe& each) { return each.memory.nodes() >= paged.memory.nodes(); });
  return std::max(0.0, paged.nanoseconds - (twin == packed.end() ? packed.back() : *twin).nanoseconds);
}

std::vector<TlbLevel> tlb_levels(std::span<const Probe> paged, std::span<const Probe> packed) {
  const double hit = packed.front().nanoseconds;
  std::vector<Latency> curve;
  for (const auto& probe : paged)
    curve.push_back({static_cast<double>(probe.memory.nodes()), hit + translation_time(probe, packed)});
  return find_tlb_levels(curve, hit);
}

/// From twice its entries on, half of the visits or more miss the TLB's last level. With only one level
/// found, that may be the first.
double least_walk(std::span<const TlbLevel> levels, std::span<const Probe> paged,
                  std::span<const Probe> packed) {
  double least = 0;
  for (const auto& probe : levels.size() < 2 ? paged.first(0) : paged) {
    if (static_cast<double>(probe.memory.nodes()) < 2 * levels.back().entries) continue;
    const double time = translation_time(probe, packed);
    least = least > 0 ? std::min(least, time) : time;
  }
  return least;
}

/// Whether a cache may reach so far that the largest footprint is not yet memory.
bool needs_more(const LatencyScan& found) {
  const auto& claimed = found.claims.data_bytes;
  const auto levels = found.caches.size();
  // Eight times a cache's size, which timing may overstate by a quarter.
  if (levels >= 2 && found.memory_bytes < 6.4 * found.caches[levels - 2].footprint) return true;
  return levels >= 2 && levels - 1 < claimed.size() && found.memory_bytes < 4 * claimed.back();
}

ClaimedCaches claimed_caches(int cpu) {
  ClaimedCaches claims;
  const auto& topology = host_topology(GpuSearch::needless);
  for (const auto& cache : caches_of(topology, cpu)) {
    const auto bytes = static_cast<double>(cache.bytes);
    if (cache.holds == "instructions") {
      if (cache.level == 1) claims.instruction_bytes = bytes;
      continue;
    }
    if (claims.data_bytes.empty() && cache.line_bytes > 64) claims.line_bytes = cache.line_bytes;
    claims.data_bytes.push_back(bytes);
    claims.cores_elsewhere = topology.cores.size() - std::max(1, cache.cores);
  }
  return claims;
}

LatencyScan scan_core(int cpu, const std::string& assembler, const Progress& progress) {
  const Pinning pinning(cpu);
  const auto limit = std::max(std::bit_floor(available_memory() / 4), 4 * mebibyte);
  LatencyScan found{.claims = claimed_caches(cpu),
                    .page_bytes = static_cast<double>(small_page_bytes()),
                    .memory_limit = static_cast<double>(limit)};
  const auto line = static_cast<std::size_t>(found.claims.line_bytes);
  const auto top = std::min(usual_memory, limit);
  const auto top_pages = std::min(most_pages, limit / small_page_bytes());
  std::vector<Probe> packed;
  std::vector<Probe> paged;
  const auto steps = [](std::size_t bytes) {
    return bytes < 2 * mebibyte ? 8 : bytes < 16 * mebibyte ? 4 : bytes < 128 * mebibyte ? 2 : 1;
  };
  for (const auto bytes : sizes_between(4096, top, steps)) packed.push_back(cache_probe(bytes, line));
  for (const auto pages : sizes_between(8, top_pages, [](std::size_t count) { return count < 4096 ? 4 : 2; }))
    paged.push_back(page_probe(pages, line, PageSize::small));
  auto huge = page_probe(tlb_test_pages, line, PageSize::huge);
  auto small = page_probe(tlb_test_pages, line, PageSize::small);

  // A footprint's turns are spread over the whole scan, so that no burst of a neighbour's spoils them all.
  SurveyKernel chase("chase", assembler);
  std::optional<MemoryProbe> memory(std::in_place, chase, packed.back().memory);
  for (std::size_t round = 0; round < scan_rounds; ++round) {
    progress("timing the caches", round, scan_rounds);
    memory->sample();
    std::size_t turn = round;
    for (const auto probes : {std::span(packed).first(packed.size() - 1), std::span(paged),
                              std::span(&huge, 1), std::span(&small, 1)}) {
      for (auto& probe : probes) {
        if (turn++ % (scan_rounds / probe.rounds) == 0) time_probe(chase, probe);
      }
    }
  }
  while (true) {
    packed.back().nanoseconds = memory->quantile(0.5);
    found.memory_spread = (memory->quantile(0.8) - memory->quantile(0.2)) / memory->quantile(0.5);
    found.caches =
        find_plateaus(cache_curve(packed), std::max<std::size_t>(found.claims.data_bytes.size(), 3) + 1);
    const auto largest = packed.back().memory.bytes;
    found.memory_bytes = static_cast<double>(largest);
    if (2 * largest > limit || !needs_more(found)) break;
    packed.push_back(cache_probe(2 * largest, line));
    memory.emplace(chase, packed.back().memory);
    for (std::size_t round = 0; round < scan_rounds; ++round) memory->sample();
  }
  if (least_memory(found) > found.memory_bytes) found.needed_bytes = least_memory(found);
  found.curve = cache_curve(packed);
  found.tlb = tlb_levels(paged, packed);
  found.walk_ns = least_walk(found.tlb, paged, packed);
  if (huge.page_bytes > small_page_bytes()) {
    found.huge_page_bytes = static_cast<double>(huge.page_bytes);
    found.huge_pages_reach = translation_time(huge, packed) < translation_time(small, packed) / 2;
  }
  return found;
}

}  // namespace

double least_memory(const LatencyScan& found) {
  const auto& claimed = found.claims.data_bytes;
  const auto levels = found.caches.size();
  if (levels < 2) return 0;
  // A claim can be far too large, so it counts up to a point. Without one, any cache may lie beyond the
  // curve.
  const double claim = claimed.empty() ? usual_memory : std::min<double>(4 * claimed.back(), usual_memory);
  return std::exp2(std::ceil(std::log2(std::max(4 * found.caches[levels - 2].footprint, claim))));
}

const LatencyScan& scan_latencies(int cpu, const std::string& assembler, const Progress& progress) {
  static std::map<int, LatencyScan> scans;
  if (!scans.contains(cpu)) scans.emplace(cpu, scan_core(cpu, assembler, progress));
  return scans.at(cpu);
}

}  // namespace catkit
