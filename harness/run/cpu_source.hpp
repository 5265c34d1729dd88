// What the sources on a CPU share: they time the caches, and assemble, time and trace the kernels, on one
// core.
#pragma once

#include "catkit/harness/run/runner.hpp"
#include "catkit/harness/run/source.hpp"
#include "catkit/harness/sandbox/pinning.hpp"

namespace catkit {

class CpuSource : public Source {
 public:
  [[nodiscard]] std::string description() const override;
  [[nodiscard]] std::string lacking_for(const Kernel& kernel) const final;
  /// A resumed run keeps the footprints of the one that it continues.
  const Hierarchy& hierarchy() final;
  RunTarget target(const Suite& suite) final;
  Recording prepare(Suite suite, Recording recording) final;
  Recording measure(Recording recording) final;

 protected:
  CpuSource(Origin origin, RunPlan plan, RunOptions options);

  /// The part of measure() that is each source's own. The thread is pinned meanwhile.
  virtual Recording count(Recording recording) = 0;
  /// The caches that the counts follow, if those are not the machine's.
  [[nodiscard]] virtual Hierarchy counted_caches(const Hierarchy& machine) const { return machine; }
  /// The readings that a kernel's first run gives, if any.
  [[nodiscard]] virtual std::vector<Reading> read_trace(const Trace& /*trace*/) const { return {}; }
  /// Whether counting a kernel costs time, which one that is only timed can do without.
  [[nodiscard]] virtual bool counts_in_runs_of_its_own() const { return false; }
  /// Whether counting can need capabilities, which a child loses in a user namespace.
  [[nodiscard]] virtual bool needs_capabilities() const { return false; }

  /// Those of `offered` that the plan names, or all. Throws InputError for another name.
  [[nodiscard]] std::vector<RecordedEvent> chosen_events(std::span<const std::string> offered) const;
  [[nodiscard]] const KernelRunner& runner() const { return runner_.value(); }

  Recording header_;
  std::optional<Hierarchy> hierarchy_;  ///< if a kernel's size needed it
  const Recording* resumed_ = nullptr;  ///< the earlier run whose readings count() may keep
  bool shares_loopback_ = false;        ///< kernels use it, and so may other programs

 private:
  void choose_network(Machine& machine);
  /// Times only the kinds of miss that the kernels declare.
  [[nodiscard]] MissTimes miss_times(std::span<const Runnable> kernels) const;

  Cpu cpu_;
  std::vector<int> other_cpus_;
  SiblingLoad sibling_load_;
  std::optional<KernelRunner> runner_;
};

}  // namespace catkit
