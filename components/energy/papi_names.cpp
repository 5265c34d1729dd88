// PAPI's rapl and powercap components, as formulas over the energy component's events.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "catkit/base/text.hpp"
#include "catkit/components/energy/energy.hpp"

namespace catkit {
namespace {

/// The zones' energy in 1/`per_joule` joules. Powercap's microjoules stay whole.
EventInfo energy_in(const std::vector<EnergyZone>& zones, long per_joule, std::string name,
                    std::string unit) {
  const auto terms = texts_of(zones, [&](const EnergyZone& zone) {
    return zone.folder.empty() ? fmt::format("{} * energy:::{}", per_joule, zone.name)
                               : fmt::format("{} * energy:::{}:raw", per_joule / 1'000'000, zone.name);
  });
  return {
      .name = std::move(name),
      .description = fmt::format("Energy that {} used", join(texts_of(zones, &EnergyZone::name), " and ")),
      .unit = std::move(unit),
      .formula = join(terms, " + ")};
}

std::vector<FileEvent> rapl_events() {
  const std::map<std::string, std::string_view> planes{
      {"package", "PACKAGE"}, {"core", "PP0"}, {"uncore", "PP1"}, {"dram", "DRAM"}, {"psys", "PSYS"}};
  std::map<std::string, std::vector<EnergyZone>> dies;
  for (const auto& zone : metered_zones()) {
    const auto plane = planes.find(zone.domain);
    if (plane == planes.end()) continue;
    dies[fmt::format("{}_ENERGY:PACKAGE{}", plane->second, zone.package.value_or(0))].push_back(zone);
  }
  std::vector<FileEvent> events;
  events.reserve(dies.size());
  for (const auto& [name, zones] : dies) events.push_back({energy_in(zones, 1'000'000'000, name, "nJ")});
  return events;
}

/// PAPI numbers a zone by its package, not by its folder.
std::string papi_zone(const EnergyZone& zone) {
  return fmt::format("ZONE{}{}", zone.package.value_or(0),
                     zone.subzone ? fmt::format("_SUBZONE{}", *zone.subzone) : "");
}

void add_papi_settings(const EnergyZone& zone, std::vector<FileEvent>& events) {
  const auto add = [&](std::string_view name, const std::string& setting) {
    const auto& known = energy_events().known();
    const auto event = std::ranges::find(known, zone.name + ":" + setting,
                                         [](const FileEvent& each) { return each.info.name; });
    if (event == known.end()) return;
    auto info = unscaled(*event).info;
    info.formula = fmt::format("energy:::{}:raw", info.name);
    info.name = fmt::format("{}:{}", name, papi_zone(zone));
    events.push_back({std::move(info)});
  };
  add("MAX_ENERGY_RANGE_UJ", "range");
  for (std::size_t i = 0; i < std::min<std::size_t>(zone.constraints.size(), 2); ++i) {
    const auto& name = zone.constraints[i].name;
    add(i == 0 ? "MAX_POWER_A_UW" : "MAX_POWER_B_UW", "max_limit:" + name);
    add(i == 0 ? "POWER_LIMIT_A_UW" : "POWER_LIMIT_B_UW", "limit:" + name);
    add(i == 0 ? "TIME_WINDOW_A_US" : "TIME_WINDOW_B", "window:" + name);
  }
  add("ENABLED", "enabled");
}

std::vector<FileEvent> powercap_events() {
  const auto metered = metered_zones();
  std::vector<FileEvent> events;
  std::set<std::string> taken;
  for (const auto& zone : powercap_zones()) {
    // Of a package with several dies, PAPI has the first.
    if (!zone.package || !taken.insert(papi_zone(zone)).second) continue;
    if (const auto meter = std::ranges::find(metered, zone.name, &EnergyZone::name); meter != metered.end())
      events.push_back({energy_in({*meter}, 1'000'000, "ENERGY_UJ:" + papi_zone(zone), "uJ")});
    add_papi_settings(zone, events);
  }
  return events;
}

}  // namespace

Component& rapl_component() {
  static auto* const component =
      new PapiNames("rapl", energy_events(), rapl_events);  // outlives reports at exit
  return *component;
}

Component& powercap_component() {
  static auto* const component = new PapiNames("powercap", energy_events(), powercap_events);
  return *component;
}

}  // namespace catkit
