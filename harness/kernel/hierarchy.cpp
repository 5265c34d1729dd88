#include "catkit/harness/kernel/hierarchy.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/kernel/pages.hpp"

namespace catkit {
namespace {

// A footprint hits if it takes at most half of a level. First levels evict the oldest line, so three times
// their size always misses. Outer levels keep part of a cycle that is too large, and need a wider margin.
constexpr double first_margin = 3;
constexpr double outer_margin = 4;

using Value = std::optional<double>;

double within(const Capacity& level) { return std::exp2(std::floor(std::log2(level.least / 2))); }
double past(const Capacity& level, double margin) {
  return std::exp2(std::ceil(std::log2(level.most * margin)));
}

/// The usual size where Linux gives none, so that kernels keep their shape.
double huge_page() { return static_cast<double>(std::max(huge_page_bytes(), 2 * mebibyte)); }

struct Footprint {
  const Hierarchy& machine;
  const MemorySpec& memory;
  bool all_cores;

  /// A stride of several lines leaves sets idle, or has the lines between prefetched. Either way it can fill
  /// a cache as if it touched them all.
  [[nodiscard]] double occupied() const {
    return memory.stagger != 0 ? touched() : static_cast<double>(memory.bytes);
  }
  [[nodiscard]] double touched() const {
    return static_cast<double>(memory.bytes) *
           std::min(1.0, machine.line_bytes / static_cast<double>(memory.stride));
  }

  /// 1 if every visit misses `level`, 0 if none does. `inner` is a footprint that misses the level before.
  [[nodiscard]] Value misses(const Capacity& level, double margin, double inner, double occupies) const {
    // If nothing can miss the level before and hit this one, an event for that level would pass for this one.
    if (!level.found || inner > level.least / 2) return std::nullopt;
    if (memory.fill == MemorySpec::Fill::zeros) return std::nullopt;  // some caches tell its aliases apart
    if (occupies <= level.least / 2) return 0;
    return touched() >= margin * level.most ? Value(1) : std::nullopt;
  }

  /// The share of a footprint that a level could keep, if it did not evict the oldest line.
  [[nodiscard]] double kept(const Capacity& level) const {
    return touched() > level.most ? level.most / touched() : 0;
  }

  [[nodiscard]] double pages(double page_bytes) const {
    return std::ceil(static_cast<double>(memory.bytes) /
                     std::max(page_bytes, static_cast<double>(memory.stride)));
  }

  [[nodiscard]] Value tlb_misses() const {
    // Instruction TLBs, and the entries for huge pages, can be far fewer than those that timing finds.
    constexpr double few = 32;
    const bool code = memory.fill == MemorySpec::Fill::jumps;
    if (!machine.tlb.found) return std::nullopt;
    const bool huge = memory.pages == PageSize::huge;
    const auto stride = static_cast<double>(memory.stride);
    if (pages(machine.page_bytes) <= (code || stride > machine.page_bytes ? few : machine.tlb.least / 2))
      return 0;
    if (huge && !code && machine.huge_page_bytes > 0 && pages(machine.huge_page_bytes) <= few) return 0;
    const double page = huge ? huge_page() : machine.page_bytes;
    return stride >= page && pages(page) >= outer_margin * machine.tlb.most ? Value(1) : std::nullopt;
  }

