// The source "simulated": callgrind's models of two cache levels and a branch predictor.
#pragma once

#include <string>
#include <vector>

#include "catkit/base/cpu.hpp"
#include "catkit/harness/run/run.hpp"

namespace catkit {

/// Why callgrind cannot run here; empty if it can.
std::string why_no_callgrind();

std::vector<RecordedEvent> simulated_events();

/// `cpu` without the instruction sets that valgrind is known to lack.
Cpu simulated_cpu(Cpu cpu);

/// `machine` with its last level replaced by the model's, which no neighbour shares.
Hierarchy simulated_hierarchy(Hierarchy machine);

/// Gives each working kernel its readings, or skips it if callgrind cannot run it. The models take their
/// sizes from `hierarchy`.
void simulate(Run& run, const Cpu& cpu, const Hierarchy& hierarchy);

/// Sizes for a run whose kernels asked for none.
inline constexpr Hierarchy plain_model{
    .l1d = {32768, 32768}, .l1i = {32768, 32768}, .l3 = {1 << 23, 1 << 23}};

}  // namespace catkit
