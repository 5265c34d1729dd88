#include "catkit/components/cuda/cuda.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "catkit/base/lifetime.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/cuda/range_profiler.hpp"
#include "catkit/components/support/fork.hpp"
#include "catkit/components/support/gpu_sensors.hpp"

namespace catkit::cuda {
namespace {

/// The contexts that have a profiler. Guarded by the CatalogLock.
std::set<void*>& profiled_contexts() {
  static auto& contexts = *new std::set<void*>;  // never destroyed: a static event set may outlive it
  return contexts;
}

/// One event of a set, and where its value goes.
struct Wanted {
  std::size_t position;
  Selection selection;
  bool chose_device;
};

/// One device's share of an event set. The range profiler has no running counts: it gives the values of a
/// range once that has ended. So each read ends a range and starts the next, and the values are added up.
class DeviceCounters {
 public:
  DeviceCounters(int device, std::vector<Wanted> wanted) : context_(device), wanted_(std::move(wanted)) {
    if (profiled_contexts().contains(context_.handle())) {
      throw Refused(
          Status::not_scheduled, {},
          fmt::format("GPU {} takes one set of cuda events at a time, and another is open", device));
    }
    std::vector<std::string> metrics;
    for (const auto& event : wanted_) {
      if (std::ranges::count(metrics, event.selection.cupti_name) == 0)
        metrics.push_back(event.selection.cupti_name);
    }
    const Context::Current current(context_);
    auto plan = plan_for(context_, metrics);
    for (const auto& metric : metrics) {
      if (std::ranges::count(plan.metrics(), metric) == 0) {
        throw Unavailable(fmt::format("GPU {} does not offer the counters of {}", device, metric));
      }
    }
    if (plan.passes() > 1) {
      throw Refused(
          Status::not_scheduled, {},
          fmt::format("these GPU metrics take {} passes, and a program's work cannot be replayed; count "
                      "fewer at a time (`cat-events --chip {} -e A,B` plans a set)",
                      plan.passes(), profilable_chip(device)));
    }
    profiler_.emplace(context_, std::move(plan), 1);
    profiled_contexts().insert(context_.handle());
  }
  ~DeviceCounters() {
    std::vector<Value> ignored(wanted_.back().position + 1);
    end_range(ignored);
    const CatalogLock lock;
    profiler_.reset();
    profiled_contexts().erase(context_.handle());
  }

  void begin_range() {
    const Context::Current current(context_);
    call_driver("cuCtxSynchronize");  // work queued earlier belongs to no range
    profiler_->begin_pass();
    profiler_->begin_range();
    counting_ = true;
  }

  /// Adds the range's values to `totals`.
  void end_range(std::span<Value> totals) {
    if (!std::exchange(counting_, false)) return;
    try {
      // A program that has moved to another context did its work there, and this one would read zero.
      const bool moved = current_context() != nullptr && current_context() != context_.handle();
      const Context::Current current(context_);
      call_driver("cuCtxSynchronize");
      profiler_->end_range();
      if (!profiler_->end_pass()) throw Unavailable("CUPTI wants another pass");
      const auto values = profiler_->collect().at(0);
      const auto& metrics = profiler_->plan().metrics();
      for (const auto& [position, selection, chose_device] : wanted_) {
        const double value = values[std::ranges::find(metrics, selection.cupti_name) - metrics.begin()];
        totals[position] +=
            moved && !chose_device ? Value::missing(Status::not_scheduled) : value_of(selection, value);
      }
    } catch (const Error&) {
      lose(totals);
    }
  }

  void lose(std::span<Value> totals) const {
    for (const auto& event : wanted_) totals[event.position] = Value::missing(Status::unreadable);
  }

 private:
  static Value value_of(const Selection& selection, double value) {
    if (!selection.additive) return Value::of_real(value, EventKind::gauge);
    const bool whole =
        selection.cupti_name.ends_with(".sum") && value == std::floor(value) && std::abs(value) < 9e18;
    return whole ? Value::of_integer(static_cast<std::int64_t>(value)) : Value::of_real(value);
  }

  Context context_;
  std::vector<Wanted> wanted_;
  std::optional<RangeProfiler> profiler_;
  bool counting_ = false;
};

class CudaCounters : public Counters, Immovable {
 public:
  CudaCounters(std::map<int, std::vector<Wanted>>&& by_device, std::size_t events) : totals_(events) {
    for (auto& [device, wanted] : by_device) {
      devices_.push_back(std::make_unique<DeviceCounters>(device, std::move(wanted)));
    }
  }
  ~CudaCounters() override {
    // The child of a fork must not call into its parent's driver.
    if (generation_ == fork_generation) return;
    for (auto& device : devices_) std::ignore = device.release();
  }

