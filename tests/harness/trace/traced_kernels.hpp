// The instructions that shipped kernels execute, on either instruction set, whatever this CPU has.
#pragma once

#include <string>
#include <vector>

#include "catkit/harness/trace/tracer.hpp"

namespace catkit::test {

struct TracedKernel {
  Kernel kernel;
  std::vector<Iteration> iterations;
};

/// The x86 kernels below kernels/`folder`, by the tracer. An instruction that this CPU lacks is stepped over.
std::vector<TracedKernel> trace_x86_kernels(const std::string& folder);

/// The AArch64 ones, by QEMU's execution log and objdump.
std::vector<TracedKernel> trace_arm_kernels(const std::string& folder, int sve_bits);

/// Enough iterations for a random branch to show its average, where the kernel has branches.
inline std::uint64_t iterations_to_trace(const Kernel& kernel) {
  const auto branches = kernel.expect.find("cond_branches");
  return branches != kernel.expect.end() && branches->second > 0 && !kernel.held_out ? 101 : 3;
}

}  // namespace catkit::test
