#include "catkit/harness/run/preparation.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/cpu.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/kernel/assembler.hpp"
#include "catkit/harness/kernel/resources.hpp"
#include "catkit/harness/sandbox/background_load.hpp"
#include "catkit/harness/sandbox/isolation.hpp"
#include "catkit/harness/sandbox/packing.hpp"
#include "catkit/harness/sandbox/timing.hpp"
#include "catkit/harness/sources/counters/loopback.hpp"
#include "catkit/harness/trace/tracer.hpp"

namespace catkit {
namespace {

constexpr std::string_view traced_prefix = "traced.";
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

/// The same for Linux's name of a flag and for the vendor's: sse4_2 and SSE4.2, pni and SSE3.
std::string flag_key(std::string flag) {
  std::erase_if(flag, [](char c) { return c == '_' || c == '.' || c == '-'; });
  return flag == "sse3" ? "pni" : flag == "neon" ? "asimd" : flag;
}

bool has_feature(const Cpu& cpu, const std::string& feature) {
  return std::ranges::count(cpu.flags, feature) > 0 ||
         std::ranges::count(cpu.flags, flag_key(feature), flag_key) > 0;
}

Lengths lengths_for(const Kernel& kernel, double iteration_ns) {
  const auto least = static_cast<double>(kernel.iterations_for(kernel.least_passes));
  return run_lengths(iteration_ns, std::max(shortest_run_ns, least * iteration_ns));
}

std::vector<Reading> traced_readings(const Trace& trace, std::span<const RecordedEvent> events) {
  std::vector<Reading> readings;
  for (const auto& event : events) {
    const auto count = trace.counts.find(event.name.substr(traced_prefix.size()));
    readings.push_back(count == trace.counts.end() ? Reading{.status = Status::unsupported} : count->second);
  }
  return readings;
}

}  // namespace

void fail_kernel(Run& run, std::size_t index, std::string_view cause) {
  const auto& kernel = run.suite.kernels[index];
  auto& row = run.recording.kernels[index];
  row.status = KernelStatus::failed;
  row.reason = fmt::format("{}: kernel \"{}\" {}", kernel.where.text(), kernel.name, cause);
  row.readings.clear();
}

void skip_kernel(Run& run, std::size_t index, std::string_view cause) {
  auto& row = run.recording.kernels[index];
  row.status = KernelStatus::skipped;
  row.reason = cause;
  row.readings.clear();
}

void forgo_kernel(Run& run, std::size_t index, std::string_view cause) {
  skip_kernel(run, index, cause);
  const auto& row = run.recording.kernels[index];
  for (const auto& quantity : run.suite.wanted) {
    const bool core = edge_of(row.edges, quantity) == nullptr;
    if (core && row.expect.contains(quantity.name)) run.recording.untested[quantity.name].push_back(row.name);
  }
}

std::string why_skipped(const Kernel& kernel, const Cpu& cpu, std::string_view arch) {
  if (kernel.arch != arch)
    return "written for " + kernel.arch + (kernel.arch == "ptx" ? ", which needs the source gpu" : "");
  if (!kernel.cpus.empty() && !cpu_matches(kernel.cpus, cpu.id))
    return "its counts are not known for " + cpu.id;
  std::vector<std::string> missing;
  for (const auto& feature : kernel.features) {
    if (!has_feature(cpu, feature) && std::ranges::count(missing, feature) == 0) missing.push_back(feature);
  }
  return missing.empty() ? "" : (arch == "ptx" ? "this GPU lacks " : "this CPU lacks ") + join(missing);
}

std::vector<const Kernel*> add_kernel_rows(Run& run, const Cpu& cpu) {
  std::vector<const Kernel*> chosen;
  for (const auto& kernel : run.suite.kernels) {
    auto reason = why_skipped(kernel, cpu, run.recording.machine.arch);
    if (reason.empty()) chosen.push_back(&kernel);
    run.recording.kernels.push_back({.name = kernel.name,
                                     .family = kernel.family,
                                     .parameters = kernel.parameters,
                                     .edges = kernel.edges,
                                     .held_out = kernel.held_out,
                                     .status = reason.empty() ? KernelStatus::ok : KernelStatus::skipped,
                                     .reason = std::move(reason),
                                     .expect = expect_per_iteration(kernel, run.suite.quantities)});
  }
  return chosen;
}

void assemble_kernels(Run& run, const Cpu& cpu) {
  auto chosen = add_kernel_rows(run, cpu);
  const auto available = available_memory();
  std::erase_if(chosen, [&](const Kernel* kernel) {
    const auto copies = kernel->all_cores ? run.other_cpus.size() + 1 : 1;
    const auto why = why_no_room(copies * (kernel->memory.bytes + kernel->table.bytes()), available);
    if (!why.empty()) forgo_kernel(run, kernel - run.suite.kernels.data(), why);
    return !why.empty();
  });
  auto assembled = assemble(chosen, run.options.assembler, cpu.flags);
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    const std::size_t index = chosen[i] - run.suite.kernels.data();
    if (assembled[i].error.empty()) {
      run.runnable.push_back({index, std::move(assembled[i].code)});
    } else {
      fail_kernel(run, index, "does not assemble: " + assembled[i].error);
    }
  }
}

