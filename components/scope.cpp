#include "catkit/components/scope.hpp"

#include <fmt/core.h>
#include <unistd.h>

namespace catkit {

bool Scope::is_in_this_process() const {
  return follows_tasks() && (id == 0 || ::access(fmt::format("/proc/self/task/{}", id).c_str(), F_OK) == 0);
}

}  // namespace catkit
