// The source "gpu": PTX kernels in, a recording out.
//
// The CUDA driver does not survive a fork, and a kernel that faults spoils its whole process. So only child
// processes touch the GPU, and the caller must not have started the driver.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "catkit/harness/run/source.hpp"
#include "catkit/harness/sources/gpu/replay.hpp"

namespace catkit::gpu {

class GpuSource : public Source {
 public:
  using Source::Source;

  [[nodiscard]] std::string description() const override { return "hardware, on a GPU"; }
  /// Chooses the GPU and the candidate metrics. Throws Unavailable if no GPU can be profiled.
  RunTarget target(const Suite& suite) override;
  Recording prepare(Suite suite, Recording recording) override;
  /// Drops the candidates that stay silent.
  Recording measure(Recording recording) override;
  /// Events fit together if they need one pass. They are counted on a few kernels that exercise them.
  std::vector<std::optional<Recording>> count_together(std::span<const std::vector<std::string>> groups,
                                                       Recording& recording) override;

  /// What prepare() made.
  struct Module {
    int device = 0;
    std::string cubin;
    std::vector<LoadedKernel> kernels;  ///< those that ran
  };
  [[nodiscard]] const Module& prepared() const { return module_; }

 private:
  /// Runs each kernel for the first time, to find its lengths. One that faults or hangs leaves the run.
  std::vector<LoadedKernel> try_kernels(const Suite& suite, Recording& recording) const;

  Module module_;
  int capability_ = 0;
  std::chrono::duration<double> start_up_{};  ///< how long a process takes to get a context
  std::vector<RecordedEvent> candidates_;
  std::vector<std::string> named_;  ///< events that are recorded even if silent
};

}  // namespace catkit::gpu
