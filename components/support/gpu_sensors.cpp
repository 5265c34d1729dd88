#include "catkit/components/support/gpu_sensors.hpp"

#include <fmt/core.h>

#include <charconv>

#include "catkit/base/text.hpp"

namespace catkit {
namespace {

bool is_total(const GpuSensor& sensor) { return sensor.update_period.count() > 0; }

EventInfo sensor_event(const GpuSensor& sensor, std::optional<int> device) {
  return {.name = device ? fmt::format("{}:device={}", sensor.name, *device) : sensor.name,
          .description = sensor.description,
          .unit = sensor.unit,
          .kind = is_total(sensor) ? EventKind::counter : EventKind::gauge,
          .stepping = {.period = sensor.update_period, .zero_is_missing = true}};
}

Value total_growth(const Value& growth, std::chrono::nanoseconds interval) {
  if (growth.number().value_or(0) < 0) return Value::missing(Status::unstable);  // the driver was reloaded
  return growth.covering({interval.count(), interval.count()});
}

class GpuSensorCounters : public Counters {
 public:
  struct Source {
    const GpuSensor* sensor;
    unsigned device;
  };

  explicit GpuSensorCounters(std::vector<Source> sources)
      : sources_(std::move(sources)), last_{std::vector<Value>(sources_.size())} {}

  void start() override {
    sample();
    zero();
  }

  void read(std::span<Value> values) override {
    sample();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto& sensor = *sources_[i].sensor;
      values[i] = last_.values[i] - zero_.values[i];
      if (is_total(sensor)) values[i] = total_growth(values[i], last_.time - zero_.time);
    }
  }

  void zero() override { zero_ = last_; }

 private:
  struct Sample {
    std::vector<Value> values;
    std::chrono::steady_clock::time_point time;
  };

  void sample() {
    last_.time = std::chrono::steady_clock::now();
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      const auto& [sensor, device] = sources_[i];
      double value = 0;
      const int status = sensor->read(device, value);
      last_.values[i] =
          status != 0 ? Value::missing(Status::unreadable)
                      : Value::of_real(value, is_total(*sensor) ? EventKind::counter : EventKind::gauge);
    }
  }

  std::vector<Source> sources_;
  Sample last_;
  Sample zero_ = last_;
};

}  // namespace

std::optional<int> device_qualifier(std::string_view text) {
  constexpr std::string_view key = "device=";
  if (!equal_ignoring_case(text.substr(0, key.size()), key)) return std::nullopt;
  int device = -1;
  const auto* last = text.data() + text.size();
  const bool whole = std::from_chars(text.data() + key.size(), last, device).ptr == last;
  return whole && device >= 0 ? std::optional(device) : std::nullopt;
}

Refused refusal_of(const Unavailable& error, std::vector<std::string> events, std::string_view lead) {
  const auto* refused = dynamic_cast<const Refused*>(&error);
  return {refused != nullptr ? refused->status() : Status::unsupported, std::move(events),
          std::string(lead) + error.what()};
}

std::optional<Refused> GpuSensorComponent::absence() {
  try {
    if (device_count() > 0) return std::nullopt;
    return Refused(Status::unsupported, {}, "the library sees no GPU");
  } catch (const Unavailable& error) {
    return refusal_of(error, {});
  }
}

std::vector<EventInfo> GpuSensorComponent::events() {
  std::vector<EventInfo> events;
  for (unsigned device = 0, count = absence() ? 0 : device_count(); device < count; ++device) {
    for (const auto& sensor : sensors_) {
      double value = 0;
      const int status = sensor.read(device, value);
      if (status == 0 || explain(status).status() != Status::unsupported)
        events.push_back(sensor_event(sensor, device));
    }
  }
  return events;
}

GpuSensorComponent::Named GpuSensorComponent::parse(std::string_view name) const {
  const auto colon = name.find(':');
  const auto stem = name.substr(0, colon);
  Named named{find_ignoring_case(sensors_, stem, &GpuSensor::name)};
  if (named.sensor == nullptr) {
    throw UnknownEvent(fmt::format("no GPU sensor is named \"{:.80}\"{}", stem,
                                   suggestion(stem, texts_of(sensors_, &GpuSensor::name))));
  }
  if (colon != std::string_view::npos) {
    named.device = device_qualifier(name.substr(colon + 1));
    if (!named.device) throw InputError(fmt::format("\"{:.80}\": a GPU sensor takes only :device=N", name));
  }
  return named;
}

std::optional<EventInfo> GpuSensorComponent::find(std::string_view name) {
  const auto named = parse(name);
  return sensor_event(*named.sensor, named.device);
}

std::unique_ptr<Counters> GpuSensorComponent::open(std::span<const EventRequest> events,
                                                   const CountOptions&) {
  std::vector<GpuSensorCounters::Source> sources;
  for (const auto& event : events) {
    const auto refuse = [&](Status status, const std::string& reason) {
      throw Refused(status, {event.name}, reason);
    };
    if (const auto absent = absence()) refuse(absent->status(), absent->what());
    const auto [sensor, chosen] = parse(event.name);
    const unsigned count = device_count();
    unsigned device = chosen.value_or(0);
    try {
      if (!chosen && count > 1) device = default_device();
    } catch (const Unavailable& error) {
      refuse(Status::unsupported,
             fmt::format("there are {} GPUs, and {}; add :device=N", count, error.what()));
    }
    if (device >= count) {
      refuse(Status::unsupported,
             fmt::format("there is no GPU {}: there are {}, numbered from 0", device, count));
    }
    double value = 0;
    if (const int status = sensor->read(device, value)) {
      const auto failure = explain(status);
      refuse(failure.status(), fmt::format("GPU {} gives no {}: {}", device, sensor->name, failure.what()));
    }
    sources.push_back({sensor, device});
  }
  return std::make_unique<GpuSensorCounters>(std::move(sources));
}

}  // namespace catkit
