// Counts a table's own events on this machine.
#pragma once

#include "catkit/harness/run/plan.hpp"
#include "catkit/validate/check/check.hpp"

namespace catkit {

struct TableMeasurement {
  std::string file;                 ///< the table's, for messages
  std::vector<std::string> suites;  ///< none: each shipped suite that the table has a preset for
  LoadOptions load;
  std::function<void(const RunPlan&)> announce;  ///< called before each run
};

/// Adds observations for each core type, and a finding for each formula whose terms cannot be counted
/// together. No stand-in ever takes the PMU's place: without one, only Linux's software events are measured.
void measure_table(const PresetTable& table, const TableMeasurement& options, CheckInput& input);

}  // namespace catkit
