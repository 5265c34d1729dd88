// Running a test against the stand-in libraries, or skipping it where NVIDIA's own are missing.
#pragma once

#include <cstdlib>
#include <string>
#include <vector>

#include "catkit/base/error.hpp"
#include "catkit/components/cuda/metrics.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {

/// The environment in which a program finds the stand-ins, with these GPUs (see stand_in/machine.hpp).
inline std::vector<std::string> with_gpus(const std::string& gpus, const std::string& kernels = "") {
  const std::string folder = build_path("test-bin/gpu-stand-in");
  return {"LD_LIBRARY_PATH=" + folder, "CATKIT_CUPTI=" + folder + "/libcupti.so.13", "STAND_IN_GPUS=" + gpus,
          "STAND_IN_KERNELS=" + kernels};
}

inline bool can_run(const std::string& program) {
  return run_program({"sh", "-c", "command -v " + program}).status == 0;
}

}  // namespace catkit::test

#define WITH_GPUS(...) \
  if (::catkit::test::ran_again_in(::catkit::test::with_gpus(__VA_ARGS__))) return

#define SKIP_WITHOUT_PROGRAM(name) \
  if (!::catkit::test::can_run(name)) GTEST_SKIP() << name " is not on PATH"

#define SKIP_WITHOUT_CUPTI()                       \
  try {                                            \
    ::catkit::cuda::known_chips();                 \
  } catch (const ::catkit::Unavailable& missing) { \
    GTEST_SKIP() << missing.what();                \
  }
