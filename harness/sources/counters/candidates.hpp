// Which events a run measures.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "catkit/harness/sources/counters/sweep.hpp"

namespace catkit {

/// The events in comma-separated `lists` and in list files. Throws InputError.
std::vector<GivenEvent> named_events(std::span<const std::string> lists, std::span<const std::string> files);

/// Whether counting it takes a hardware PMU. Throws InputError, at the event's location, for an unknown name.
bool needs_pmu(const GivenEvent& event);

/// The events that were named, or else all of the source's and the suite's extra ones.
/// Where the PMU's events have no list, this searches its raw codes. The events of this CPU's shipped table
/// go by its names, and those that the suite's presets need are always recorded.
Candidates choose_candidates(Run& run);

/// Stores each shipped formula whose events were all recorded, as the fit's first hypothesis.
void note_shipped_formulas(Run& run);

/// The event under its own name if that means its encoding here, and else named by the encoding.
RecordedEvent with_valid_name(RecordedEvent event);

}  // namespace catkit
