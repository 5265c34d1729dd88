// A source turns kernels into readings. run_suite() calls its stages in the order in which they stand here.
#pragma once

#include <set>

#include "catkit/base/cpu.hpp"
#include "catkit/base/lifetime.hpp"
#include "catkit/harness/run/plan.hpp"

namespace catkit {

/// One reading: indices into the recording's kernels and events.
using Cell = std::pair<std::size_t, std::size_t>;

/// What a suite will run on.
struct RunTarget {
  Cpu processor;
  Recording header;  ///< a recording with no kernels yet
};

class Source : Immovable {
 public:
  Source(RunPlan plan, RunOptions options) : plan_(std::move(plan)), options_(std::move(options)) {}
  virtual ~Source() = default;

  [[nodiscard]] const RunPlan& plan() const { return plan_; }
  [[nodiscard]] const RunOptions& options() const { return options_; }
  /// For the user: where the counts come from, and why if that is not the PMU.
  [[nodiscard]] virtual std::string description() const = 0;
  [[nodiscard]] virtual bool fits_presets() const { return true; }
  /// False for a kernel that the processor runs, but that this source cannot follow.
  [[nodiscard]] virtual bool can_count(const Kernel& /*kernel*/) const { return true; }
  /// What the machine lacks for a kernel that the processor could run, such as another NUMA node.
  [[nodiscard]] virtual std::string lacking_for(const Kernel& /*kernel*/) const { return ""; }

  /// The caches that kernels are sized for. It is called only if a kernel's size depends on them.
  virtual const Hierarchy& hierarchy() { return miniature_hierarchy(); }
  virtual RunTarget target(const Suite& suite) = 0;
  /// Assembles the kernels whose rows are ok, and checks their declared counts. The source keeps their code.
  virtual Recording prepare(Suite suite, Recording recording) = 0;
  /// Adds the readings. After an interrupt, it adds those that it has.
  virtual Recording measure(Recording recording) = 0;

  // What a fit can ask of live counters afterwards. The first two return whether they measured anything.

  /// Measures each twice more, and keeps the median of the steady readings.
  virtual bool measure_again(const std::set<Cell>& /*cells*/, Recording& /*recording*/) { return false; }
  /// Records, as further events, the unit masks that each formula could count on one counter.
  virtual bool add_merged_events(std::span<const std::vector<Term>> /*formulas*/, Recording& /*recording*/) {
    return false;
  }
  /// Each group of events counted at once, on held-out kernels if there are any. Nothing for one that does
  /// not fit.
  virtual std::vector<std::optional<Recording>> count_together(
      std::span<const std::vector<std::string>> groups, Recording& /*recording*/) {
    return std::vector<std::optional<Recording>>(groups.size());
  }

 private:
  RunPlan plan_;
  RunOptions options_;
};

}  // namespace catkit
