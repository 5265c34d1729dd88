#include "catkit/harness/run/machine.hpp"

#include <fmt/chrono.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "catkit/base/file.hpp"
#include "catkit/base/installation.hpp"
#include "catkit/base/process.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/component.hpp"
#include "catkit/components/sysdetect/host_topology.hpp"
#include "catkit/harness/engine/presets.hpp"
#include "catkit/harness/kernel/resources.hpp"

namespace catkit {

// Without SVE its kernels are skipped, but their formulas must still have a value.
MachineValues machine_values() {
  MachineValues values{{"sve_bits", 128}};
  for (const auto& [name, value] : host_conditions()) values[name] = std::stod(value);
  return values;
}

Recording begin_recording(Origin origin, const RunPlan& plan, const RunOptions& options) {
  const auto& probe = plan.probe;
  const auto cpu = host_cpu(plan.cpu);
  utsname system{};
  ::uname(&system);
  Recording recording{.source = origin,
                      .pmu = std::string(name_of(origin)),
                      .started = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr))),
                      .machine = {cpu.id, cpu.name, std::string(host_arch), probe.core_type, probe.hypervisor,
                                  system.nodename}};
  auto& machine = recording.machine;
  machine.conditions = host_conditions();
  machine.facts = {{"cpu", std::to_string(plan.cpu)},
                   {"page_bytes", std::to_string(::sysconf(_SC_PAGESIZE))}};
  for (const std::string setting : {"perf_event_paranoid", "nmi_watchdog"}) {
    if (const auto value = read_system_file("/proc/sys/kernel/" + setting)) machine.facts[setting] = *value;
  }
  machine.facts["available_bytes"] = std::to_string(available_memory());
  if (const char* job = std::getenv("SLURM_JOB_ID")) machine.facts["slurm_job"] = job;
  machine.topology = host_topology();
  // These make hwloc describe another machine, if the user so wishes.
  for (const char* setting : {"HWLOC_XMLFILE", "HWLOC_SYNTHETIC", "HWLOC_FSROOT"}) {
    if (const char* value = std::getenv(setting)) machine.facts[setting] = value;
  }
  if (!plan.why_stand_in.empty()) machine.facts["no_pmu_because"] = plan.why_stand_in;
  if (!plan.events.empty()) machine.facts["events"] = join(texts_of(plan.events, &GivenEvent::name), " ");
  const auto banner = run_program({options.assembler, "--version"}).out;
  recording.versions = {{"catkit", std::string(version())},
                        {"linux", system.release},
                        {"assembler", std::string(split(banner, '\n')[0])}};
  return recording;
}

// A tree of files in place of /sys and /proc can hold any numbers, so it never passes for this machine.
std::vector<std::string> system_root_caveats() {
  if (system_root() == "/") return {};
  return {fmt::format("counters in files were read below {} (CATKIT_SYSROOT), not from this machine",
                      system_root().string())};
}

}  // namespace catkit