void time_and_trace(Run& run) {
  const bool as_source = run.plan.source == "traced";
  const auto work = [&](const Runnable& kernel, Program& program) {
    const double nanoseconds = time_iteration(program);
    const auto& declared = run.suite.kernels[kernel.index];
    const auto traced = trace(declared, program, run.suite.quantities, run.options.trace_steps,
                              lengths_for(declared, nanoseconds).back(), still_alive);
    return pack(std::vector{FirstRun{nanoseconds, traced.outcome, program.memory().page_bytes()}}) +
           pack(as_source ? traced_readings(traced, run.recording.events) : std::vector<Reading>{}) +
           traced.reason;
  };
  const auto done = [&](Runnable& kernel, std::string_view bytes) {
    auto& row = run.recording.kernels[kernel.index];
    const auto first = unpack<FirstRun>(bytes)[0];
    row.readings = unpack<Reading>(bytes);
    row.reason = bytes;
    row.confirmed = first.outcome == Trace::Outcome::confirmed;
    row.nanoseconds = first.nanoseconds;
    const auto& declared = run.suite.kernels[kernel.index];
    kernel.lengths = lengths_for(declared, first.nanoseconds);
    note_page_size(declared, first.page_bytes, row);
    if (first.outcome == Trace::Outcome::contradicted) fail_kernel(run, kernel.index, bytes);
  };
  for_each_isolated(run, "checking kernels", working_kernels(run), work, done);
}

std::vector<RecordedEvent> traced_events() {
  std::vector<RecordedEvent> events;
  for (const auto& count : count_quantities({})) events.push_back({std::string(traced_prefix) + count.first});
  return events;
}

void for_each_isolated(Run& run, std::string_view stage, const std::vector<Runnable*>& kernels,
                       const std::function<std::string(const Runnable&, Program&)>& work,
                       const std::function<void(Runnable&, std::string_view)>& done) {
  run.options.progress(stage, 0, kernels.size());
  const Jobs jobs{
      .count = kernels.size(),
      .work =
          [&](std::size_t job) {
            const auto& kernel = run.suite.kernels[kernels[job]->index];
            if (run.private_network) enter_private_network();
            std::optional<Untimed> building(std::in_place);  // gigabytes of chain take seconds
            const BackgroundLoad load(kernel, kernels[job]->code, run.other_cpus);
            Program program(kernel, kernels[job]->code);
            building.reset();
            program.warm();
            return work(*kernels[job], program);
          },
      .done =
          [&](std::size_t job, std::string_view result) {
            done(*kernels[job], result);
            run.options.progress(stage, job + 1, kernels.size());
          },
      .failed = [&](std::size_t job,
                    const std::string& cause) { fail_kernel(run, kernels[job]->index, cause); },
      .refused = [&](std::size_t job,
                     const std::string& cause) { forgo_kernel(run, kernels[job]->index, cause); }};
  run_isolated(jobs, run.options.time_limit);
}

std::vector<Runnable*> working_kernels(Run& run, const std::function<bool(const RecordedKernel&)>& wanted) {
  std::vector<Runnable*> kernels;
  for (auto& kernel : run.runnable) {
    const auto& row = run.recording.kernels[kernel.index];
    if (row.status == KernelStatus::ok && (!wanted || wanted(row))) kernels.push_back(&kernel);
  }
  return kernels;
}

}  // namespace catkit
