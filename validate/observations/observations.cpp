#include "catkit/validate/observations/observations.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "catkit/base/error.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/presets/emulation.hpp"

namespace catkit {
namespace {

/// Rows repeat each other if they have the same stem and agree in every expectation.
void mark_repeats(Observations& observations) {
  std::unordered_map<std::string, std::size_t> firsts;
  for (std::size_t row = 0; row < observations.kernels.size(); ++row) {
    auto& kernel = observations.kernels[row];
    auto key =
        observations.source == Origin::imported ? kernel.name.substr(0, kernel.name.rfind('/')) : kernel.name;
    for (const auto& quantity : observations.quantities) {
      const double value = std::isnan(quantity.expected[row]) ? not_known : quantity.expected[row] + 0.0;
      key.append(reinterpret_cast<const char*>(&value), sizeof value);
    }
    kernel.original = firsts.emplace(std::move(key), row).first->second;
  }
}

Quantity shipped_or_plain(const std::string& name) {
  const auto* shipped = find_quantity(shipped_quantities(), name);
  return shipped != nullptr ? *shipped : Quantity{.name = name};
}

ObservedQuantity observe_quantity(const Recording& recording, const Quantity& definition, bool requested) {
  ObservedQuantity quantity{definition};
  quantity.requested = requested;
  if (const auto lacking = recording.untested.find(quantity.name); lacking != recording.untested.end()) {
    quantity.untested = lacking->second;
  }
  for (const auto& shipped : recording.shipped.value_or(std::vector<ShippedFormula>{})) {
    if (shipped.quantity == quantity.name) quantity.shipped = shipped;
  }
  for (const auto& kernel : recording.kernels) {
    const auto expected = kernel.expect.find(quantity.name);
    const bool known = expected != kernel.expect.end();
    if (kernel.status == KernelStatus::ok) {
      quantity.expected.push_back(known ? expected->second : not_known);
    } else if (kernel.status == KernelStatus::failed && known && edge_of(kernel.edges, quantity) == nullptr) {
      quantity.untested.push_back(kernel.name);
    }
  }
  return quantity;
}

void add_reading(ObservedEvent& event, const Reading& reading) {
  const bool has_count = reading.status == Status::counted || reading.status == Status::scaled ||
                         reading.status == Status::unstable;
  event.values.push_back(has_count ? reading.value.value_or(not_known) : not_known);
  event.spreads.push_back(std::abs(reading.spread));
  event.statuses.push_back(reading.status);
}

}  // namespace

Observations observe(const Recording& recording) {
  Observations result{.source = recording.source,
                      .pmu = recording.pmu,
                      .machine = recording.machine,
                      .caveats = recording.caveats,
                      .recounts = recording.recounts,
                      .search_finished = recording.search_finished.value_or(true)};
  if (!recording.machine.cpu_id.empty()) result.cpus = {recording.machine.cpu_id};
  for (const auto& event : recording.events) result.events.push_back({event});
  for (const auto& event : recording.dropped) {
    if (event.status == Status::counted) {
      result.events.push_back({{.name = event.name}});
    } else {
      result.uncounted.push_back(event);
    }
  }
  std::set<std::string> declared;
  for (const auto& kernel : recording.kernels) {
    if (kernel.status != KernelStatus::ok) continue;
    result.kernels.push_back(
        {kernel.name, kernel.family, kernel.edges, kernel.held_out, kernel.resolution, 0, kernel.parameters});
    for (const auto& [name, count] : kernel.expect) declared.insert(name);
    for (std::size_t i = 0; i < result.events.size(); ++i) {
      const Reading silent{.value = 0, .status = Status::counted};
      const bool recorded = i < recording.events.size();
      add_reading(result.events[i], !recorded                    ? silent
                                    : i < kernel.readings.size() ? kernel.readings[i]
                                                                 : Reading{});
    }
  }
  for (const auto& quantity : recording.quantities) {
    result.quantities.push_back(observe_quantity(recording, quantity, true));
    declared.erase(quantity.name);
  }
  for (const auto& name : declared) {
    result.quantities.push_back(observe_quantity(recording, shipped_or_plain(name), false));
  }
  put_in_order(result);
  return result;
}

Observations observe(MeasurementTable table) {
  Observations result{.source = Origin::imported, .pmu = "imported"};
  result.kernels.reserve(table.kernels.size());
  for (const auto& name : table.kernels) result.kernels.push_back({name, name.substr(0, name.find('/'))});
  for (auto& column : table.events)
    result.events.push_back({{.name = column.name}, std::move(column.values)});
  for (auto& column : table.quantities) {
    auto quantity = shipped_or_plain(column.name);
    if (find_quantity(result, quantity.name) != nullptr)
      throw InputError("two columns give the quantity " + quantity.name);
    result.quantities.push_back({std::move(quantity), std::move(column.values)});
  }
  put_in_order(result);
  return result;
}

std::map<std::string, std::string> conditions_of(const Observations& observations) {
  auto conditions = observations.machine.conditions;
  if (observations.source == Origin::hardware && is_emulator(observations.machine.hypervisor))
    conditions[emulator_condition] = observations.machine.hypervisor;
  return conditions;
}

void put_in_order(Observations& observations) {
  std::ranges::sort(observations.events, {}, &ObservedEvent::name);
  std::ranges::sort(observations.uncounted, {}, &DroppedEvent::name);
  mark_repeats(observations);
}

const ObservedEvent* find_event(const Observations& observations, std::string_view name) {
  const auto& events = observations.events;
  auto found =
      std::ranges::lower_bound(events, name, {}, [](const auto& e) { return std::string_view(e.name); });
  if (found == events.end() || found->name != name) {
    found = std::ranges::find_if(events,
                                 [&](const auto& event) { return equal_ignoring_case(event.name, name); });
  }
  return found == events.end() ? nullptr : &*found;
}

const ObservedQuantity* find_quantity(const Observations& observations, std::string_view name) {
  for (const auto& quantity : observations.quantities) {
    if (find_quantity(std::span(static_cast<const Quantity*>(&quantity), 1), name) != nullptr)
      return &quantity;
  }
  return nullptr;
}

}  // namespace catkit
