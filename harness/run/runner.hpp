// A suite's kernels as machine code for this CPU, and the child processes in which they run.
#pragma once

#include "catkit/harness/caches/miss_times.hpp"
#include "catkit/harness/kernel/program.hpp"
#include "catkit/harness/run/plan.hpp"
#include "catkit/harness/run/rows.hpp"
#include "catkit/harness/run/slope.hpp"
#include "catkit/harness/trace/tracer.hpp"

namespace catkit {

/// A kernel that has assembled. It points into its runner.
struct Runnable {
  std::size_t index = 0;  ///< in the suite, and in the recording
  const Kernel* kernel = nullptr;
  std::string_view code;
  Placement placement;
  Lengths lengths{};  ///< once it has been timed
  /// The turns with its partner that make up a run. Each length is a multiple of it.
  std::uint64_t turns = 1;
};

/// Its calls note in the recording each kernel that fails, or that the system refuses something.
class KernelRunner {
 public:
  /// Assembles the kernels whose rows are ok, to run on `own_cpu`. `other_cpus` run their partners, and the
  /// copies of those that are for all cores.
  KernelRunner(Suite suite, const Cpu& cpu, int own_cpu, std::vector<int> other_cpus,
               const RunOptions& options, Recording& recording);

  [[nodiscard]] const Suite& suite() const { return suite_; }
  [[nodiscard]] const RunOptions& options() const { return *options_; }

  /// As in Source.
  [[nodiscard]] std::string lacking_for(const Kernel& kernel) const;

  /// Gives each child a network namespace of its own from now on. If it cannot, returns why.
  std::string make_network_private();

  /// The kernels that have not failed and satisfy `wanted`.
  [[nodiscard]] std::vector<Runnable> working(
      const Recording& recording, const std::function<bool(const RecordedKernel&)>& wanted = {}) const;

  /// Calls `work` in a child process for each kernel, and `done` here with its result.
  void for_each(std::string_view stage, std::span<const Runnable> kernels, Recording& recording,
                const std::function<std::string(const Runnable&, Program&)>& work,
                const std::function<void(const Runnable&, std::string_view)>& done) const;

  /// Runs each kernel for the first time, and checks what it declares. `read` may turn its trace into
  /// readings.
  void time_and_trace(std::span<const Runnable> kernels, Recording& recording, const MissTimes& times = {},
                      const std::function<std::vector<Reading>(const Trace&)>& read = {}) const;

 private:
  Suite suite_;
  int own_cpu_;
  std::vector<int> other_cpus_;
  const RunOptions* options_;
  std::vector<std::string> code_;  ///< by kernel
  std::vector<Placement> placements_;
  bool private_network_ = false;
};

}  // namespace catkit
