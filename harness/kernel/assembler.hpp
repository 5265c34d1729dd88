// Turns kernels into machine code, with the system's assembler.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "catkit/harness/kernel/kernel.hpp"

namespace catkit {

/// A framed kernel's section, or why there is none.
struct Assembled {
  std::string code;
  std::string error;
};

/// `assembler` is GNU as or llvm-mc, by name or path. The kernels share one architecture.
/// Throws Unavailable if the assembler cannot be run, and InputError for a kernel past a limit.
std::vector<Assembled> assemble(std::span<const Kernel* const> kernels, const std::string& assembler,
                                std::span<const std::string> cpu_flags);

}  // namespace catkit
