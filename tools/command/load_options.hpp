// The options by which cat-fit, cat-check and cat-report read observations, so that all judge alike.
#pragma once

#include "catkit/tools/command/command.hpp"
#include "catkit/validate/observations/observations.hpp"

namespace catkit {

inline void add_load_options(Command& command, LoadOptions& options, const std::string& pmu_help) {
  command.option("--pmu", options.pmu, pmu_help);
  command.option("--rel-tol,--tolerance", options.relative,
                 "The share of its expectation by which a reading may be off, such as 0.01");
  command.within(0, 1);
  command.option("--abs-tol", options.absolute,
                 "What a reading may be off by besides, in its own unit; replaces the noise floor");
  command.within(0, 1e18);
  command.option("--ignore", options.ignore, "Leave out this kernel; may be repeated");
}

}  // namespace catkit
