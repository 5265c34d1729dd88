// The kernels whose times describe a core.
#pragma once

#include "catkit/harness/kernel/kernel.hpp"

namespace catkit {

/// One of kernels/survey, for this CPU.
struct SurveyKernel {
  /// Throws Unavailable.
  SurveyKernel(std::string_view name, const std::string& assembler);

  Kernel kernel;
  std::string code;
};

}  // namespace catkit
