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

/// As if its branch were not taken and its mask all ones. Throws Unavailable if it is unknown.
Instruction describe_instruction(const std::byte* address);

}  // namespace catkit
