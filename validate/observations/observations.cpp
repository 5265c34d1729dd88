#include "catkit/validate/observations/observations.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "catkit/base/error.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/presets/emulation.hpp"
#include "catkit/validate/observations/distinct.hpp"

namespace catkit {
namespace {

/// The difference of two readings of a counter that overflowed between them is near 2^64, or near 2^48 if
/// that is its width. No run counts so far.
void remove_wrapped(ObservedEvent& event, const std::vector<std::string>& kernels) {
  for (std::size_t row = 0; row < kernels.size(); ++row) {
    const double size = std::abs(event.values[row]);
    if (!(size > 0x1.fp47) || (size > 0x1.08p48 && size < 0x1p62)) continue;
    event.values[row] = not_known;
    event.wrapped.push_back(kernels[row]);
  }
}

Quantity shipped_or_plain(const std::string& name) {
  const auto* shipped = find_quantity(shipped_quantities(), name);
  return shipped != nullptr ? *shipped : Quantity{.name = name};
}

ObservedQuantity observe_quantity(const Recording& recording, const Quantity& definition, bool requested) {
  ObservedQuantity quantity{definition};
  quantity.requested = requested;
  // An older recording has no priors of its own.
  if (const auto* shipped = find_quantity(shipped_quantities(), quantity.name);
      shipped != nullptr && !quantity.weights) {
    quantity.weights = shipped->weights;
    quantity.strays = shipped->strays;
  }
  if (const auto lacking = recording.untested.find(quantity.name); lacking != recording.untested.end()) {
    quantity.untested = lacking->second;
  }
  if (auto lacks = recording.lacks; lacks && requested) quantity.lacks = (*lacks)[quantity.name];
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
        {kernel.name, kernel.family, kernel.edges, kernel.held_out, kernel.resolution, kernel.parameters});
    result.kernels.back().part = kernel.part.value_or("");
    if (kernel.leeway) result.kernels.back().leeway = *kernel.leeway;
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
  for (auto& column : table.events) {
    result.events.push_back({{.name = column.name}, std::move(column.values)});
    remove_wrapped(result.events.back(), table.kernels);
  }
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
  for (auto& event : observations.events) {
    find_range(event);
    if (observations.source != Origin::imported) continue;
    for (std::size_t row = 0; row < event.values.size(); ++row) {
      auto& length = observations.kernels[row].length;
      length = std::max(length, event.values[row]);
    }
  }
  mark_distinct_kernels(observations);
}

void find_range(ObservedEvent& event) {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = 0;
  for (const double value : event.values) {
    lowest = value < lowest ? value : lowest;
    highest = value > highest ? value : highest;
  }
  event.lowest = std::min(lowest, highest);
  event.highest = highest;
}

double median_of(std::vector<double> values) {
  std::ranges::nth_element(values, values.begin() + std::ssize(values) / 2);
  return values.empty() ? 0 : values[values.size() / 2];
}

const ObservedEvent* find_event(const Observations& observations, std::string_view name) {
  const auto& events = observations.events;
  const auto found =
      std::ranges::lower_bound(events, name, {}, [](const auto& e) { return std::string_view(e.name); });
  if (found != events.end() && found->name == name) return &*found;
  return find_ignoring_case(events, name, &ObservedEvent::name);
}

const ObservedQuantity* find_quantity(const Observations& observations, std::string_view name) {
  for (const auto& quantity : observations.quantities) {
    if (find_quantity(std::span(static_cast<const Quantity*>(&quantity), 1), name) != nullptr)
      return &quantity;
  }
  return nullptr;
}

}  // namespace catkit
