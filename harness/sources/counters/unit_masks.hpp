// Joins unit masks of one event, so that a formula needs fewer counters.
#pragma once

#include <span>
#include <vector>

#include "catkit/harness/recording/recording.hpp"

namespace catkit {

/// For each set of terms with one weight and one x86 event code, the event with all their masks set, unless
/// `events` has it. Only measuring can tell whether the hardware adds the masks up. The name joins libpfm4's
/// names where the terms have those, and is the encoding otherwise.
std::vector<RecordedEvent> merged_unit_masks(std::span<const Term> terms,
                                             std::span<const RecordedEvent> events);

}  // namespace catkit
