// What kernels and recordings need to know about this machine.
#pragma once

#include "catkit/harness/run/plan.hpp"

namespace catkit {

MachineValues machine_values();

/// A recording with no kernels yet: its machine, versions and time. Its PMU is named after `origin`.
Recording begin_recording(Origin origin, const RunPlan& plan, const RunOptions& options);

/// For a source whose counters can be files.
std::vector<std::string> system_root_caveats();

}  // namespace catkit
