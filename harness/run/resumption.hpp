// Whether an earlier recording's readings still hold for the run that would resume it.
#pragma once

#include "catkit/harness/kernel/suite.hpp"

namespace catkit {

/// Whether one run could resume the other: the same suite, source and core type.
bool is_same_job(const Recording& a, const Recording& b);

/// How the machines of two recordings differ; empty if they do not.
std::string machine_difference(const Recording& earlier, const Recording& now);

/// For RecordedKernel::digest.
std::string digest_of(const Kernel& kernel, std::string_view code, std::size_t other_cores);

/// The earlier run of the same job, if one was given and it had begun to count. Call it once the kernels have
/// been tried. Throws InputError if what it holds is not what this run would measure.
const Recording* run_to_resume(std::span<const Recording> interrupted_runs, const Recording& now);

}  // namespace catkit
