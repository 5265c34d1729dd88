// Puts PTX kernels into the harness's loop and assembles them with ptxas.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "catkit/harness/kernel/kernel.hpp"

namespace catkit::gpu {

/// The constants that a kernel's registers start from: for each register bank in turn, 32 slots of 8 bytes.
std::vector<unsigned long> initial_values();

/// What a kernel's `requires` may name on a GPU of this compute capability (90 for 9.0).
std::vector<std::string> features_of(int capability);

/// The newest compute capability whose instructions kernels can use. Later GPUs run them too.
inline constexpr int newest_capability = 90;

/// The name of kernel number `index` in the machine code.
std::string entry_name(std::size_t index);

/// Throws Unavailable if ptxas is not on PATH.
std::string ptxas_version();

struct Module {
  std::string cubin;                ///< empty if no kernel assembled
  std::vector<std::string> errors;  ///< per kernel: why it is not in the cubin, or empty
};

/// A null kernel is left out. Throws Unavailable if ptxas cannot be run, or fails for no kernel's fault.
Module assemble_ptx(std::span<const Kernel* const> kernels, int capability);

}  // namespace catkit::gpu
