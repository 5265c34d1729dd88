// Finds catkit's kernels as they are loaded, and tells the PMU what each run of one executes.
#pragma once

#include <ucontext.h>

#include <cstddef>

#include "catkit/tests/pmu/simulator/core/profile.hpp"

namespace catkit::simulator {

/// Call this before memory becomes executable.
void note_code(void* start, std::size_t size);

/// What this thread's clock must add, so that its chases have taken the model's time.
long clock_correction();

/// After SIGILL, gets a kernel past a vector instruction that the host lacks. False for any other cause.
bool skip_missing_instruction(ucontext_t& context);

/// A stretch of integer code, which stands for all that runs outside kernels.
Profile& ordinary_code(const Core& core);

}  // namespace catkit::simulator
