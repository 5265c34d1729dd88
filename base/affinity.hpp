// The CPUs that the calling thread may run on.
#pragma once

#include <span>
#include <vector>

namespace catkit {

/// Ascending. Throws Unavailable.
std::vector<int> allowed_cpus();

/// False if the thread may run on none of them; it then stays as it was.
bool confine_thread_to(std::span<const int> cpus);

}  // namespace catkit
