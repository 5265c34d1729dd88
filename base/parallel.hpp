// Spreading independent jobs over the CPUs that this process may use.
#pragma once

#include <cstddef>
#include <functional>

namespace catkit {

/// Runs `job` for 0 to `count` - 1. If jobs throw, one of the exceptions is passed on.
void for_each_index(std::size_t count, const std::function<void(std::size_t)>& job);

}  // namespace catkit