  void start() override {
    stop();
    zero();
    for (auto& device : devices_) device->begin_range();
    running_ = true;
  }

  void read(std::span<Value> values) override {
    for (auto& device : devices_) {
      if (!running_) break;
      device->end_range(totals_);
      try {
        device->begin_range();
      } catch (const Error&) {
        device->lose(totals_);
        broken_ = true;
      }
    }
    std::ranges::copy(totals_, values.begin());
  }

  void zero() override {
    std::ranges::fill(totals_,
                      running_ && broken_ ? Value::missing(Status::unreadable) : Value::of_integer(0));
  }

  void stop() override {
    for (auto& device : devices_) device->end_range(totals_);
    running_ = broken_ = false;
  }

 private:
  std::vector<std::unique_ptr<DeviceCounters>> devices_;
  std::vector<Value> totals_;
  std::uint32_t generation_ = fork_generation;
  bool running_ = false;
  bool broken_ = false;  ///< a range could not be started, so part of the interval is lost
};

class CudaComponent : public Component {
 public:
  std::optional<Refused> absence() override {
    try {
      first_profilable_device();
      return std::nullopt;
    } catch (const Unavailable& error) {
      return refusal_of(error, {});
    }
  }

  std::vector<EventInfo> events() override {
    return absence() ? std::vector<EventInfo>{} : chip_events(chip_of(first_profilable_device()));
  }

  std::optional<EventInfo> find(std::string_view name) override {
    const auto event = parse_event_name(name);
    try {
      return chip_event(chip_of(device_for(event)), event);
    } catch (const Unavailable&) {
      return EventInfo{.name = std::string(name)};  // no chip to ask; open() gives the reason
    }
  }

  std::unique_ptr<Counters> open_statistics(std::span<const EventRequest> events,
                                            const CountOptions&) override {
    const auto& name = events.front().name;
    throw Refused(Status::unsupported, {name},
                  name +
                      " has one value for a whole range, so it cannot be sampled; use the metric's own .min, "
                      ".max or .avg");
  }

  std::unique_ptr<Counters> open(std::span<const EventRequest> events, const CountOptions& options) override {
    try {
      std::map<int, std::vector<Wanted>> by_device;
      for (std::size_t i = 0; i < events.size(); ++i) {
        const auto event = parse_event_name(events[i].name);
        const int device = device_for(event);
        by_device[device].push_back({i, chip_of(device).select(event), event.device.has_value()});
      }
      if (const auto& scope = options.scope;
          !scope.follows_tasks() || (scope.id != 0 && scope.id != ::getpid())) {
        throw Unavailable(
            "CUPTI counts only the GPU work of the process that calls it; link the program with "
            "catkit::engine "
            "or catkit::benchmark");
      }
      return std::make_unique<CudaCounters>(std::move(by_device), events.size());
    } catch (const Unavailable& error) {
      throw refusal_of(error, texts_of(events, &EventRequest::name));
    }
  }

 private:
  static int device_for(const EventName& event) { return event.device ? *event.device : default_device(); }

  const Chip& chip_of(int device) {
    const auto name = profilable_chip(device);
    return chips_.try_emplace(name, name).first->second;
  }

  std::map<std::string, Chip> chips_;
};

EventInfo describe_event(const Chip& chip, const Metric& metric, std::string name, bool additive) {
  auto [text, unit] = chip.describe(metric);
  if (patches_kernels(metric.name))
    text += " (counted by patching each kernel, which slows it many times over)";
  return {.name = std::move(name),
          .description = std::move(text),
          .unit = additive ? std::move(unit) : "",
          .kind = additive ? EventKind::counter : EventKind::gauge};
}

}  // namespace

std::vector<EventInfo> chip_events(const Chip& chip) {
  return transformed(chip.metrics(), [&](const Metric& metric) {
    return describe_event(chip, metric, metric.name, metric.kind == Metric::Kind::counter);
  });
}

EventInfo chip_event(const Chip& chip, const EventName& name) {
  const auto selection = chip.select(name);
  auto text = selection.event_name.substr(event_prefix.size());
  if (name.device) text += fmt::format(":device={}", *name.device);
  return describe_event(chip, chip.base_of(name.metric), std::move(text), selection.additive);
}

}  // namespace catkit::cuda

namespace catkit {

// CUPTI may be gone by the time that statics are destroyed.
Component& cuda_component() { return lasting<cuda::CudaComponent>(); }

}  // namespace catkit
