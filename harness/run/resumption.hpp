// Whether an earlier recording's readings still hold for the run that would resume it.
#pragma once

#include "catkit/harness/run/run.hpp"

namespace catkit {

/// Whether one run could resume the other: the same suite, source and core type.
bool is_same_job(const Recording& a, const Recording& b);

/// How the machines of two recordings differ; empty if they do not.
std::string machine_difference(const Recording& earlier, const Recording& now);

/// Stores the digest of each assembled kernel in its row.
void note_digests(Run& run);

/// The earlier run of the same job, if one was given and it had begun to count. Call it once the kernels have
/// been tried. Throws InputError if what it holds is not what this run would measure.
const Recording* run_to_resume(const Run& run);

}  // namespace catkit
