// Counts what an x86 kernel executes in runs too long to step through, by dynamic binary translation.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "catkit/harness/kernel/program.hpp"

namespace catkit {

/// Each traceable quantity's mean per iteration, over a few runs of a warm-up and `iterations` more. They run
/// a replica of the kernel's code, with a counter in each basic block. Takes over SIGTRAP meanwhile, and
/// calls `on_step` in that handler. Throws Unavailable if the code cannot be copied.
std::map<std::string, double> mean_counts(Program& program, std::uint64_t iterations, void (*on_step)());

}  // namespace catkit
