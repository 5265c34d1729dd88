// Which events a run measures.
#pragma once

#include "catkit/components/perf/sysfs_pmu.hpp"
#include "catkit/harness/kernel/suite.hpp"

namespace catkit {

struct Candidates {
  std::vector<RecordedEvent> named;     ///< always recorded
  std::vector<RecordedEvent> screened;  ///< recorded if they count on any kernel
  std::vector<DroppedEvent> refused;    ///< asked for, but this machine lacks or denies them
};

/// The events in comma-separated `lists` and in list files. Throws InputError.
std::vector<GivenEvent> named_events(std::span<const std::string> lists, std::span<const std::string> files);

/// Whether counting it takes a hardware PMU. Throws InputError, at the event's location, for an unknown name.
bool needs_pmu(const GivenEvent& event);

Candidates named_candidates(std::span<const GivenEvent> events);

Candidates software_candidates();

/// All named events of a core PMU. Those of this CPU's shipped table go by its names, and are always recorded
/// if a `wanted` quantity needs them.
Candidates pmu_candidates(const SysfsPmu& core, const std::string& core_type,
                          std::span<const Quantity> wanted);

/// With a suite's extra events, and each event only once. `core` may be null.
Candidates with_extra_events(Candidates candidates, std::span<const GivenEvent> extra, const SysfsPmu* core);

/// Each shipped formula, as the fit's first hypothesis. An event that was not recorded goes by its encoding.
std::vector<ShippedFormula> shipped_formulas(const Recording& recording);

/// The event under its own name if that means its encoding here, and else named by the encoding.
RecordedEvent with_valid_name(RecordedEvent event);

}  // namespace catkit
