// Chooses the source and the core for each suite.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "catkit/components/perf/catalog.hpp"
#include "catkit/components/perf/probe.hpp"
#include "catkit/harness/run/run.hpp"
#include "catkit/harness/sandbox/pinning.hpp"
#include "catkit/harness/sources/callgrind/callgrind.hpp"
#include "catkit/harness/sources/counters/candidates.hpp"
#include "catkit/harness/sources/energy/energy.hpp"

namespace catkit {
namespace {

/// One allowed CPU of each core type.
std::vector<int> cpus_to_measure(const RunOptions& options) {
  const auto allowed = allowed_cpus();
  if (options.cpu && std::ranges::count(allowed, *options.cpu) == 0) {
    throw InputError({"--cpu"}, fmt::format("this process may not run on CPU {}", *options.cpu));
  }
  if (options.cpu) return {*options.cpu};
  std::map<const SysfsPmu*, std::vector<int>> by_type;
  for (const int cpu : allowed) by_type[host_catalog().core_pmu_of(cpu)].push_back(cpu);
  std::vector<int> cpus;
  cpus.reserve(by_type.size());
  for (const auto& entry : by_type) cpus.push_back(choose_cpu(entry.second));
  std::ranges::sort(cpus);
  return cpus;
}

/// The source that named events call for. `asked` may be empty.
std::string source_of_events(std::span<const GivenEvent> events, const std::string& asked) {
  if (!asked.empty() && asked != "hardware" && asked != "software") return asked;
  for (const auto& source : source_names) {
    if (asked.empty() && events.front().name.starts_with(std::string(source) + "."))
      return std::string(source);
  }
  bool hardware = false;
  for (const auto& event : events) {
    if (!needs_pmu(event)) continue;
    if (asked == "software")
      throw InputError(event.where, fmt::format("{} is not a software event", event.name));
    hardware = true;
  }
  return hardware ? "hardware" : "software";
}

std::string stand_in_for(const SuiteFile& suite) {
  const bool lacks_callgrind = suite.stand_in == "simulated" && !why_no_callgrind().empty();
  if (!suite.stand_in.empty() && !lacks_callgrind) return suite.stand_in;
  return host_arch == "x86_64" ? "traced" : "software";
}

RunPlan plan_one(const SuiteFile& suite, const RunOptions& options, int cpu, const PmuProbe& probe) {
  RunPlan plan{.suites = {suite},
               .source = options.source.empty() ? suite.source : options.source,
               .cpu = cpu,
               .events = options.events.empty() ? suite.events : options.events,
               .probe = probe};
  if (plan.source == "hardware" && (suite.source == "gpu" || suite.source == "energy"))
    plan.source = suite.source;
  const bool insists = plan.source == "hardware";
  if (!plan.events.empty()) plan.source = source_of_events(plan.events, plan.source);
  if (plan.source.empty() && probe.state == PmuState::absent) {
    plan.source = stand_in_for(suite);
    plan.why_stand_in = probe.reason;
  }
  if (plan.source.empty()) plan.source = "hardware";
  if ((insists || plan.source == "hardware") && probe.state != PmuState::counts) {
    throw Unavailable(fmt::format("the hardware PMU is {} (layer: {}): {}.\nRemedy: {}",
                                  probe.state == PmuState::absent ? "missing" : "denied", probe.layer,
                                  probe.reason, probe.remedy));
  }
  if (plan.source == "energy") energy_meters(plan);
  if (plan.source == "traced" && host_arch != "x86_64") throw Unavailable("the tracer steps x86 only");
  if (plan.source == "simulated" && !why_no_callgrind().empty())
    throw Unavailable("the source simulated needs callgrind, but " + why_no_callgrind());
  return plan;
}

}  // namespace

std::vector<RunPlan> plan_runs(std::span<const std::string> suites, const RunOptions& options) {
  const auto files = list_suites(suites);
  const auto cpus = cpus_to_measure(options);
  const auto open_pmu = keep_pmu_open();
  std::vector<RunPlan> plans;
  for (const int cpu : cpus) {
    const auto probe = probe_pmu(cpu);
    for (const auto& file : files) {
      auto plan = plan_one(file, options, cpu, probe);
      plan.open_pmu = open_pmu;
      if (plan.source != "hardware" && cpu != cpus.front()) continue;  // only a PMU differs by core type
      // Suites share a run, and so serve as each other's controls, if they have the same candidates.
      const auto shared = std::ranges::find_if(plans, [&](const RunPlan& other) {
        return other.cpu == cpu && other.source == plan.source &&
               std::ranges::equal(other.events, plan.events, {}, &GivenEvent::name, &GivenEvent::name);
      });
      if (shared == plans.end()) {
        plans.push_back(std::move(plan));
      } else {
        shared->suites.push_back(file);
      }
    }
  }
  return plans;
}

}  // namespace catkit
