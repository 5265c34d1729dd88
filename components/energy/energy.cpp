// The energy component: RAPL's joules through powercap or the power PMU, and powercap's limits.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>

#include "catkit/base/lifetime.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/energy/zones.hpp"
#include "catkit/components/files/file_component.hpp"
#include "catkit/components/registry.hpp"
#include "catkit/components/support/event_overlap.hpp"

namespace catkit {
namespace {

std::unique_ptr<Counters> open_on_pmu(const EnergyZone& zone) {
  const EventRequest request[] = {{.name = zone.perf_event}};
  return find_component("perf").get().open(request, {.scope = {.target = Target::cpu, .id = zone.cpu}});
}

bool opens_on_pmu(const EnergyZone& zone) {
  try {
    return open_on_pmu(zone) != nullptr;
  } catch (const Error&) {
    return false;
  }
}

/// Powercap's zones or, where their energy cannot be read and the PMU's can, the PMU's.
std::vector<EnergyZone> metered_zones() {
  auto zones = powercap_zones();
  // Other drivers' zones may meter only power. RAPL's stay, or a total would silently leave one out.
  std::erase_if(zones, [](const EnergyZone& zone) {
    return zone.domain.empty() && !is_present(zone.folder / "energy_uj");
  });
  const auto readable = [](const EnergyZone& zone) {
    return read_attribute(zone.folder / "energy_uj").has_value();
  };
  if (std::ranges::any_of(zones, readable)) return zones;
  auto on_pmu = power_pmu_zones();
  if (zones.empty() || (!on_pmu.empty() && opens_on_pmu(on_pmu.front()))) return on_pmu;
  return zones;
}

/// Cores and GPUs can be switched off.
bool always_draws_power(const EnergyZone& zone) {
  return zone.domain == "package" || zone.domain == "dram" || zone.domain == "psys";
}

/// One meter of the PMU, under the rule of FileEvent::never_still. Only time spent counting is judged.
class MovingMeter final : public Counters {
 public:
  explicit MovingMeter(std::unique_ptr<Counters> meter) : meter_(std::move(meter)) {}

  void start() override {
    meter_->start();
    joules_ = 0;
    since_ = Clock::now();
    until_ = Clock::time_point::max();
  }
  void zero() override {
    meter_->zero();
    joules_ = 0;
  }
  void stop() override {
    until_ = Clock::now();
    meter_->stop();
  }
  void read(std::span<Value> values) override {
    still_for_ += std::min(Clock::now(), until_) - since_;
    meter_->read(values);
    since_ = std::min(Clock::now(), until_);
    const auto joules = values[0].number();
    if (joules != std::exchange(joules_, joules) || !joules) still_for_ = {};
    if (still_for_.count() > longest_standstill) values[0] = Value::missing(Status::unsupported);
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::unique_ptr<Counters> meter_;
  std::optional<double> joules_;
  Clock::time_point since_;
  Clock::time_point until_;
  std::chrono::nanoseconds still_for_{};
};

/// Each package's meter is on a CPU of its own, so each event has counters of its own.
class SeparateCounters final : public Counters {
 public:
  explicit SeparateCounters(std::vector<std::unique_ptr<Counters>> parts) : parts_(std::move(parts)) {}

  void start() override { std::ranges::for_each(parts_, &Counters::start); }
  void zero() override { std::ranges::for_each(parts_, &Counters::zero); }
  void stop() override { std::ranges::for_each(parts_, &Counters::stop); }
  void read(std::span<Value> values) override {
    for (std::size_t i = 0; i < parts_.size(); ++i) parts_[i]->read(values.subspan(i, 1));
  }

