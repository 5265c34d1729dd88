// What the components over GPU management libraries share: a list of sensors, each on any of several devices.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/components/component.hpp"

namespace catkit {

/// The N of "device=N", in any letter case.
std::optional<int> device_qualifier(std::string_view text);

/// A failure of a vendor's library as the refusal of `events`: unsupported, unless it has a status of its
/// own.
Refused refusal_of(const Unavailable& error, std::vector<std::string> events, std::string_view lead = "");

struct GpuSensor {
  const char* name;
  const char* unit;
  const char* description;
  /// Returns the library's status, 0 for success.
  std::function<int(unsigned device, double& value)> read;
  /// For a total such as energy, how often the device updates it. Zero for a level.
  std::chrono::milliseconds update_period{};
};

/// Events are `NAME:device=N`, or `NAME` for the default device. They cover the whole device, whatever the
/// scope.
class GpuSensorComponent : public Component {
 public:
  explicit GpuSensorComponent(std::vector<GpuSensor> sensors) : sensors_(std::move(sensors)) {}

  std::optional<Refused> absence() override;
  /// Those that each device answers for.
  std::vector<EventInfo> events() override;
  std::optional<EventInfo> find(std::string_view name) override;
  std::unique_ptr<Counters> open(std::span<const EventRequest> events, const CountOptions& options) override;

 protected:
  /// What a status of the library means.
  [[nodiscard]] virtual Refused explain(int status) const = 0;
  /// Starts the library if need be. Throws Unavailable.
  virtual unsigned device_count() = 0;
  /// Asked only if there are several. Throws Unavailable if there is no telling which one the user means.
  virtual unsigned default_device() = 0;

 private:
  struct Named {
    const GpuSensor* sensor = nullptr;
    std::optional<int> device;
  };
  [[nodiscard]] Named parse(std::string_view name) const;

  std::vector<GpuSensor> sensors_;
};

}  // namespace catkit
