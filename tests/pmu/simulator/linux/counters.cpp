#include "catkit/tests/pmu/simulator/linux/counters.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <set>

namespace catkit::simulator {
namespace {

/// Events with the same value share a register.
bool extra_registers_suffice(const Core& core, std::span<const Encoding> events) {
  return std::ranges::all_of(core.extra_registers, [&](const ExtraRegisters& registers) {
    std::set<std::uint64_t> values;
    for (const auto event : events) {
      if (core.registers_for(event) == &registers) values.insert(event.extra);
    }
    return values.size() <= registers.count;
  });
}

}  // namespace

bool takes_pair(const Core& core, Encoding event) {
  return std::ranges::count(core.paired_codes, event.code()) > 0;
}

std::optional<std::vector<int>> assign_counters(const Core& core, std::span<const Encoding> events) {
  if (!extra_registers_suffice(core, events)) return std::nullopt;
  // Greedy, and the events with the fewest choices first. Linux does not go back on a choice either.
  std::vector<std::size_t> order(events.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](std::size_t i) { return std::popcount(core.allowed_counters(events[i])); });
  std::vector<int> counters(events.size());
  std::uint64_t used = 0;
  for (const auto i : order) {
    const bool pair = takes_pair(core, events[i]);
    const auto free = core.allowed_counters(events[i]) & ~used & ~(pair ? used >> 1 : 0);
    if (free == 0) return std::nullopt;
    const auto fixed = free >> first_fixed_counter << first_fixed_counter;
    counters[i] = std::countr_zero(fixed != 0 ? fixed : free);
    used |= std::uint64_t{pair ? 3U : 1U} << counters[i];
  }
  return counters;
}

}  // namespace catkit::simulator
