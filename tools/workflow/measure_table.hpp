// cat-check --measure: counts a table's own events on this machine.
#pragma once

#include "catkit/tools/cat-check/options.hpp"
#include "catkit/validate/check/check.hpp"

namespace catkit {

/// Adds observations for each core type, and a finding for each formula whose terms cannot be counted
/// together. No stand-in ever takes the PMU's place: without one, only the kernel's software events are
/// measured.
void measure_table(const PresetTable& table, const CheckOptions& options, CheckInput& input);

}  // namespace catkit
