// One perf event, encoded and ready to open.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/components/component.hpp"
#include "catkit/components/perf/sysfs_pmu.hpp"

namespace catkit {

struct PerfEvent {
  EventInfo info;
  std::uint32_t type = 0;
  ConfigWords config{};  ///< for a breakpoint, the last two words are its address and length
  std::uint32_t breakpoint_type = 0;
  const SysfsPmu* pmu = nullptr;  ///< null for software events, and where sysfs has no core PMU
  bool core = false;              ///< it needs a counter of the CPU's own PMU
  bool one_core_type = false;     ///< it counts on only some cores of a hybrid CPU
  std::optional<Mode> mode;       ///< overrides the scope's
  std::optional<int> cpu;         ///< an uncore event is opened on this CPU alone
  double scale = 1;

  [[nodiscard]] bool is_uncore() const { return pmu != nullptr && pmu->uncore; }
  /// Whether it tells user from kernel mode. The other PMUs (uncore, power, msr) refuse every exclusion.
  [[nodiscard]] bool has_modes() const;
};

/// perf's generic hardware, cache and software events.
const std::vector<PerfEvent>& generic_events();
/// By any of perf's names for it, in any letter case. Null if there is none.
const PerfEvent* find_generic_event(std::string_view name);
/// The generic event that the kernel maps to the sysfs event of this name; empty if there is none.
std::string generic_name_of(std::string_view sysfs_name);

/// Whether it counts for both threads of a core, which takes the right to count a whole CPU.
bool counts_any_thread(const PerfEvent& event);
/// Linux gives x86 events that have only a fixed counter, such as ref-cycles, the event code 0.
bool has_pseudo_encoding(const PerfEvent& event);

/// Intel's topdown metrics are read through the `slots` counter, which must lead their group.
bool is_topdown_slots(const PerfEvent& event);
bool is_topdown_metric(const PerfEvent& event);
inline constexpr std::uint64_t topdown_slots_config = 0x400;

}  // namespace catkit
