#include "catkit/harness/run/run.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <set>

#include "catkit/base/installation.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/caches/levels.hpp"
#include "catkit/harness/run/machine.hpp"
#include "catkit/harness/run/preparation.hpp"
#include "catkit/harness/run/rates.hpp"
#include "catkit/harness/run/resumption.hpp"
#include "catkit/harness/sandbox/isolation.hpp"
#include "catkit/harness/sandbox/pinning.hpp"
#include "catkit/harness/sources/callgrind/callgrind.hpp"
#include "catkit/harness/sources/counters/candidates.hpp"
#include "catkit/harness/sources/counters/counted_group.hpp"
#include "catkit/harness/sources/counters/loopback.hpp"
#include "catkit/harness/sources/energy/energy.hpp"
#include "catkit/harness/sources/gpu/source.hpp"

namespace catkit {
namespace {

/// Every group stays open throughout, which takes a descriptor for each event.
void allow_many_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

void keep_off_dead_counters(Run& run) {
  const auto counters = probe_counters(run.plan.cpu);
  run.spare.assign(counters.dead, counters.filler);
  if (run.spare.empty()) return;
  run.recording.machine.facts["note_counters"] = fmt::format(
      "counters that read zero, probably because a hypervisor's host holds them: {}. Each group leaves that "
      "many free",
      run.spare.size());
}

/// Those of a stand-in's events that were named, or all.
std::vector<RecordedEvent> chosen_from(const std::vector<RecordedEvent>& offered, const RunPlan& plan) {
  if (plan.events.empty()) return offered;
  std::vector<std::string> names;
  std::ranges::transform(offered, std::back_inserter(names), &RecordedEvent::name);
  std::set<std::size_t> chosen;
  for (const auto& event : plan.events) {
    const auto found =
        std::ranges::find_if(names, [&](const auto& name) { return equal_ignoring_case(name, event.name); });
    if (found == names.end()) {
      throw InputError(event.where, fmt::format("the source {} has no event \"{}\"{}", plan.source,
                                                event.name, suggestion(event.name, names)));
    }
    chosen.insert(found - names.begin());
  }
  std::vector<RecordedEvent> events;
  events.reserve(chosen.size());
  for (const auto index : chosen) events.push_back(offered[index]);
  return events;
}

/// A formula can suit a few kernels and still miss a width or an operation that they leave out.
void note_untested_families(Run& run, const Cpu& cpu, const MachineValues& values) {
  std::set<std::string> present;
  for (const auto& kernel : run.suite.kernels) present.insert(kernel.name);
  std::map<std::string, std::vector<Kernel>> shipped;
  for (const auto& quantity : run.suite.wanted) {
    if (quantity.tested_by.empty()) continue;
    auto& kernels = shipped[quantity.tested_by];
    if (kernels.empty())
      kernels =
          read_kernel_tree(data_folder() / "kernels" / quantity.tested_by, run.suite.quantities, values);
    std::set<std::string> families;
    for (const auto& kernel : kernels) {
      const auto count = kernel.expect.find(quantity.name);
      const bool core = edge_of(kernel.edges, quantity) == nullptr;
      const bool needed = count != kernel.expect.end() && count->second > 0 && core && !kernel.held_out;
      if (needed && !present.contains(kernel.name) &&
          why_skipped(kernel, cpu, run.recording.machine.arch).empty())
        families.insert(kernel.family);
    }
    if (!families.empty()) run.recording.untested[quantity.name].assign(families.begin(), families.end());
  }
}

/// Times the caches and records them. A resumed run keeps the footprints of the one that it continues.
Hierarchy find_hierarchy(Run& run) {
  const auto& surveyed = survey_core(run.plan.cpu, run.options);
  record_survey(surveyed, run.recording);
  auto hierarchy = hierarchy_of(surveyed, run.other_cpus.size() + 1);
  if (run.plan.source == "simulated") hierarchy = simulated_hierarchy(hierarchy);
  auto& machine = run.recording.machine;
  for (const auto& earlier : run.options.earlier) {
    if (earlier.source == run.plan.source && earlier.machine.core_type == machine.core_type &&
        machine_difference(earlier, run.recording).empty() && earlier.machine.facts.contains("hierarchy"))
      hierarchy = parse_hierarchy(earlier.machine.facts.at("hierarchy"));
  }
  machine.facts["hierarchy"] = hierarchy_text(hierarchy);
  return hierarchy;
}

void mark_unreached(Recording& recording) {
  recording.interrupted = true;
  for (auto& row : recording.kernels) {
    if (row.status != KernelStatus::ok || !row.readings.empty()) continue;
    row.status = KernelStatus::failed;
    row.not_reached = true;
    row.reason = "not reached: the run was interrupted";
  }
}

void note_conditions(Run& run, double sibling_load) {
  auto& recording = run.recording;
  recording.disturbed = sibling_load > 0.1;
  if (recording.disturbed == true) {
    recording.caveats.push_back(
        fmt::format("the other thread of CPU {}'s core was busy for {:.0f}% of the run, so cache, cycle and "
                    "misprediction verdicts are in doubt",
                    run.plan.cpu, 100 * sibling_load));
  }
  for (const auto& event : run.plan.events) {
    const auto dropped = std::ranges::find_if(
        recording.dropped, [&](const auto& each) { return equal_ignoring_case(each.name, event.name); });
    if (dropped != recording.dropped.end())
      recording.caveats.push_back(
          fmt::format("{} was not counted: {}", event.name, name_of(dropped->status)));
  }
}

Run run_on_gpu(const RunPlan& plan, const RunOptions& options) {
  const auto values = machine_values();
  Run run{plan, options, read_suites(plan.suites, values), {}, begin_recording(plan, options)};
  run.recording.suite = run.suite.name;
  run.recording.quantities = run.suite.wanted;
  const auto device = gpu::choose_gpu(run);
  note_untested_families(run, device, values);
  gpu::assemble_and_confirm(run, device);
  gpu::try_kernels(run);
  gpu::measure(run);
  if (interrupted() != 0) mark_unreached(run.recording);
  note_conditions(run, 0);
  return run;
}

}  // namespace

std::optional<Hierarchy> read_run_suite(Run& run, const MachineValues& values) {
  std::optional<Hierarchy> hierarchy;
  run.suite = read_suites(run.plan.suites, values, [&]() -> const Hierarchy& {
    return hierarchy ? *hierarchy : hierarchy.emplace(find_hierarchy(run));
  });
  return hierarchy;
}

Run run_suite(const RunPlan& plan, const RunOptions& options) {
  if (plan.source == "gpu") return run_on_gpu(plan, options);
  Run run{plan, options, {}, {}, begin_recording(plan, options), other_cores(plan.cpu)};
  const Pinning pinning(plan.cpu);
  const auto cpu = host_cpu(plan.cpu);
  const auto values = machine_values();
  const auto hierarchy = read_run_suite(run, values);
  auto& recording = run.recording;
  recording.machine.facts["cores_used"] = std::to_string(run.other_cpus.size() + 1);
  recording.suite = run.suite.name;
  if (plan.source == "energy") run.suite.wanted.clear();  // no preset is a sum of joules
  recording.quantities = run.suite.wanted;
  note_untested_families(run, plan.source == "simulated" ? simulated_cpu(cpu) : cpu, values);
  choose_network(run);

  if (plan.source == "traced") recording.events = chosen_from(traced_events(), plan);
  if (plan.source == "simulated") recording.events = chosen_from(simulated_events(), plan);
  assemble_kernels(run, cpu);
  note_digests(run);
  time_and_trace(run);
  const auto* earlier = interrupted() == 0 ? run_to_resume(run) : nullptr;
  if (plan.source == "simulated") {
    simulate(run, cpu, hierarchy.value_or(plain_model));
  } else if (plan.source == "energy") {
    if (interrupted() == 0) measure_energy(run);
  } else if (plan.source != "traced" && interrupted() == 0) {
    allow_many_descriptors();
    if (plan.source == "hardware") keep_off_dead_counters(run);
    if (earlier != nullptr) {
      resume_sweep(run, *earlier);
    } else {
      sweep(run, choose_candidates(run));
    }
    if (plan.source == "hardware") note_shipped_formulas(run);
  }

  if (interrupted() != 0) mark_unreached(recording);
  for (const auto& table : run.suite.rates)
    std::ranges::move(best_rates(table, recording.kernels), std::back_inserter(recording.characteristics));
  note_conditions(run, pinning.sibling_load());
  return run;
}

}  // namespace catkit
