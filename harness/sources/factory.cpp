#include "catkit/harness/sources/factory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "catkit/base/text.hpp"
#include "catkit/components/perf/catalog.hpp"
#include "catkit/harness/sandbox/pinning.hpp"
#include "catkit/harness/sources/callgrind/callgrind.hpp"
#include "catkit/harness/sources/counters/candidates.hpp"
#include "catkit/harness/sources/energy/energy.hpp"
#include "catkit/harness/sources/gpu/source.hpp"

namespace catkit {

using SourceMaker = std::unique_ptr<Source>(const RunPlan& plan, const RunOptions& options);
SourceMaker pmu_source, traced_source, software_source, callgrind_source, energy_source;

namespace {

std::unique_ptr<Source> gpu_source(const RunPlan& plan, const RunOptions& options) {
  return std::make_unique<gpu::GpuSource>(plan, options);
}

/// One allowed CPU of each core type.
std::vector<int> cpus_to_measure(const RunOptions& options) {
  const auto allowed = allowed_cpus();
  if (options.cpu && std::ranges::count(allowed, *options.cpu) == 0) {
    throw InputError({"--cpu"}, fmt::format("this process may not run on CPU {}", *options.cpu));
  }
  if (options.cpu) return {*options.cpu};
  std::map<const SysfsPmu*, std::vector<int>> by_type;
  for (const int cpu : allowed) by_type[host_catalog().core_pmu_of(cpu)].push_back(cpu);
  auto cpus = transformed(by_type, [](const auto& entry) { return choose_cpu(entry.second); });
  std::ranges::sort(cpus);
  return cpus;
}

/// The source that named events call for.
SourceName source_of_events(std::span<const GivenEvent> events, std::optional<SourceName> asked) {
  if (asked && asked != SourceName::hardware && asked != SourceName::software) return *asked;
  for (const auto name : source_names) {
    if (!asked && events.front().name.starts_with(std::string(name) + ".")) return source_named(name);
  }
  auto source = SourceName::software;
  for (const auto& event : events) {
    if (!needs_pmu(event)) continue;
    if (asked == SourceName::software)
      throw InputError(event.where, fmt::format("{} is not a software event", event.name));
    source = SourceName::hardware;
  }
  return source;
}

SourceName stand_in_for(const SuiteFile& suite) {
  const bool lacks_callgrind = suite.stand_in == SourceName::simulated && !why_no_callgrind().empty();
  if (suite.stand_in && !lacks_callgrind) return *suite.stand_in;
  return host_arch == "x86_64" ? SourceName::traced : SourceName::software;
}

RunPlan plan_one(const SuiteFile& suite, const RunOptions& options, int cpu, const PmuProbe& probe) {
  RunPlan plan{.suites = {suite},
               .cpu = cpu,
               .events = options.events.empty() ? suite.events : options.events,
               .probe = probe};
  auto asked = options.source ? options.source : suite.source;
  if (asked == SourceName::hardware &&
      (suite.source == SourceName::gpu || suite.source == SourceName::energy))
    asked = suite.source;
  plan.source =
      plan.events.empty() ? asked.value_or(SourceName::hardware) : source_of_events(plan.events, asked);
  if (!asked && plan.events.empty() && probe.state == PmuState::absent) {
    plan.source = stand_in_for(suite);
    plan.why_stand_in = probe.reason;
  }
  if ((asked == SourceName::hardware || plan.source == SourceName::hardware) &&
      probe.state != PmuState::counts) {
    throw Unavailable(fmt::format("the hardware PMU is {} (layer: {}): {}.\nRemedy: {}",
                                  probe.state == PmuState::absent ? "missing" : "denied", probe.layer,
                                  probe.reason, probe.remedy));
  }
  if (plan.source == SourceName::energy) energy_meters(plan);
  if (plan.source == SourceName::traced && host_arch != "x86_64")
    throw Unavailable("the tracer steps x86 only");
  if (plan.source == SourceName::simulated && !why_no_callgrind().empty())
    throw Unavailable("the source simulated needs callgrind, but " + why_no_callgrind());
  return plan;
}

}  // namespace

SourceName source_named(std::string_view name) {
  return static_cast<SourceName>(std::ranges::find(source_names, name) - source_names.begin());
}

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
      if (plan.source != SourceName::hardware && cpu != cpus.front())
        continue;  // only a PMU differs by core type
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

std::unique_ptr<Source> make_source(const RunPlan& plan, const RunOptions& options) {
  // In the order of SourceName.
  constexpr std::array<SourceMaker*, source_names.size()> makers{
      pmu_source, traced_source, software_source, callgrind_source, gpu_source, energy_source};
  return makers[static_cast<std::size_t>(plan.source)](plan, options);
}

}  // namespace catkit
