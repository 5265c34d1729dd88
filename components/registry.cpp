#include "catkit/components/registry.hpp"

#include <fmt/core.h>

#include "catkit/base/text.hpp"

namespace catkit {

// Each is defined in its component's folder.
Component& perf_component();
Component& time_component();
Component& io_component();
Component& net_component();
Component& energy_component();
Component& hwmon_component();
Component& infiniband_component();
Component& rapl_component();
Component& powercap_component();
Component& coretemp_component();
Component& appio_component();
Component& sysdetect_component();
Component& sde_component();
Component& nvml_component();
Component& rocm_smi_component();
Component& cuda_component();

namespace {

constexpr RegisteredComponent registry[] = {
    {"perf", "CPU, uncore and operating-system events, through Linux's perf_event", perf_component},
    {"time", "Clocks, for rates", time_component},
    {"io", "I/O of a thread or process", io_component, true},
    {"net", "Traffic of each network interface", net_component, true},
    {"energy", "Energy and power limits of CPUs and memory, through RAPL", energy_component},
    {"hwmon", "Temperatures, fans, voltages and power", hwmon_component},
    {"infiniband", "Counters of InfiniBand, Omni-Path and RoCE ports", infiniband_component, true},
    {"rapl", "PAPI's names for energy, in nJ", rapl_component, true},
    {"powercap", "PAPI's names for energy and power limits, in uJ and uW", powercap_component, true},
    {"coretemp", "PAPI's names for hwmon's sensors", coretemp_component, true},
    {"appio", "PAPI's other names for io's events", appio_component, true},
    {"sysdetect", "CPUs, core types, caches, NUMA nodes and GPUs, through hwloc", sysdetect_component},
    {"sde", "Software-defined events, which libraries register in their own process", sde_component},
    {"nvml", "Energy and sensors of NVIDIA GPUs", nvml_component},
    {"rocm_smi", "Energy and sensors of AMD GPUs", rocm_smi_component},
    // Last, so that the others start after it has waited for the GPU's earlier work.
    {"cuda", "Metrics of NVIDIA GPUs, through CUPTI's range profiler", cuda_component},
};

constexpr std::string_view prefix_end = ":::";

}  // namespace

std::string RegisteredComponent::full_name(std::string_view event) const {
  return is_perf() ? std::string(event) : fmt::format("{}{}{}", name, prefix_end, event);
}

bool RegisteredComponent::is_perf() const { return get == perf_component; }

std::span<const RegisteredComponent> components() { return registry; }

const RegisteredComponent& find_component(std::string_view name) {
  if (const auto* component = find_ignoring_case(registry, name, &RegisteredComponent::name))
    return *component;
  const auto names = texts_of(registry, &RegisteredComponent::name);
  throw UnknownEvent(fmt::format("no component is named \"{:.80}\"{}", name, suggestion(name, names)));
}

ComponentEvent split_prefix(std::string_view name) {
  const auto end = name.find(prefix_end);
  if (end == std::string_view::npos) return {registry, name};
  return {&find_component(name.substr(0, end)), name.substr(end + prefix_end.size())};
}

}  // namespace catkit
