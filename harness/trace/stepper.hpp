// Single-steps a kernel's loop with the x86 trap flag.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "catkit/harness/kernel/program.hpp"

namespace catkit {

/// The state just before an instruction runs.
struct Step {
  const std::byte* address;
  std::array<std::uint64_t, 8> masks;  ///< k0 to k7
  std::uint64_t flags;
  std::uint64_t rcx;
};

/// Runs `iterations` and returns the steps from the loop's start, up to and with the first one after its end.
/// Past `budget` steps the rest runs unseen. Takes over SIGTRAP meanwhile; gives no steps on AArch64.
/// `on_step` runs in that handler.
std::vector<Step> step_through(Program& program, std::uint64_t iterations, std::size_t budget,
                               void (*on_step)() = nullptr);

}  // namespace catkit
