// Finds out at full speed whether a kernel reaches code that a trace did not.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "catkit/harness/kernel/program.hpp"

namespace catkit {

/// Runs `iterations` with an x86 breakpoint at each of `places` in the program's loop, and tells whether one
/// was hit. Takes over SIGTRAP meanwhile.
bool reaches_any(Program& program, std::span<const std::byte* const> places, std::uint64_t iterations);

}  // namespace catkit
