// The source "gpu": PTX kernels in, a recording out.
//
// The CUDA driver does not survive a fork, and a kernel that faults spoils its whole process. So only child
// processes touch the GPU, and the caller must not have started the driver.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catkit/base/cpu.hpp"
#include "catkit/harness/run/run.hpp"

namespace catkit::gpu {

/// Chooses the GPU and the candidate metrics, and makes the recording describe them. Returns the GPU as
/// kernels see it: its chip, name and features. Throws Unavailable if no GPU can be profiled.
Cpu choose_gpu(Run& run);

/// Gives the recording a row for each kernel, assembles them, and checks their counts in the machine code.
void assemble_and_confirm(Run& run, const Cpu& gpu);

/// Runs each kernel for the first time, to find its lengths. One that faults or hangs leaves the run.
void try_kernels(Run& run);

/// Counts the candidates on every working kernel, and drops those that stay silent.
void measure(Run& run);

/// The events counted in one pass, on a few kernels that exercise them. Nothing if they need more passes.
std::optional<Recording> count_together(Run& run, const std::vector<std::string>& events);

}  // namespace catkit::gpu
