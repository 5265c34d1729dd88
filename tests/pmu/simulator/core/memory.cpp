#include "catkit/tests/pmu/simulator/core/memory.hpp"

#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "catkit/tests/pmu/simulator/model/machine.hpp"

namespace catkit::simulator {
namespace {

constexpr std::size_t line_bytes = 64;
constexpr double first_tlb_entries = 64;
constexpr double tlb_entries = 2048;
constexpr double instruction_cache_bytes = 32768;
/// After a jump, a Zen 3 fetches so many more lines.
constexpr std::uintptr_t lines_fetched_ahead = 14;
/// Of the accesses to a footprint that fits L2, as on Intel's cores.
constexpr double stray_misses = 0.015;

auto& regions() {
  static auto* const known = new std::map<std::uintptr_t, Region>;
  return *known;
}

/// An outer level resists thrashing, and keeps most of what it can hold.
double missed_share(double needed, double capacity) {
  return needed <= capacity ? 0 : 1 - 0.8 * capacity / needed;
}

std::size_t page_of(const Region& region) {
  return region.huge ? 1 << 21 : region.contiguous ? 1 << 14 : 1 << 12;
}

/// What a kernel uses of a region, in which it visits at most one line in each `stride`.
struct Footprint {
  double bytes;
  double pages;

  Footprint(const Region& region, std::size_t stride) {
    // The lines between a chain's nodes are still empty.
    const auto* words = reinterpret_cast<const std::uint64_t*>(region.start);
    const std::size_t sampled = std::min<std::size_t>(region.size, 16384) / line_bytes;
    double filled = 0;
    for (std::size_t line = 0; line < sampled; ++line)
      filled += (words[8 * line] | words[8 * line + 7]) != 0 ? 1 : 0;
    const auto size = static_cast<double>(region.size);
    const double visited = size / static_cast<double>(std::max(stride, line_bytes));
    const double lines = std::min(visited, size / line_bytes * filled / static_cast<double>(sampled));
    bytes = lines * line_bytes;
    // Pages of zeros share one frame.
    pages = std::min(filled > 0 ? lines : visited, size / static_cast<double>(page_of(region)));
  }
};

void set_data_misses(const Region& region, const Footprint& footprint, Signals& signals) {
  const auto& sizes = model().cache_bytes;
  if (region.held == Holding::shared) {
    signals[upgrade] = signals[stores];
  } else if (region.held != Holding::nothing) {
    const auto& settings = machine().settings;
    const int own_cache = ::sched_getcpu() / settings.cpus_per_cache;
    const int its_cache = region.holder / settings.cpus_per_cache;
    signals[l1_miss] = signals[l2_miss] = signals[peer] = 1;
    signals[peer_modified] = region.held == Holding::modified;
    signals[l3_miss] = own_cache != its_cache;
    signals[remote] = own_cache / settings.caches_per_node != its_cache / settings.caches_per_node;
  } else if (footprint.bytes > sizes[0]) {
    signals[l1_miss] = 1;
    signals[l2_miss] = static_cast<float>(std::max(missed_share(footprint.bytes, sizes[1]), stray_misses));
    signals[l3_miss] = static_cast<float>(missed_share(footprint.bytes, sizes[2]));
    signals[remote] = region.remote;
  }
}

void set_tlb_misses(const Region& region, const Footprint& footprint, Signals& signals) {
  signals[first_tlb_miss] = footprint.pages > first_tlb_entries;
  signals[tlb_miss] = static_cast<float>(missed_share(footprint.pages, tlb_entries));
  signals[huge_page] = region.huge;
  signals[contiguous_page] = region.contiguous;
}

}  // namespace

std::string Region::key() const {
  std::string text;
  for (const long field : std::initializer_list<long>{static_cast<long>(size), huge, contiguous, remote,
                                                      static_cast<long>(held), holder})
    text += std::to_string(field) + " ";
  return text;
}

Region* region_at(std::uintptr_t address) {
  const auto after = regions().upper_bound(address);
  if (after == regions().begin()) return nullptr;
  auto& region = std::prev(after)->second;
  return address - region.start < region.size ? &region : nullptr;
}

// catkit advises on the page size of each kernel's memory, and then has the part that it uses populated.
void note_advice(void* start, std::size_t size, int advice) {
  const MachineLock lock;
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  auto& region = regions().try_emplace(address, Region{address, size}).first->second;
  if (advice == MADV_HUGEPAGE) {
    region.huge = true;
  } else if (advice == MADV_NOHUGEPAGE) {
    region.contiguous = std::exchange(region.huge, false);
  } else {
    region.size = size;
  }
}

void note_unmapping(void* start, std::size_t size) {
  const MachineLock lock;
  const auto address = reinterpret_cast<std::uintptr_t>(start);
  regions().erase(regions().lower_bound(address), regions().lower_bound(address + size));
}

double chain_latency(const Region& region) {
  if (*reinterpret_cast<const std::uintptr_t*>(region.start) - region.start >= region.size) return 0;
  const Footprint footprint(region, line_bytes);
  Signals signals{};
  set_data_misses(region, footprint, signals);
  set_tlb_misses(region, footprint, signals);
  return 2 + 4 * signals[l1_miss] + 14 * signals[l2_miss] + 80 * signals[l3_miss] +
         2 * signals[first_tlb_miss] + 20 * signals[tlb_miss];
}

bool Caches::Recent::add(std::uintptr_t value) {
  if (std::find(values.rbegin(), values.rend(), value) != values.rend()) return false;
  values.push_back(value);
  if (values.size() > capacity) values.pop_front();
  return true;
}

void Caches::foresee(std::uintptr_t address) {
  if (const auto* region = region_at(address)) offset_bits_[region] |= address - region->start;
}

void Caches::access(std::uintptr_t address, Signals& signals) {
  const auto* region = region_at(address);
  if (region == nullptr) return;
  const Footprint footprint(*region, std::size_t{1} << std::countr_zero(offset_bits_[region] | 1UL << 40));
  // A partner takes every line away again, however few they are.
  if (lines_.insert(address / line_bytes).second || region->held != Holding::nothing)
    set_data_misses(*region, footprint, signals);
  if (pages_.add(address / page_of(*region))) set_tlb_misses(*region, footprint, signals);
}

void Caches::fetch(std::uintptr_t address, Signals& signals) {
  const auto line = address / line_bytes;
  const auto* region = std::exchange(last_code_line_, line) != line ? region_at(address) : nullptr;
  if (region == nullptr) return;
  const Footprint footprint(*region, line_bytes);
  if (footprint.bytes <= instruction_cache_bytes) return;
  double lines = 0;
  double pages = 0;
  for (auto next = line; next <= line + lines_fetched_ahead; ++next) {
    lines += code_lines_.add(next) ? 1 : 0;
    pages += code_pages_.add(next * line_bytes / page_of(*region)) ? 1 : 0;
    if (next == line) signals[fetch_miss] = static_cast<float>(lines);
  }
  signals[l1_fill] = static_cast<float>(lines);
  signals[l2_fill] = static_cast<float>(lines * missed_share(footprint.bytes, model().cache_bytes[1]));
  signals[l3_fill] = static_cast<float>(lines * missed_share(footprint.bytes, model().cache_bytes[2]));
  signals[fetch_tlb_miss] = static_cast<float>(pages * missed_share(footprint.pages, tlb_entries));
}

}  // namespace catkit::simulator
