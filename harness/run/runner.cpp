#include "catkit/harness/run/runner.hpp"

#include <algorithm>

#include "catkit/harness/kernel/assembler.hpp"
#include "catkit/harness/kernel/resources.hpp"
#include "catkit/harness/sandbox/background_load.hpp"
#include "catkit/harness/sandbox/network.hpp"
#include "catkit/harness/sandbox/packing.hpp"
#include "catkit/harness/sandbox/timing.hpp"

namespace catkit {
namespace {

// 50 microseconds, and a margin for a clock rate that is still rising.
constexpr double shortest_run_ns = 51'000;

struct FirstRun {
  double nanoseconds;
  Trace::Outcome outcome;
  std::size_t page_bytes;  ///< of its memory
};

void note_page_size(const Kernel& kernel, std::size_t page_bytes, RecordedKernel& row) {
  if (!row.parameters.contains("memory.bytes")) return;
  row.parameters["memory.page_bytes"] = std::to_string(page_bytes);
  if (kernel.memory.pages == PageSize::huge && page_bytes == small_page_bytes())
    row.edges.emplace_back("small-pages");
}

Lengths lengths_for(const Kernel& kernel, double iteration_ns) {
  const auto least = static_cast<double>(kernel.iterations_for(kernel.least_passes));
  return run_lengths(iteration_ns, std::max(shortest_run_ns, least * iteration_ns));
}

}  // namespace

KernelRunner::KernelRunner(Suite suite, const Cpu& cpu, std::vector<int> other_cpus,
                           const RunOptions& options, Recording& recording)
    : suite_(std::move(suite)),
      other_cpus_(std::move(other_cpus)),
      options_(&options),
      code_(suite_.kernels.size()) {
  const auto available = available_memory();
  std::vector<const Kernel*> chosen;
  for (const auto index : working_rows(recording)) {
    const auto& kernel = suite_.kernels[index];
    const auto copies = kernel.all_cores ? other_cpus_.size() + 1 : 1;
    const auto why = why_no_room(copies * (kernel.memory.bytes + kernel.table.bytes()), available);
    why.empty() ? chosen.push_back(&kernel) : forgo_kernel(recording, index, why);
  }
  auto assembled = assemble(chosen, options.assembler, cpu.flags);
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const std::size_t index = chosen[i] - suite_.kernels.data();
    code_[index] = std::move(assembled[i].code);
    if (!assembled[i].error.empty())
      fail_kernel(recording.kernels[index], *chosen[i], "does not assemble: " + assembled[i].error);
  }
}

std::string KernelRunner::make_network_private() {
  std::string why_not = "the run was interrupted";
  const auto enter = [] {
    enter_private_network();
    return std::string();
  };
  const auto failed = [&](const std::string& cause) { why_not = cause; };
  private_network_ = run_in_child(enter, failed, options_->time_limit).has_value();
  return private_network_ ? "" : why_not;
}

std::vector<Runnable> KernelRunner::working(const Recording& recording,
                                            const std::function<bool(const RecordedKernel&)>& wanted) const {
  std::vector<Runnable> kernels;
  for (const auto index : working_rows(recording)) {
    const auto& row = recording.kernels[index];
    const auto& kernel = suite_.kernels[index];
    if (!wanted || wanted(row))
      kernels.push_back({index, &kernel, code_[index],
                         row.nanoseconds ? lengths_for(kernel, *row.nanoseconds) : Lengths{}});
  }
  return kernels;
}

void KernelRunner::for_each(std::string_view stage, std::span<const Runnable> kernels, Recording& recording,
                            const std::function<std::string(const Runnable&, Program&)>& work,
                            const std::function<void(const Runnable&, std::string_view)>& done) const {
  const auto in_child = [&](std::size_t job) {
    const auto& each = kernels[job];
    if (private_network_) enter_private_network();
    std::optional<Untimed> building(std::in_place);  // gigabytes of chain take seconds
    const BackgroundLoad load(*each.kernel, each.code, other_cpus_);
    Program program(*each.kernel, each.code);
    building.reset();
    program.warm();
    return work(each, program);
  };
  const auto finished = [&](std::size_t job, std::string_view result) {
    done(kernels[job], result);
    options_->progress(stage, job + 1, kernels.size());
  };
  const auto failed = [&](std::size_t job, const std::string& cause) {
    fail_kernel(recording.kernels[kernels[job].index], *kernels[job].kernel, cause);
  };
  const auto refused = [&](std::size_t job, const std::string& cause) {
    forgo_kernel(recording, kernels[job].index, cause);
  };
  options_->progress(stage, 0, kernels.size());
  run_isolated({kernels.size(), in_child, finished, failed, refused}, options_->time_limit);
}

void KernelRunner::time_and_trace(std::span<const Runnable> kernels, Recording& recording,
                                  const std::function<std::vector<Reading>(const Trace&)>& read) const {
  const auto work = [&](const Runnable& each, Program& program) {
    const double nanoseconds = time_iteration(program);
    const auto traced = trace(*each.kernel, program, suite_.quantities, options_->trace_steps,
                              lengths_for(*each.kernel, nanoseconds).back(), still_alive);
    return pack(std::vector{FirstRun{nanoseconds, traced.outcome, program.memory().page_bytes()}}) +
           pack(read ? read(traced) : std::vector<Reading>{}) + traced.reason;
  };
  for_each("checking kernels", kernels, recording, work, [&](const Runnable& each, std::string_view bytes) {
    auto& row = recording.kernels[each.index];
    const auto first = unpack<FirstRun>(bytes)[0];
    row.readings = unpack<Reading>(bytes);
    row.reason = bytes;
    row.confirmed = first.outcome == Trace::Outcome::confirmed;
    row.nanoseconds = first.nanoseconds;
    note_page_size(*each.kernel, first.page_bytes, row);
    if (first.outcome == Trace::Outcome::contradicted) fail_kernel(row, *each.kernel, bytes);
  });
}

}  // namespace catkit
