#include "catkit/tools/cat-doctor/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catkit/base/affinity.hpp"
#include "catkit/base/file.hpp"
#include "catkit/components/perf/catalog.hpp"
#include "catkit/components/perf/permission.hpp"
#include "catkit/components/perf/probe.hpp"
#include "catkit/engine.hpp"

namespace catkit {
namespace {

Checkup check_paranoid(const PerfPermissions& have) {
  if (!have.paranoid)
    return {"paranoid", Health::problem, "the kernel has no perf_event interface",
            "use a kernel built with CONFIG_PERF_EVENTS"};
  const int level = *have.paranoid;
  const auto setting = fmt::format("perf_event_paranoid is {}", level);
  if (have.cap_sys_admin || (have.cap_perfmon && level <= 2))
    return {"paranoid", Health::ok, setting + ", which this process's capabilities override"};
  if (level <= 0) return {"paranoid", Health::ok, setting + ": everything may be counted"};
  // Only some distributions' kernels give levels above 2 a meaning.
  if (level > 2 && !try_events({"page-faults"}).ran()) {
    const auto denial = explain_denial(false, 0);
    return {"paranoid", Health::problem, denial.cause, denial.remedy};
  }
  return {"paranoid", Health::limited,
          setting + (level == 1 ? ": your own programs may be counted"
                                : ": your own programs may be counted, in user mode"),
          "for kernel mode set kernel.perf_event_paranoid to 1 with sysctl, and for whole CPUs and uncore "
          "PMUs to 0"};
}

Checkup check_capabilities(const PerfPermissions& have) {
  return {"capabilities", Health::ok,
          have.cap_sys_admin ? "CAP_SYS_ADMIN"
          : have.cap_perfmon ? "CAP_PERFMON"
                             : "neither CAP_PERFMON nor CAP_SYS_ADMIN"};
}

Checkup check_container(const PerfPermissions& have) {
  return {"container", Health::ok,
          (have.container.empty() ? "none found" : have.container) +
              (have.seccomp ? ", with a seccomp filter" : "")};
}

Checkup check_software_events() {
  const auto trial = try_events({"page-faults"});
  if (trial.ran()) return {"software-events", Health::ok, "page faults and the other software events count"};
  if (trial.status != Status::denied)
    return {"software-events", Health::problem, trial.reason, "use a kernel with perf_event"};
  const auto denial = explain_denial(false, 0);
  return {"software-events", Health::problem, denial.cause, denial.remedy};
}

Checkup check_watchdog() {
  if (read_system_file(system_root() / "proc/sys/kernel/nmi_watchdog") != "1")
    return {"nmi-watchdog", Health::ok, "off"};
  return {"nmi-watchdog", Health::limited, "on, and it holds one counter",
          "run `sysctl kernel.nmi_watchdog=0` as root"};
}

Checkup check_user_reads() {
  EventSet set{"instructions"};
  set.start();
  if (set.reads_in_user_space()) return {"user-reads", Health::ok, "counters are read with no system call"};
  return {"user-reads", Health::limited, "each read is a system call",
          host_arch == "x86_64" ? "write 1 to /sys/bus/event_source/devices/cpu/rdpmc as root"
                                : "run `sysctl kernel.perf_user_access=1` as root (Linux 5.17 or later)"};
}

Checkup check_libpfm(const PmuProbe& probe) {
  if (!probe.libpfm_name.empty())
    return {"libpfm4", Health::ok, fmt::format("knows {} as {}", probe.cpu.id, probe.libpfm_name)};
  const auto finding =
      pfm_pmus().empty() ? "is not installed" : fmt::format("has no table for {}", probe.cpu.id);
  return {"libpfm4", Health::limited, finding + ", so it gives no names to events",
          "point CATKIT_EVENT_LISTS at Linux's or the vendor's JSON list; raw codes and cat-run work without "
          "one"};
}

Checkup check_presets() {
  std::map<std::string_view, int> by_evidence;
  int generic = 0;
  for (const auto& name : known_presets()) {
    std::vector<ResolvedPreset> entries;
    try {
      entries = resolve_preset(name);
    } catch (const Refused&) {
      continue;  // a GPU's preset, with no GPU that it serves
    }
    if (entries.empty()) continue;
    ++(entries.front().table == "generic" ? generic : by_evidence[name_of(entries.front().preset.evidence)]);
  }
  std::string finding = by_evidence.empty() ? "no table for this CPU; " : "";
  for (const auto& [evidence, count] : by_evidence) finding += fmt::format("{} {}, ", count, evidence);
  finding += fmt::format("{} generic", generic);
  if (by_evidence.contains("measured")) return {"presets", Health::ok, finding};
  return {"presets", Health::limited, finding, "measure a table with cat-run, and name it in CATKIT_PRESETS"};
}

void check_core_type(const PmuProbe& probe, int cpu, std::vector<Checkup>& checkups) {
  const auto first = checkups.size();
  if (probe.state == PmuState::counts) {
    checkups.push_back(
        {"pmu", Health::ok,
         fmt::format("{} counts on {}", probe.sysfs_name.empty() ? "the PMU" : probe.sysfs_name,
                     probe.cpu.name)});
    checkups.push_back(
        {"counters", Health::ok, fmt::format("{} general counters are usable", probe_counters(cpu).usable)});
  } else {
    checkups.push_back({"pmu", Health::problem, probe.reason, probe.remedy});
  }
  checkups.push_back(check_libpfm(probe));
  for (auto& checkup : std::span(checkups).subspan(first)) {
    if (!probe.core_type.empty()) checkup.finding = probe.core_type + ": " + checkup.finding;
  }
}

/// A core type's events never run on another's CPUs, which would look like counters that someone holds.
void check_core_types(std::vector<Checkup>& checkups) {
  const auto allowed = allowed_cpus();
  std::vector<int> cpus;
  for (const auto* core : host_catalog().core_pmus()) {
    const auto cpu = std::ranges::find_if(allowed, [&](int each) { return core->covers(each); });
    if (cpu != allowed.end()) {
      cpus.push_back(*cpu);
    } else {
      checkups.push_back({"pmu", Health::limited,
                          core->name + ": not tried, as this process may run on none of its CPUs",
                          fmt::format("run cat-doctor where CPU {} is allowed", core->cpus.front())});
    }
  }
  if (cpus.empty()) cpus.push_back(allowed.front());
  for (const int cpu : cpus) {
    const auto probe = probe_pmu(cpu);
    check_core_type(probe, cpu, checkups);
    if (probe.state == PmuState::counts && probe.core_type.empty()) checkups.push_back(check_user_reads());
  }
}

/// A sensor that the machine lacks is no fault, but one that is denied has a remedy.
void check_sensors(std::vector<Checkup>& checkups) {
  const CatalogLock lock;
  for (const char* name : {"energy", "hwmon"}) {
    const auto absence = find_component(name).get().absence();
    const bool denied = absence && absence->status() == Status::denied;
    const std::string reason = absence ? absence->what() : "can be read";
    const auto cause_end = denied ? reason.find("; ") : std::string::npos;
    checkups.push_back({name, denied ? Health::limited : Health::ok, reason.substr(0, cause_end),
                        cause_end != std::string::npos ? reason.substr(cause_end + 2) : ""});
  }
}

}  // namespace

std::vector<Checkup> diagnose() {
  const auto open_pmu = keep_pmu_open();
  const auto have = perf_permissions();
  std::vector<Checkup> checkups{check_paranoid(have), check_capabilities(have), check_container(have),
                                check_watchdog(), check_software_events()};
  const auto hypervisor = hypervisor_name();
  checkups.push_back({"hypervisor", Health::ok, hypervisor.empty() ? "none found" : hypervisor});
  check_core_types(checkups);
  checkups.push_back(check_presets());
  check_sensors(checkups);
  return checkups;
}

}  // namespace catkit
