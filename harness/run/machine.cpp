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
namespace {

std::string pmu_name(const RunPlan& plan, const PmuProbe& probe) {
  if (plan.source != "hardware") return plan.source;
  if (!probe.libpfm_name.empty()) return probe.libpfm_name;
  return probe.core_type.empty() ? probe.cpu.id : probe.cpu.id + "-" + probe.core_type;
}

/// A tree of files in place of /sys and /proc can hold any numbers, so it never passes for this machine.
void name_true_source(Recording& recording) {
  const bool copy = system_root() != "/";
  if (copy && (recording.source == "energy" || recording.source == "software")) {
    recording.caveats.push_back(
        fmt::format("counters in files were read below {} (CATKIT_SYSROOT), not from this machine",
                    system_root().string()));
  }
  if (recording.source != "energy") return;
  recording.source = copy ? "simulated" : "hardware";
  recording.pmu = copy ? "sysroot" : "rapl";
}

}  // namespace

// Without SVE its kernels are skipped, but their formulas must still have a value.
MachineValues machine_values() {
  MachineValues values{{"sve_bits", 128}};
  for (const auto& [name, value] : host_conditions()) values[name] = std::stod(value);
  return values;
}

Recording begin_recording(const RunPlan& plan, const RunOptions& options) {
  const auto& probe = plan.probe;
  const auto cpu = host_cpu(plan.cpu);
  utsname system{};
  ::uname(&system);
  Recording recording{.source = plan.source,
                      .pmu = pmu_name(plan, probe),
                      .started = fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr))),
                      .machine = {cpu.id, cpu.name, std::string(host_arch), probe.core_type, probe.hypervisor,
                                  system.nodename}};
  name_true_source(recording);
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
  for (const auto& event : plan.events)
    machine.facts["events"] += (&event == plan.events.data() ? "" : " ") + event.name;
  const auto banner = run_program({options.assembler, "--version"}).out;
  recording.versions = {{"catkit", std::string(version())},
                        {"linux", system.release},
                        {"assembler", std::string(split(banner, '\n')[0])}};
  return recording;
}

}  // namespace catkit
