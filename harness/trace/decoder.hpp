// Says what each stepped x86 instruction was.
#pragma once

#include <span>
#include <vector>

#include "catkit/harness/trace/instruction.hpp"
#include "catkit/harness/trace/stepper.hpp"

namespace catkit {

using Iteration = std::vector<Instruction>;

/// The whole iterations of `loop` among `steps`. The code must still be mapped. Throws Unavailable if
/// the steps do not show every instruction, or one is unknown.
std::vector<Iteration> decode_steps(std::span<const Step> steps, std::span<const std::byte> loop);

/// The places in `loop` that a conditional branch among `steps` leads to, but that no step ran after the
/// first iteration, which is a warm-up.
std::vector<const std::byte*> untaken_paths(std::span<const Step> steps, std::span<const std::byte> loop);

}  // namespace catkit
