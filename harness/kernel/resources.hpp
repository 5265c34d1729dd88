// The memory and processor time that this process was given, by the system, a container or a Slurm job.
#pragma once

#include <cstddef>
#include <filesystem>

namespace catkit {

/// What it can still take without swapping or passing any limit. `root` holds proc/ and sys/.
std::size_t available_memory(const std::filesystem::path& root = "/");

/// How many processors it may keep busy, where a quota or a job allows fewer than its affinity does.
std::size_t cpu_budget(const std::filesystem::path& root = "/");

}  // namespace catkit
