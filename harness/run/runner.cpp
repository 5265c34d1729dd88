#include "catkit/harness/run/runner.hpp"

#include <algorithm>
#include <map>

#include "catkit/components/sysdetect/host_topology.hpp"
#include "catkit/harness/kernel/assembler.hpp"
#include "catkit/harness/kernel/resources.hpp"
#include "catkit/harness/sandbox/background_load.hpp"
#include "catkit/harness/sandbox/network.hpp"
#include "catkit/harness/sandbox/packing.hpp"
#include "catkit/harness/sandbox/placement.hpp"
#include "catkit/harness/sandbox/timing.hpp"
#include "catkit/harness/trace/instruction.hpp"

namespace catkit {
namespace {

// 50 microseconds, and a margin for a clock rate that is still rising.
constexpr double shortest_run_ns = 51'000;

struct FirstRun {
  double nanoseconds;
  std::size_t hops;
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
  return run_lengths(iteration_ns, shortest_run_ns, kernel.iterations_for(kernel.least_passes));
}

/// Every length gets the same number of turns, so that their cost drops out of the slope.
void divide_into_turns(Runnable& each) {
  const auto turn = each.kernel->turn();
  if (each.lengths[2] <= turn) return;
  // Rounding up adds less than three iterations to each turn.
  each.turns = (each.lengths[2] + turn - 4) / (turn - 3);
  const auto rounded = [&](std::uint64_t count) {
    return (count + each.turns - 1) / each.turns * each.turns;
  };
  const auto shortest = rounded(each.lengths[0]);
  const auto step = rounded(each.lengths[1] - each.lengths[0]);
  each.lengths = {shortest, shortest + step, shortest + 2 * step};
}

/// Only the counts that its trace can vouch for are left to judge a formula by.
void withdraw_misses(RecordedKernel& row, std::span<const Quantity> quantities, std::string reason) {
  auto traceable = count_quantities({});
  derive_quantities(quantities, traceable);
  std::erase_if(row.expect, [&](const auto& count) { return !traceable.contains(count.first); });
  row.leeway.reset();
  row.confirmed = false;
  row.time_check = TimeCheck::too_fast;
  row.reason = std::move(reason);
}

/// A hypervisor can run two cores of its guest as threads of one. Only a chase shows that, but it holds for
/// every kernel with that partner.
void distrust_close_partners(std::span<const Runnable> kernels, std::span<const Quantity> quantities,
                             Recording& recording) {
  std::map<std::optional<int>, std::string> too_close;
  for (const auto& each : kernels) {
    if (each.placement.partner_cpu && recording.kernels[each.index].time_check == TimeCheck::too_fast)
      too_close.emplace(each.placement.partner_cpu, each.kernel->name);
  }
  for (const auto& each : kernels) {
    auto& row = recording.kernels[each.index];
    if (too_close.contains(each.placement.partner_cpu) && row.status == KernelStatus::ok &&
        row.time_check != TimeCheck::too_fast)
      withdraw_misses(row, quantities,
                      too_close[each.placement.partner_cpu] + " was too fast with the same partner");
  }
}

}  // namespace

KernelRunner::KernelRunner(Suite suite, const Cpu& cpu, int own_cpu, std::vector<int> other_cpus,
                           const RunOptions& options, Recording& recording)
    : suite_(std::move(suite)),
      own_cpu_(own_cpu),
      other_cpus_(std::move(other_cpus)),
      options_(&options),
      code_(suite_.kernels.size()),
      placements_(suite_.kernels.size()) {
  const auto available = available_memory();
  std::vector<const Kernel*> chosen;
  for (const auto index : working_rows(recording)) {
    const auto& kernel = suite_.kernels[index];
    if (const auto lacking = lacking_for(kernel); !lacking.empty()) {
      skip_kernel(recording.kernels[index], "this machine lacks " + lacking);
      continue;
    }
    try {
      const auto copies = kernel.all_cores ? other_cpus_.size() + 1 : 1;
      const auto why =
          why_no_room(copies * (kernel.memory.resident_bytes() + kernel.table.bytes()), available);
      if (!why.empty()) throw Unavailable(why);
      placements_[index] = placement_of(kernel, own_cpu_, other_cpus_, host_topology(GpuSearch::needless));
      chosen.push_back(&kernel);
    } catch (const Unavailable& error) {
      forgo_kernel(recording, index, error.what());
    }
  }
  auto assembled = assemble(chosen, options.assembler, cpu.flags);
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const std::size_t index = chosen[i] - suite_.kernels.data();
    code_[index] = std::move(assembled[i].code);
    if (!assembled[i].error.empty())
      fail_kernel(recording.kernels[index], *chosen[i], "does not assemble: " + assembled[i].error);
  }
}

std::string KernelRunner::lacking_for(const Kernel& kernel) const {
  return catkit::lacking_for(kernel, own_cpu_, host_topology(GpuSearch::needless));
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
    if (wanted && !wanted(row)) continue;
    kernels.push_back({index, &kernel, code_[index], placements_[index],
                       row.nanoseconds ? lengths_for(kernel, *row.nanoseconds) : Lengths{}});
    divide_into_turns(kernels.back());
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
    Program program(*each.kernel, each.code, each.placement);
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
                                  const MissTimes& times,
                                  const std::function<std::vector<Reading>(const Trace&)>& read) const {
  const auto work = [&](const Runnable& each, Program& program) {
    const double nanoseconds = time_iteration(program);
    const auto hops = each.kernel->memory.fill == MemorySpec::Fill::chain ? program.hops_of_iteration() : 0;
    const auto traced = trace(*each.kernel, program, suite_.quantities, options_->trace_steps,
                              lengths_for(*each.kernel, nanoseconds).back(), still_alive);
    return pack(std::vector{FirstRun{nanoseconds, hops, traced.outcome, program.memory().page_bytes()}}) +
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
    if (first.outcome == Trace::Outcome::contradicted) return fail_kernel(row, *each.kernel, bytes);
    const auto timed = check_time(*each.kernel, suite_.quantities, first.nanoseconds, first.hops, times);
    if (timed) row.time_check = timed->outcome;
    if (timed && timed->outcome == TimeCheck::too_fast)
      withdraw_misses(row, suite_.quantities, timed->reason);
  });
  distrust_close_partners(kernels, suite_.quantities, recording);
}

}  // namespace catkit
