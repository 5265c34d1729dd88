// What a name means: a native event, a preset, a rate, or a user's formula.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/components/registry.hpp"
#include "catkit/harness/engine/presets.hpp"

namespace catkit {

struct Event : EventInfo {
  const RegisteredComponent* component = nullptr;  ///< null for a preset, a rate or a formula
  /// For a preset, the table entries that it stands for: one, or one per core type. In an event set, also
  /// those that a formula rests on.
  std::vector<ResolvedPreset> presets;
  /// For a pattern, the events that it stands for, and the statistic that is taken across them.
  std::vector<std::string> instances;
  EventKind across = EventKind::sum;

  /// Whether a component counts it, where the engine computes the others.
  [[nodiscard]] bool is_native() const { return formula.empty() && instances.empty(); }
  [[nodiscard]] bool is_perf() const { return component != nullptr && component->is_perf(); }
};

/// Takes `page-faults`, `net:::lo:rx:bytes`, `PAPI_DP_OPS`, `IPC`, `a / b`, `label=a / b` or
/// `net:::*:rx:bytes:sum`. It opens nothing. Throws UnknownEvent, InputError, or Refused if what the name
/// needs is absent.
Event describe_event(std::string_view name);

/// A component's events under their full names.
std::vector<EventInfo> list_events(const RegisteredComponent& component);
/// The formulas that have a name of their own, such as IPC and FLOPS.
std::span<const EventInfo> rates();

/// Splits at commas, except those in `pmu/a=1,b=2/` and in braces.
std::vector<std::string> split_event_list(std::string_view list);
/// The names in all of the lists, as from an option that repeats.
std::vector<std::string> split_event_lists(std::span<const std::string> lists);

}  // namespace catkit