 private:
  std::vector<std::unique_ptr<Counters>> parts_;
};

FileEvent zone_energy(const EnergyZone& zone) {
  FileEvent event{
      .info = {.name = zone.name,
               .description = fmt::format("Energy that {} used, for every process ({})", zone.name,
                                          zone.folder.empty() ? zone.perf_event : "powercap"),
               .unit = "J",
               .stepping = rapl_stepping}};
  if (zone.folder.empty()) return event;
  event.file = zone.folder / "energy_uj";
  event.divisor = 1e6;
  event.never_still = always_draws_power(zone);
  event.raw_unit = "uJ";
  event.wraps_at =
      parse_unsigned(read_attribute(zone.folder / "max_energy_range_uj").value_or("")).value_or(0);
  event.if_denied =
      "only root may by default. Run as root, have root make the energy_uj files readable, or allow the "
      "power PMU with `sysctl kernel.perf_event_paranoid=0`";
  return event;
}

/// A zone's settings and ratings. Drivers leave out or leave empty those that they do not know.
void add_zone_settings(const EnergyZone& zone, std::vector<FileEvent>& events) {
  const auto add = [&](const std::string& name, const std::string& file, std::string description,
                       FileEvent form) {
    if (read_attribute(file).value_or("").empty()) return;
    form.info = {zone.name + ":" + name, std::move(description), form.info.unit, EventKind::gauge};
    form.file = file;
    events.push_back(std::move(form));
  };
  const FileEvent watts{.info = {.unit = "W"}, .divisor = 1e6, .raw_unit = "uW"};
  for (const auto& [name, stem] : zone.constraints) {
    const auto limit = fmt::format("{} power limit of {}", name, zone.name);
    add("limit:" + name, stem + "power_limit_uw", "The " + limit, watts);
    add("max_limit:" + name, stem + "max_power_uw", "The rated maximum for the " + limit, watts);
    add("window:" + name, stem + "time_window_us", "The averaging time of the " + limit,
        {.info = {.unit = "us"}});
  }
  add("enabled", zone.folder / "enabled", "1 if the power limits of " + zone.name + " are enforced", {});
  add("range", zone.folder / "max_energy_range_uj", "The energy at which the kernel's counter wraps",
      {.info = {.unit = "J"}, .divisor = 1e6, .raw_unit = "uJ"});
}

/// A core's energy is part of its package's, so only zones of one domain add up.
void add_domain_total(const std::vector<EnergyZone>& zones, std::string_view domain, EventInfo total,
                      std::vector<FileEvent>& events) {
  std::vector<std::string> terms;
  for (const auto& zone : zones) {
    if (zone.domain == domain) terms.push_back("energy:::" + zone.name);
  }
  total.unit = "J";
  total.formula = join(terms, " + ");
  if (!terms.empty()) events.push_back({std::move(total)});
}

class EnergyComponent final : public FileComponent, public Overlapping {
 public:
  EnergyComponent()
      : FileComponent(
            "energy",
            "there is no RAPL zone in /sys/class/powercap, and no power PMU; virtual machines seldom have "
            "either, and a real x86 one may need `modprobe intel_rapl_msr`") {}

  std::unique_ptr<Counters> open(std::span<const EventRequest> requests,
                                 const CountOptions& options) override {
    const auto events = resolve(requests);
    const auto on_pmu = [](const FileEvent& event) { return event.file.empty(); };
    if (std::ranges::none_of(events, on_pmu)) return FileComponent::open(requests, options);
    std::vector<std::unique_ptr<Counters>> parts;
    for (std::size_t i = 0; i < events.size(); ++i) {
      parts.push_back(on_pmu(events[i]) ? open_zone(requests[i].name, events[i].info.name)
                                        : FileComponent::open(requests.subspan(i, 1), options));
    }
    return std::make_unique<SeparateCounters>(std::move(parts));
  }

  EventOverlap overlap_of(std::string_view name) override {
    if (name.ends_with(":raw")) return {{std::string(name.substr(0, name.rfind(':')))}};
    known();
    const auto whole = std::ranges::find(zones_, name, &EnergyZone::name);
    if (whole == zones_.end()) return {};
    EventOverlap overlap{.has_more = true};
    for (const auto& zone : zones_) {
      // Memory is listed under its package, but metered apart from it.
      const bool in_package = zone.name.starts_with(whole->name + ":") && zone.domain != "dram";
      if (whole->domain == "psys" ? zone.domain != "psys" : in_package) overlap.parts.push_back(zone.name);
    }
    return overlap;
  }

 private:
  [[nodiscard]] bool is_essential(const FileEvent& event) const override {
    return event.info.formula.empty() && event.info.kind == EventKind::counter;
  }

  std::unique_ptr<Counters> open_zone(const std::string& name, const std::string& full_name) const {
    const auto zone = std::ranges::find(zones_, name, &EnergyZone::name);
    try {
      if (zone == zones_.end()) throw Refused(Status::unsupported, {}, "it is no longer there");
      auto meter = open_on_pmu(*zone);
      if (always_draws_power(*zone)) meter = std::make_unique<MovingMeter>(std::move(meter));
      return meter;
    } catch (const Refused& refusal) {
      throw Refused(refusal.status(), {full_name}, fmt::format("{}: {}", full_name, refusal.what()));
    }
  }

  std::vector<FileEvent> scan() override {
    zones_ = metered_zones();
    std::vector<FileEvent> events;
    for (const auto& zone : zones_) {
      events.push_back(zone_energy(zone));
      if (!zone.folder.empty() && zone.kernel_name != zone.name)
        events.push_back(second_name(events.back(), zone.kernel_name));
    }
    add_domain_total(zones_, "package", {"packages", "Energy that all packages used"}, events);
    add_domain_total(zones_, "dram", {"dram", "Energy that the memory of all packages used"}, events);
    for (const auto& zone : powercap_zones()) add_zone_settings(zone, events);
    return events;
  }

  std::vector<EnergyZone> zones_;
};

FileComponent& energy_events() { return lasting<EnergyComponent>(); }

// PAPI's rapl and powercap components, as formulas over the energy component's events.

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
  return transformed(dies, [](const auto& plane) {
    return FileEvent{energy_in(plane.second, 1'000'000'000, plane.first, "nJ")};
  });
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

Component& energy_component() { return energy_events(); }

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
