// Reads live counters around every kernel, group after group.
#pragma once

#include "catkit/harness/run/runner.hpp"
#include "catkit/harness/run/source.hpp"
#include "catkit/harness/sources/counters/candidates.hpp"
#include "catkit/harness/sources/counters/counted_group.hpp"

namespace catkit {

class Sweep {
 public:
  struct Settings {
    GroupLimits limits;
    bool exact_only = false;  ///< as for SlopeMeter
    bool shares_loopback = false;
  };

  Sweep(const KernelRunner& runner, Settings settings) : runner_(&runner), settings_(std::move(settings)) {}

  /// Adds the candidates to the recording, with their readings on every kernel. A reading that is unstable,
  /// though its event seldom is, is measured again.
  void add(const Candidates& candidates, Recording& recording) const;

  /// Measures the kernels that `earlier`, an interrupted run of the same kernels, did not reach.
  void resume(const Recording& earlier, Recording& recording) const;

  /// These are as in Source. A kernel's memory is built once for all groups.
  void measure_again(const std::set<Cell>& cells, Recording& recording) const;
  std::vector<std::optional<Recording>> count_together(std::span<const EventGroup> groups,
                                                       Recording& recording) const;

 private:
  [[nodiscard]] bool fits(const EventGroup& group, const Recording& recording) const;

  /// Appends the groups' readings to `rows`, which stand for the suite's kernels.
  void measure(std::string_view stage, std::span<const EventGroup> groups, std::span<const Runnable> kernels,
               std::vector<RecordedKernel>& rows, Recording& recording,
               const std::function<bool(std::size_t kernel, std::size_t group)>& wanted = {}) const;

  const KernelRunner* runner_;
  Settings settings_;
};

}  // namespace catkit
