// A recording's row for each kernel: which kernels run, and why the others do not.
#pragma once

#include "catkit/base/cpu.hpp"
#include "catkit/harness/kernel/suite.hpp"

namespace catkit {

/// Why this CPU cannot run the kernel; empty if it can.
std::string why_skipped(const Kernel& kernel, const Cpu& cpu, std::string_view arch = host_arch);

/// One for each of the suite's kernels. Those that the processor cannot run are skipped.
std::vector<RecordedKernel> kernel_rows(const Suite& suite, const Cpu& cpu,
                                        std::string_view arch = host_arch);

/// The indices of the kernels that were not skipped and have not failed.
std::vector<std::size_t> working_rows(const Recording& recording);

/// Why each kernel failed, but for those that an interrupted run did not reach.
std::vector<std::string> kernel_failures(const Recording& recording);

void fail_kernel(RecordedKernel& row, const Kernel& kernel, std::string_view cause);

/// For a kernel that the source's processor cannot run. No verdict waits for it.
void skip_kernel(RecordedKernel& row, std::string_view cause);

/// For a kernel that suits this CPU, but not what this process was given. Verdicts that need it stay open.
void forgo_kernel(Recording& recording, std::size_t index, std::string_view cause);

}  // namespace catkit
