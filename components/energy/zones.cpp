#include "catkit/components/energy/zones.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <map>

#include "catkit/base/cpu.hpp"
#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/files/file_component.hpp"
#include "catkit/components/perf/sysfs_pmu.hpp"

namespace catkit {
namespace {

/// In a formula `package-0` would be a difference, so it becomes package0, and `package-0-die-1`
/// package0_die1.
std::string zone_name(std::string text) {
  for (auto at = text.find('-'); at != std::string::npos; at = text.find('-', at + 1)) {
    if (std::isdigit(static_cast<unsigned char>(text[at + 1])) != 0) text.erase(at, 1);
  }
  return plain_name(text);
}

std::vector<ZoneConstraint> constraints_in(const std::filesystem::path& folder) {
  std::vector<ZoneConstraint> constraints;
  std::set<std::string> taken;
  for (int i = 0;; ++i) {
    const auto stem = (folder / fmt::format("constraint_{}_", i)).string();
    if (!is_present(stem + "power_limit_uw")) return constraints;
    const auto name = read_attribute(stem + "name").value_or("");
    constraints.push_back({unique_name(name.empty() ? std::to_string(i) : plain_name(name), taken), stem});
  }
}

/// AMD's RAPL has one meter for a package, which Linux 6.10 and early 6.11 list once for each die. Its other
/// meter is for a single core.
bool has_amd_rapl() {
  const auto id = parse_cpu(read_system_file(system_root() / "proc/cpuinfo").value_or(""), 0).id;
  return id.starts_with("AuthenticAMD") || id.starts_with("HygonGenuine");
}

}  // namespace

std::vector<EnergyZone> powercap_zones() {
  const auto top = system_root() / "sys/class/powercap";
  auto entries = names_in(top);
  std::ranges::sort(entries);  // a parent before its children
  std::map<std::string, EnergyZone> parents;
  std::set<std::string> taken{"packages", "dram"};
  std::vector<EnergyZone> zones;
  const bool amd = !entries.empty() && has_amd_rapl();
  for (const auto& entry : entries) {
    // TYPE:P or TYPE:P:S. The numbers only give the nesting; what a zone is, its name says.
    const auto colon = entry.rfind(':');
    const auto label = colon == std::string::npos ? std::nullopt : read_attribute(top / entry / "name");
    if (!label || label->empty()) continue;
    const auto type = entry.substr(0, entry.find(':'));
    EnergyZone zone{.name = zone_name(*label), .kernel_name = *label, .folder = top / entry};
    if (const auto found = parents.find(entry.substr(0, colon)); found != parents.end()) {
      const auto& parent = found->second;
      const auto part = amd && *label == "core" ? "one_core" : *label;
      zone.name = parent.name + ":" + zone_name(part);
      zone.kernel_name = parent.kernel_name + ":" + part;
      zone.domain = parent.domain.empty() ? "" : part;
      zone.package = parent.package;
      if (const auto index = parse_unsigned(entry.substr(colon + 1), 16))
        zone.subzone = static_cast<int>(*index);
    } else if (type == "intel-rapl") {
      if (entry.find(':') != colon && amd) continue;  // a part of a die that was left out
      zone.domain = label->substr(0, label->find('-'));
      if (int number = 0; std::sscanf(label->c_str(), "package-%9d", &number) == 1) zone.package = number;
      if (amd && zone.package) {
        zone.name = fmt::format("package{}", *zone.package);
        if (taken.contains(zone.name)) continue;
      }
    } else {
      // intel-rapl-mmio meters package 0 over again, so it must not be added in.
      zone.name = plain_name(type) + ":" + zone.name;
      zone.kernel_name = type + ":" + *label;
    }
    zone.name = unique_name(zone.name, taken);
    zone.constraints = constraints_in(zone.folder);
    zones.push_back(parents[entry] = zone);
  }
  return zones;
}

std::vector<EnergyZone> power_pmu_zones() {
  constexpr std::pair<const char*, std::string_view> domains[] = {
      {"energy-pkg", "package"}, {"energy-cores", "core"}, {"energy-gpu", "uncore"}, {"energy-ram", "dram"}};
  if (!is_present(system_root() / "sys/bus/event_source/devices/power")) return {};
  const auto pmus = read_sysfs_pmus(system_root());
  const auto pmu = std::ranges::find(pmus, "power", &SysfsPmu::name);
  if (pmu == pmus.end() || pmu->cpus.empty()) return {};

  // The PMU has a CPU for each package, or for each die.
  std::map<int, std::vector<int>> packages;
  const bool amd = has_amd_rapl();
  for (const int cpu : pmu->cpus) {
    const auto package =
        parse_unsigned(package_of_cpu(system_root(), cpu).value_or("")).value_or(packages.size());
    auto& dies = packages[static_cast<int>(package)];
    if (dies.empty() || !amd) dies.push_back(cpu);
  }
  std::vector<EnergyZone> zones;
  const auto add = [&](const char* event, EnergyZone zone) {
    zone.perf_event = fmt::format("power/{}/", event);
    if (is_present(pmu->folder / "events" / event)) zones.push_back(std::move(zone));
  };
  for (const auto& [package, cpus] : packages) {
    for (std::size_t die = 0; die < cpus.size(); ++die) {
      const auto parent =
          fmt::format("package{}{}", package, cpus.size() > 1 ? fmt::format("_die{}", die) : "");
      for (const auto& [event, domain] : domains) {
        add(event, {.name = domain == "package" ? parent : fmt::format("{}:{}", parent, domain),
                    .domain = std::string(domain),
                    .package = package,
                    .cpu = cpus[die]});
      }
    }
  }
  add("energy-psys", {.name = "psys", .domain = "psys", .cpu = pmu->cpus.front()});
  return zones;
}

}  // namespace catkit
