// Copies of a kernel that run on other cores while it is measured on this one.
#pragma once

#include <span>
#include <string_view>
#include <thread>
#include <vector>

#include "catkit/harness/kernel/kernel.hpp"

namespace catkit {

class BackgroundLoad {
 public:
  /// Returns once every copy has built its own memory and is running. Starts none unless the kernel asks for
  /// all cores. Throws Unavailable.
  BackgroundLoad(const Kernel& kernel, std::string_view code, std::span<const int> cpus);

 private:
  std::vector<std::jthread> copies_;
};

}  // namespace catkit
