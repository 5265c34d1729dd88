#include "catkit/components/perf/probe.hpp"

#include <fmt/core.h>
#include <sched.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include <algorithm>
#include <cstring>
#include <map>

#include "catkit/base/affinity.hpp"
#include "catkit/base/file.hpp"
#include "catkit/base/lifetime.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/components/perf/counters.hpp"
#include "catkit/components/perf/permission.hpp"

namespace catkit {
namespace {

class VisitToCpu : Immovable {
 public:
  explicit VisitToCpu(int cpu) { confine_thread_to({&cpu, 1}); }
  ~VisitToCpu() { confine_thread_to(before_); }

 private:
  std::vector<int> before_ = allowed_cpus();
};

std::string on_core(const SysfsPmu* core, std::string_view event) {
  return core == nullptr ? std::string(event) : fmt::format("{}/{}/", core->name, event);
}

/// Throws Refused.
std::vector<Value> count_a_loop(const std::vector<std::string>& events) {
  const auto requests = transformed(events, [](const auto& event) { return EventRequest{.name = event}; });
  const auto counters = open_perf_counters(host_catalog(), requests, {.user_reads = false});
  std::vector<Value> values(events.size());
  counters->start();
  for (int i = 0; i < 10'000; ++i) asm volatile("");
  counters->stop();
  counters->read(values);
  return values;
}

std::vector<double> counts_together(const std::vector<std::string>& events) try {
  std::vector<double> counts;
  for (const auto& value : count_a_loop(events)) {
    if (value.status() != Status::counted) return {};
    counts.push_back(value.number().value_or(0));
  }
  return counts;
} catch (const Refused&) {
  return {};
}

void explain_absence(PmuProbe& probe) {
  probe.state = PmuState::absent;
  if (!perf_permissions().paranoid) {
    probe.layer = "kernel";
    probe.reason = "the kernel has no perf_event interface";
    probe.remedy = "use a kernel built with CONFIG_PERF_EVENTS";
  } else if (probe.hypervisor.empty()) {
    probe.layer = "kernel";
    probe.reason = fmt::format("the kernel has no working PMU driver for this CPU ({})", probe.cpu.id);
    probe.remedy = "use a newer kernel, and see `dmesg | grep -i -e pmu -e 'performance events'`";
  } else {
    probe.layer = "hypervisor";
    probe.reason =
        probe.sysfs_name.empty()
            ? fmt::format("the hypervisor ({}) gives this virtual machine no PMU", probe.hypervisor)
            : fmt::format("the PMU that {} presents counts no instructions", probe.hypervisor);
    probe.remedy =
        "turn on the virtual PMU (QEMU: -cpu host,pmu=on, or -icount when emulating), or use bare metal";
  }
}

}  // namespace

std::string hypervisor_in_firmware(const std::filesystem::path& root) {
  const auto text = [&](const char* path) { return read_system_file(root / path).value_or(""); };
  if (text("sys/firmware/devicetree/base/compatible").find("dummy-virt") != std::string::npos) {
    // QEMU names the model that it emulates. Whatever passes the host's CPU on names only the architecture.
    const auto cpu = text("sys/firmware/devicetree/base/cpus/cpu@0/compatible");
    return cpu.starts_with("arm,arm-v8") || cpu.starts_with("arm,armv8") ? "KVM or the like" : "QEMU";
  }
  // KVM comes first: under it the vendor is still QEMU, and the product is "KVM Virtual Machine".
  const auto machine = text("sys/class/dmi/id/sys_vendor") + " " + text("sys/class/dmi/id/product_name");
  for (const char* name : {"KVM", "QEMU", "VMware", "Parallels", "Virtual Machine", "Apple Virtualization",
                           "Google Compute Engine", "Amazon EC2"}) {
    if (machine.find(name) != std::string::npos && machine.find(".metal") == std::string::npos) return name;
  }
  return text("sys/hypervisor/type");
}

std::string hypervisor_name() {
#if defined(__x86_64__)
  std::array<unsigned, 4> words{};
  __cpuid(1, words[0], words[1], words[2], words[3]);
  if (words[2] >> 31 == 0) return "";
  __cpuid(0x40000000, words[3], words[0], words[1], words[2]);
  const auto* letters = reinterpret_cast<const char*>(words.data());
  const std::string signature(letters, ::strnlen(letters, 12));
  const std::map<std::string, std::string> names{{"KVMKVMKVM", "KVM"},        {"TCGTCGTCGTCG", "QEMU"},
                                                 {"Microsoft Hv", "Hyper-V"}, {"VMwareVMware", "VMware"},
                                                 {"XenVMMXenVMM", "Xen"},     {"VBoxVBoxVBox", "VirtualBox"}};
  return text_at(names, signature,
                 trim(signature).empty() ? "an unnamed hypervisor" : printable(trim(signature)));
#else
  return hypervisor_in_firmware(system_root());  // Arm has no such instruction
#endif
}

PmuProbe probe_pmu(int cpu) {
  auto& catalog = host_catalog();
  const auto* core = catalog.core_pmu_of(cpu);
  PmuProbe probe{.state = PmuState::counts,
                 .cpu = catalog.cpu_of(core),
                 .libpfm_name = catalog.libpfm_name(core),
                 .sysfs_name = core != nullptr ? core->name : "",
                 .core_type = core != nullptr && catalog.hybrid() ? core->name : "",
                 .hypervisor = hypervisor_name()};
  const VisitToCpu visit(cpu);
  Status status = Status::unsupported;
  try {
    const auto value = count_a_loop({on_core(core, "instructions")})[0];
    if (value.integer().value_or(0) > 0) return probe;
    if (!value.has_number()) status = Status::not_scheduled;
  } catch (const Refused& refusal) {
    status = refusal.status();
  }
  // Where sysfs is hidden, a denial is all that is known, and a PMU may well be behind it.
  if (status == Status::denied && (core != nullptr || catalog.pmus().empty())) {
    const auto denial = explain_denial(false, 0);
    probe.state = PmuState::denied;
    probe.layer = "permissions";
    probe.reason = denial.cause;
    probe.remedy = denial.remedy;
  } else if (status == Status::not_scheduled) {
    probe.state = PmuState::denied;
    probe.layer = "counters";
    probe.reason = "events open but never run: something else holds every counter";
    probe.remedy = "stop other profilers, and run `sysctl kernel.nmi_watchdog=0` as root";
  } else {
    explain_absence(probe);
  }
  return probe;
}

std::shared_ptr<Counters> keep_pmu_open() try {
  const auto cores = host_catalog().core_pmus();
  if (cores.empty()) return nullptr;
  const EventRequest request[] = {{.name = on_core(cores.front(), "instructions")}};
  return open_perf_counters(host_catalog(), request, {.user_reads = false});
} catch (const Refused&) {
  return nullptr;
}

CounterProbe probe_counters(const std::string& first, const std::string& filler, const GroupCounts& count) {
  constexpr std::size_t most_counters = 64;
  const auto any_zero = [](const std::vector<double>& counts) { return std::ranges::count(counts, 0.0) > 0; };
  // An event that is silent even alone says nothing of the counters.
  const bool both_fire = !any_zero(count({first})) && !any_zero(count({filler}));
  CounterProbe probe{.filler = filler};
  // `first` may have a fixed counter, which a group of other events cannot use.
  for (const auto& leader : {first, filler}) {
    std::size_t dead = 0;
    for (std::vector group{leader}; group.size() <= most_counters; group.push_back(filler)) {
      const auto counts = count(group);
      if (counts.empty()) break;
      if (dead > 0 || (both_fire && any_zero(counts))) ++dead;
      if (leader == filler) probe.usable = group.size() - dead;
    }
    probe.dead = std::max(probe.dead, dead);
  }
  return probe;
}

CounterProbe probe_counters(int cpu) {
  const VisitToCpu visit(cpu);
  const auto* core = host_catalog().core_pmu_of(cpu);
  // No fixed counter takes these: branches on x86, instructions on Arm.
  return probe_counters(on_core(core, "cycles"),
                        on_core(core, host_arch == "x86_64" ? "branches" : "instructions"), counts_together);
}

}  // namespace catkit
