// Gets kernels ready to be counted: chosen for this CPU, assembled, timed and traced.
#pragma once

#include <span>
#include <string>

#include "catkit/base/cpu.hpp"
#include "catkit/harness/kernel/program.hpp"
#include "catkit/harness/run/run.hpp"

namespace catkit {

/// Why this CPU cannot run the kernel; empty if it can.
std::string why_skipped(const Kernel& kernel, const Cpu& cpu, std::string_view arch = host_arch);

/// Gives the recording a row for each kernel, and returns those that the processor can run.
std::vector<const Kernel*> add_kernel_rows(Run& run, const Cpu& cpu);

void fail_kernel(Run& run, std::size_t index, std::string_view cause);

/// For a kernel that the source's processor cannot run. No verdict waits for it.
void skip_kernel(Run& run, std::size_t index, std::string_view cause);

/// For a kernel that suits this CPU, but not what this process was given. Verdicts that need it stay open.
void forgo_kernel(Run& run, std::size_t index, std::string_view cause);

/// Gives the recording a row for each kernel, and assembles those that this CPU can run.
void assemble_kernels(Run& run, const Cpu& cpu);

/// Runs each kernel for the first time. With the tracer as source, that gives the readings too.
void time_and_trace(Run& run);

/// The events of the source "traced".
std::vector<RecordedEvent> traced_events();

/// Calls `work` in a child process for each of `kernels`, and `done` here with its result.
/// A kernel that crashes or hangs is recorded as failed and leaves the run, and so does one that the system
/// refuses something, which is recorded as skipped.
void for_each_isolated(Run& run, std::string_view stage, const std::vector<Runnable*>& kernels,
                       const std::function<std::string(const Runnable&, Program&)>& work,
                       const std::function<void(Runnable&, std::string_view)>& done);

/// The runnable kernels that have not failed and satisfy `wanted`.
std::vector<Runnable*> working_kernels(Run& run,
                                       const std::function<bool(const RecordedKernel&)>& wanted = {});

}  // namespace catkit