  /// Visits enough to settle the caches and the TLB. Building a footprint that fits neither has done so.
  [[nodiscard]] double warm_visits() const {
    if (memory.fill == MemorySpec::Fill::zeros) return static_cast<double>(memory.nodes());
    const double bytes = touched();
    const double laps = bytes <= past(machine.l2, outer_margin) ? 4
                        : bytes <= machine.l3.most / 2          ? 2
                        : bytes <= machine.l3.most              ? 1
                                                                : 0;
    return laps * static_cast<double>(memory.nodes());
  }
};

struct Definition {
  std::string_view name;
  Value (*value)(const Hierarchy&, const Footprint&);
};

using H = const Hierarchy&;
using F = const Footprint&;

constexpr std::array definitions{
    Definition{"line_bytes", [](H h, F) -> Value { return h.line_bytes; }},
    Definition{"page_bytes", [](H h, F) -> Value { return h.page_bytes; }},
    Definition{"huge_page_bytes", [](H, F) -> Value { return huge_page(); }},
    Definition{"l1d_bytes", [](H h, F) -> Value { return h.l1d.least; }},
    Definition{"l1i_bytes", [](H h, F) -> Value { return h.l1i.least; }},
    Definition{"l2_bytes", [](H h, F) -> Value { return h.l2.least; }},
    Definition{"l3_bytes", [](H h, F) -> Value { return std::min(h.l3.least, h.memory_bytes / 4); }},
    Definition{"l1d_found", [](H h, F) { return h.l1d.found ? Value(1) : std::nullopt; }},
    Definition{"l2_found", [](H h, F) { return h.l2.found ? Value(1) : std::nullopt; }},
    Definition{"l3_found", [](H h, F) { return h.l3.found ? Value(1) : std::nullopt; }},
    Definition{"within_l1d_bytes", [](H h, F) -> Value { return within(h.l1d); }},
    Definition{"within_l1i_bytes", [](H h, F) -> Value { return within(h.l1i); }},
    Definition{"within_l2_bytes", [](H h, F) -> Value { return within(h.l2); }},
    Definition{"past_l1d_bytes", [](H h, F) -> Value { return past(h.l1d, first_margin); }},
    Definition{"past_l1i_bytes", [](H h, F) -> Value { return past(h.l1i, first_margin); }},
    Definition{"past_l2_bytes",
               [](H h, F) -> Value { return std::min(past(h.l2, outer_margin), h.memory_bytes); }},
    Definition{"memory_bytes", [](H h, F) -> Value { return h.memory_bytes; }},
    Definition{"memory_share_bytes", [](H h, F) -> Value { return h.share_bytes; }},
    Definition{"memory_code_bytes",
               [](H h, F) -> Value { return std::min<double>(h.memory_bytes, widest_jumps); }},
    Definition{"within_tlb_pages", [](H h, F) -> Value { return within(h.tlb); }},
    Definition{"past_tlb_pages",
               [](H h, F) -> Value {
                 // Larger pages need as many entries, and so more than memory's usual footprint.
                 const double room = std::min(h.memory_bytes / 4096, widest_jumps / h.page_bytes);
                 return std::min(past(h.tlb, outer_margin), room);
               }},
    Definition{"warm_visits", [](H, F f) -> Value { return f.warm_visits(); }},
    Definition{"misses.l1d", [](H h, F f) { return f.misses(h.l1d, first_margin, 0, f.occupied()); }},
    Definition{"misses.l1i", [](H h, F f) { return f.misses(h.l1i, first_margin, 0, f.occupied()); }},
    Definition{"misses.l2",
               [](H h, F f) {
                 const bool code = f.memory.fill == MemorySpec::Fill::jumps;
                 return f.misses(h.l2, outer_margin, past(code ? h.l1i : h.l1d, first_margin), f.occupied());
               }},
    Definition{"misses.l3",
               [](H h, F f) {
                 // Twice, for the kernels that use every other line.
                 return f.misses(h.l3, outer_margin, 2 * past(h.l2, outer_margin),
                                 f.occupied() * (f.all_cores ? h.cores : 1));
               }},
    Definition{"misses.tlb", [](H, F f) { return f.tlb_misses(); }},
    Definition{"kept.l1d", [](H h, F f) -> Value { return f.kept(h.l1d); }},
    Definition{"kept.l1i", [](H h, F f) -> Value { return f.kept(h.l1i); }},
    Definition{"kept.l2", [](H h, F f) -> Value { return f.kept(h.l2); }},
    Definition{"kept.l3", [](H h, F f) -> Value { return f.kept(h.l3); }},
    Definition{
        "kept.tlb",
        [](H h, F f) -> Value { return f.tlb_misses() == 1 ? h.tlb.most / f.pages(h.page_bytes) : 0; }},
};

}  // namespace

const Hierarchy& miniature_hierarchy() {
  static constexpr Hierarchy miniature;
  return miniature;
}

std::span<const std::string_view> hierarchy_names() {
  static const auto names = transformed(definitions, &Definition::name);
  return names;
}

std::optional<double> hierarchy_value(std::string_view name, const Hierarchy& hierarchy,
                                      const MemorySpec& memory, bool all_cores) {
  return std::ranges::find(definitions, name, &Definition::name)
      ->value(hierarchy, {hierarchy, memory, all_cores});
}

}  // namespace catkit
