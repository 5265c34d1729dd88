// From a latency scan to the hierarchy that kernels are sized for, and to what the recording says of it.
#pragma once

#include "catkit/harness/caches/latency_scan.hpp"
#include "catkit/harness/kernel/hierarchy.hpp"
#include "catkit/harness/recording/recording.hpp"

namespace catkit {

/// The levels that timing found and can number: a missing one would shift those after it.
std::size_t numbered_levels(const LatencyScan& scan);

/// Timing decides each size. The system's claim settles it where the two agree, and widens its margin where
/// not.
Hierarchy hierarchy_of(const LatencyScan& scan, std::size_t cores);

/// Adds the caches, the TLB, a fact "note_..." for what differs from the system's claims, and a caveat for
/// what was not found.
void record_scan(const LatencyScan& scan, Recording& recording);

/// A hierarchy as a fact of a recording, so that a resumed run gets the same footprints.
std::string hierarchy_text(Hierarchy hierarchy);
/// Throws InputError.
Hierarchy parse_hierarchy(std::string_view text);

}  // namespace catkit
