// How long an iteration of a kernel takes, which needs only a clock.
#pragma once

#include "catkit/harness/kernel/program.hpp"

namespace catkit {

/// The nanoseconds of the fastest of some runs.
double best_time(int runs, Program& program, std::uint64_t iterations);

/// Nanoseconds per iteration at best, once warm. Throws Error if more iterations take no longer.
double time_iteration(Program& program);

}  // namespace catkit
