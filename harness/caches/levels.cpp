#include "catkit/harness/caches/levels.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"

namespace catkit {
namespace {

/// Where nothing better is known, these choose the footprints, and no miss is declared.
constexpr std::array<double, 3> usual_sizes{32 << 10, 512 << 10, 8 << 20};
/// No TLB so far has more entries, and timing can miss a last level whose own misses are cheap.
constexpr double largest_tlb = 4096;
/// Of a timed size or latency. The clock rate and the placement of pages move the next one from run to run.
constexpr int repeating_digits = 2;
/// A wider spread would leave memory's latency in doubt by more than a tenth.
constexpr double steady_spread = 0.1;

bool agrees(double timed, double claimed) { return std::abs(timed - claimed) <= 0.25 * claimed; }

double claim_of(const LatencyScan& scan, std::size_t level) {
  return level < scan.claims.data_bytes.size() ? scan.claims.data_bytes[level] : 0;
}

Capacity capacity_of(const LatencyScan& scan, std::size_t level) {
  const double claimed = claim_of(scan, level);
  if (level >= numbered_levels(scan)) {
    const double guess = std::min(claimed > 0 ? claimed : usual_sizes.at(level), scan.memory_bytes / 4);
    return {guess, guess, false};
  }
  const double timed = scan.caches[level].footprint;
  if (agrees(timed, claimed)) return {claimed, claimed};
  if (claimed < timed) return {timed, timed};
  // Neighbours may hold the rest of the cache. They can leave during the run, or take more of a last level.
  if (level == 2) return {timed / 2, std::max(timed, std::min(claimed, scan.memory_bytes / 8))};
  return {timed, claimed <= 2 * timed ? claimed : timed};
}

std::string size_text(double bytes) {
  return bytes < 2 * mebibyte ? fmt::format("{:.0f} KiB", bytes / 1024)
                              : fmt::format("{:.1f} MiB", bytes / mebibyte);
}

/// Notes footprints well inside a level that missed it. One alone may have been disturbed.
void note_unsteady_size(const LatencyScan& scan, std::size_t level, Recording& recording) {
  const auto found = scan.caches[level];
  const auto missed = [&](const Latency& point) {
    return point.footprint < 0.8 * found.footprint && point.nanoseconds > 3 * found.nanoseconds;
  };
  if (std::ranges::count_if(scan.curve, missed) < 2) return;
  recording.machine.facts[fmt::format("note_l{}_unsteady", level + 1)] = fmt::format(
      "footprints from {} on missed L{} at times, so its timed size is only the most that it held",
      size_text(std::ranges::find_if(scan.curve, missed)->footprint), level + 1);
}

void note_disturbance(const LatencyScan& scan, Recording& recording) {
  if (scan.memory_spread <= steady_spread) return;
  recording.disturbed = true;
  recording.machine.facts["note_disturbed"] =
      fmt::format("other work disturbed the run: memory's latency varied by {:.0f}% while it was timed",
                  100 * scan.memory_spread);
}

void record_caches(const LatencyScan& scan, Recording& recording) {
  const auto add = [&](const std::string& row, const char* column, double value,
                       std::optional<int> digits = repeating_digits) {
    recording.characteristics.push_back({"Caches, by timing", row, column, value, TableRole::caches, digits});
  };
  const auto found = numbered_levels(scan);
  for (std::size_t level = 0; level < std::max(found, scan.claims.data_bytes.size()); ++level) {
    const auto name = fmt::format("L{}", level + 1);
    const double claimed = claim_of(scan, level);
    if (level >= found) {
      recording.caveats.push_back(
          fmt::format("the system claims an {} of {}, but timing finds none, so its misses are unknown", name,
                      size_text(claimed)));
      continue;
    }
    const auto [bytes, latency] = scan.caches[level];
    recording.caches.push_back({static_cast<int>(level + 1), std::round(bytes), latency});
    note_unsteady_size(scan, level, recording);
    add(name, "latency ns", latency);
    add(name, "KiB", bytes / 1024);
    if (claimed > 0) add(name, "claimed KiB", claimed / 1024, std::nullopt);
    if (claimed > 0 && !agrees(bytes, claimed)) {
      recording.machine.facts["note_" + lower(name)] =
          fmt::format("timing finds {} of {} where the system claims {}: it is shared or misreported",
                      size_text(bytes), name, size_text(claimed));
    }
  }
  if (scan.needed_bytes > 0) {
    recording.caveats.push_back(
        fmt::format("the memory available ended the timing at {}, which a cache may hold; ask for {} or more",
                    size_text(scan.memory_bytes), size_text(5 * scan.needed_bytes)));
  } else if (found > 0) {
    add("memory", "latency ns", scan.caches.back().nanoseconds);
    note_disturbance(scan, recording);
  }
  if (found == 0)
    recording.caveats.emplace_back(
        "timing finds no cache, as under an emulator, so no kernel declares cache misses");
}

void record_tlb(const LatencyScan& scan, Recording& recording) {
  for (std::size_t level = 0; level < scan.tlb.size(); ++level) {
    const auto add = [&](const char* column, double value) {
      recording.characteristics.push_back(
          {"Data TLB, by timing", fmt::format("level {}", level + 1), column, value});
    };
    const auto& [entries, miss_ns] = scan.tlb[level];
    if (!miss_ns) {
      recording.machine.facts[fmt::format("note_tlb{}", level + 1)] = fmt::format(
          "timing cannot tell the entries or miss cost of the data TLB's level {}: {} pages showed no "
          "misses, "
          "and beyond them the cost does not level off",
          level + 1, entries);
      continue;
    }
    add("entries", entries);
    add("reach KiB", entries * scan.page_bytes / 1024);
    add("miss ns", *miss_ns < 10 ? std::round(10 * *miss_ns) / 10 : std::round(*miss_ns));
  }
  recording.machine.facts["huge_page_bytes"] = fmt::format("{}", scan.huge_page_bytes);
  if (scan.tlb.empty()) {
    recording.caveats.emplace_back("timing finds no TLB, so no kernel declares TLB misses");
  } else if (scan.huge_page_bytes == 0) {
    recording.machine.facts["note_huge_pages"] =
        "the system gave no huge pages, so latencies beyond the TLB's reach include page walks";
  } else if (!scan.huge_pages_reach) {
    recording.machine.facts["note_huge_pages"] =
        "huge pages do not extend the TLB's reach, as when a hypervisor backs them with small ones, so "
        "latencies beyond it include page walks";
  }
}

std::array<Capacity*, 5> capacities_in(Hierarchy& h) { return {&h.l1d, &h.l1i, &h.l2, &h.l3, &h.tlb}; }
std::array<double*, 6> numbers_in(Hierarchy& h) {
  return {&h.line_bytes, &h.page_bytes, &h.huge_page_bytes, &h.memory_bytes, &h.share_bytes, &h.cores};
}

}  // namespace

std::size_t numbered_levels(const LatencyScan& scan) {
  auto timed = std::max<std::size_t>(scan.caches.size(), 1) - 1;
  // A step just before the end of a scan that was cut short need not be the end of a cache.
  if (scan.needed_bytes > 0 && timed > 0 && 4 * scan.caches[timed - 1].footprint > scan.memory_bytes) --timed;
  for (std::size_t level = 0; level < timed && timed < scan.claims.data_bytes.size(); ++level) {
    if (scan.caches[level].footprint > 3 * claim_of(scan, level)) return level;
  }
  return timed;
}

Hierarchy hierarchy_of(const LatencyScan& scan, std::size_t cores) {
  Hierarchy result{.l1d = capacity_of(scan, 0),
                   .l2 = capacity_of(scan, 1),
                   .l3 = capacity_of(scan, 2),
                   .tlb = {64, largest_tlb, false},
                   .line_bytes = scan.claims.line_bytes,
                   .page_bytes = scan.page_bytes,
                   .huge_page_bytes = scan.huge_pages_reach ? scan.huge_page_bytes : 0,
                   .memory_bytes = std::max(scan.memory_bytes, scan.needed_bytes),
                   .cores = static_cast<double>(cores)};
  // Op caches and branch predictors blur the instruction cache's edge in a timing. Its size is near the data
  // cache's on most cores, so the two bound it.
  const double claimed = scan.claims.instruction_bytes;
  const double likely = claimed > 0 ? claimed : result.l1d.most;
  result.l1i = {std::min(likely, result.l1d.least), likely, result.l1d.found};
  if (!agrees(result.l1d.least, claim_of(scan, 0))) result.l1i.most = std::max(likely, result.l1d.most);
  if (!scan.tlb.empty()) {
    const double entries = scan.tlb.back().entries;
    result.tlb = {entries, std::max(entries, largest_tlb)};
  }
  // At worst, a job's other cores all lie under other copies of the last level.
  const auto sharers = static_cast<double>(cores - std::min(cores - 1, scan.claims.cores_elsewhere));
  const double share = std::min(std::max(result.memory_bytes / sharers, 16 * result.l2.most),
                                scan.memory_limit / result.cores);
  // A share that the caches could hold would pass for memory, so its kernels had better be skipped.
  const double least = std::max(2 * result.l2.most, least_memory(scan) / sharers);
  result.share_bytes = static_cast<double>(std::max(std::bit_floor(static_cast<std::size_t>(share)),
                                                    std::bit_ceil(static_cast<std::size_t>(least))));
  return result;
}

void record_scan(const LatencyScan& scan, Recording& recording) {
  record_caches(scan, recording);
  record_tlb(scan, recording);
  auto& curve = recording.latency_curve.emplace();
  for (const auto& point : scan.curve) curve.push_back({point.footprint, point.nanoseconds});
  recording.machine.facts["largest_footprint_bytes"] = fmt::format("{}", scan.memory_bytes);
}

std::string hierarchy_text(Hierarchy hierarchy) {
  std::vector<std::string> fields;
  for (const auto* each : capacities_in(hierarchy))
    fields.push_back(fmt::format("{} {} {:d}", each->least, each->most, each->found));
  for (const auto* number : numbers_in(hierarchy)) fields.push_back(fmt::format("{}", *number));
  return join(fields, " ");
}

Hierarchy parse_hierarchy(std::string_view text) {
  const auto fields = words(text);
  std::size_t at = 0;
  const auto next = [&] {
    const auto number = at < fields.size() ? parse_number(fields[at++]) : std::nullopt;
    if (!number) throw InputError({"--resume"}, "the recording's fact \"hierarchy\" is damaged");
    return *number;
  };
  Hierarchy hierarchy;
  for (auto* each : capacities_in(hierarchy)) *each = {next(), next(), next() != 0};
  for (auto* number : numbers_in(hierarchy)) *number = next();
  return hierarchy;
}

}  // namespace catkit
