#include "catkit/harness/run/cpu_source.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/text.hpp"
#include "catkit/harness/caches/levels.hpp"
#include "catkit/harness/run/machine.hpp"
#include "catkit/harness/run/resumption.hpp"

namespace catkit {

CpuSource::CpuSource(Origin origin, RunPlan run_plan, RunOptions run_options)
    : Source(std::move(run_plan), std::move(run_options)),
      header_(begin_recording(origin, plan(), options())),
      cpu_(host_cpu(plan().cpu)),
      other_cpus_(other_cores(plan().cpu)),
      sibling_load_(plan().cpu) {
  header_.machine.facts["cores_used"] = std::to_string(other_cpus_.size() + 1);
}

std::string CpuSource::description() const {
  const auto origin = name_of(header_.source);
  if (!plan().why_stand_in.empty())
    return fmt::format("{}, a stand-in, because there is no hardware PMU: {}", origin, plan().why_stand_in);
  return fmt::format("{}, {}on CPU {}", origin,
                     is_stand_in(header_.source) ? "a stand-in that reads no hardware counter, " : "",
                     plan().cpu);
}

const Hierarchy& CpuSource::hierarchy() {
  if (hierarchy_) return *hierarchy_;
  const auto& scan = scan_latencies(plan().cpu, options().assembler, options().progress);
  record_scan(scan, header_);
  auto caches = counted_caches(hierarchy_of(scan, other_cpus_.size() + 1));
  for (const auto& earlier : options().earlier) {
    if (pmu_identity(earlier) == pmu_identity(header_) && machine_difference(earlier, header_).empty() &&
        earlier.machine.facts.contains("hierarchy"))
      caches = parse_hierarchy(earlier.machine.facts.at("hierarchy"));
  }
  header_.machine.facts["hierarchy"] = hierarchy_text(caches);
  return hierarchy_.emplace(caches);
}

std::string CpuSource::lacking_for(const Kernel& kernel) const { return runner().lacking_for(kernel); }

MissTimes CpuSource::miss_times(std::span<const Runnable> kernels) const {
  const auto any = [&](auto declares) {
    return std::ranges::any_of(
        kernels, [&](const Runnable& each) { return declares(*each.kernel, runner().suite().quantities); });
  };
  auto times = any(waits_for_loads)
                   ? miss_times_of(scan_latencies(plan().cpu, options().assembler, options().progress))
                   : MissTimes{};
  if (any(mispredicts)) times.misprediction = time_misprediction(options().assembler);
  return times;
}

RunTarget CpuSource::target(const Suite& /*suite*/) { return {cpu_, header_}; }

Recording CpuSource::prepare(Suite suite, Recording recording) {
  const Pinning pinning(plan().cpu);
  const auto& assembled =
      runner_.emplace(std::move(suite), cpu_, plan().cpu, other_cpus_, options(), recording);
  if (std::ranges::count(assembled.suite().kernels, Channel::loopback, &Kernel::channel) > 0)
    choose_network(recording.machine);
  const auto kernels = assembled.working(recording);
  for (const auto& each : kernels)
    recording.kernels[each.index].digest = digest_of(*each.kernel, each.code, other_cpus_.size());
  assembled.time_and_trace(kernels, recording, miss_times(kernels),
                           [&](const Trace& trace) { return read_trace(trace); });
  for (const auto& each : assembled.working(recording)) {
    if (each.kernel->timed_only && counts_in_runs_of_its_own())
      skip_kernel(recording.kernels[each.index], "timed for a table, and not counted");
  }
  return recording;
}

Recording CpuSource::measure(Recording recording) {
  const Pinning pinning(plan().cpu);
  if (interrupted() == 0) resumed_ = run_to_resume(options().earlier, recording);
  recording = count(std::move(recording));
  if (const double load = sibling_load_.share(); load > 0.1) {
    recording.disturbed = true;
    recording.caveats.push_back(
        fmt::format("the other thread of CPU {}'s core was busy for {:.0f}% of the run, so cache, cycle and "
                    "misprediction verdicts are in doubt",
                    plan().cpu, 100 * load));
  }
  return recording;
}

std::vector<RecordedEvent> CpuSource::chosen_events(std::span<const std::string> offered) const {
  const auto& given = plan().events;
  for (const auto& event : given) {
    if (find_ignoring_case(offered, event.name) != nullptr) continue;
    throw InputError(event.where, fmt::format("the source {} has no event \"{}\"{}", name_of(plan().source),
                                              event.name, suggestion(event.name, offered)));
  }
  std::vector<RecordedEvent> events;
  for (const auto& name : offered) {
    if (given.empty() || find_ignoring_case(given, name, &GivenEvent::name) != nullptr)
      events.push_back({name});
  }
  return events;
}

void CpuSource::choose_network(Machine& machine) {
  const auto why_shared = needs_capabilities() ? "hardware events rule out a private network namespace"
                                               : runner_.value().make_network_private();
  shares_loopback_ = !why_shared.empty();
  machine.facts["network"] = shares_loopback_ ? "shared" : "private";
  if (shares_loopback_)
    machine.facts["note_network"] =
        why_shared + ", so loopback was counted only while other programs left it alone";
}

}  // namespace catkit
