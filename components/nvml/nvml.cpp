// The nvml component: an NVIDIA GPU's energy, power, temperature, clocks, memory and utilisation.

#include <fmt/core.h>

#include <array>

#include "catkit/base/lifetime.hpp"
#include "catkit/base/vendor_library.hpp"
#include "catkit/components/cuda/driver.hpp"
#include "catkit/components/support/gpu_sensors.hpp"

namespace catkit {
namespace {

// From nvmlReturn_t and nvmlClockType_t.
constexpr int no_permission = 4;
constexpr int function_not_found = 13;
constexpr int sm_clock = 1;
constexpr int memory_clock = 2;

Refused explain_status(const VendorLibrary& library, int status) {
  const auto text = reinterpret_cast<const char* (*)(int)>(library.address("nvmlErrorString"));
  return {status == no_permission ? Status::denied : Status::unsupported,
          {},
          fmt::format("{} (NVML error {})", text(status), status)};
}

const VendorLibrary& nvml() {
  static const auto library = [] {
    VendorLibrary loaded({"libnvidia-ml.so.1"}, "this needs an NVIDIA GPU and its driver");
    if (const int status = loaded.call("nvmlInit_v2")) throw explain_status(loaded, status);
    return loaded;
  }();
  return library;
}

template <typename... Arguments>
int ask(const char* function, unsigned device, Arguments... arguments) {
  if (!nvml().has(function)) return function_not_found;
  void* handle = nullptr;
  const int status = nvml().call("nvmlDeviceGetHandleByIndex_v2", device, &handle);
  return status != 0 ? status : nvml().call(function, handle, arguments...);
}

/// A reader for a function whose last argument is a structure of `Count` fields of one type, or one number.
template <typename Field, std::size_t Count = 1, typename... Arguments>
auto field_reader(const char* function, std::size_t field, double scale, Arguments... arguments) {
  return [=](unsigned device, double& value) {
    std::array<Field, Count> fields{};
    const int status = ask(function, device, arguments..., fields.data());
    value = static_cast<double>(fields[field]) * scale;
    return status;
  };
}

int read_temperature(unsigned device, double& value) {
  // Version 13 deprecates the plain function, and older drivers lack the new one.
  struct Temperature {
    unsigned version = sizeof(Temperature) | 1U << 24;
    int sensor = 0;
    int celsius = 0;
  } temperature;
  const int status = ask("nvmlDeviceGetTemperatureV", device, &temperature);
  value = temperature.celsius;
  if (status != function_not_found) return status;
  return field_reader<unsigned>("nvmlDeviceGetTemperature", 0, 1, 0)(device, value);
}

using Wide = unsigned long long;

std::vector<GpuSensor> nvml_sensors() {
  // An H100 updates its energy every 100 ms.
  return {
      {"energy", "J", "Energy that the GPU and its memory used",
       field_reader<Wide>("nvmlDeviceGetTotalEnergyConsumption", 0, 1e-3), std::chrono::milliseconds(100)},
      {"power", "W", "Power drawn; most GPUs since Ampere average it over the last second",
       field_reader<unsigned>("nvmlDeviceGetPowerUsage", 0, 1e-3)},
      {"power_limit", "W", "The power limit in force",
       field_reader<unsigned>("nvmlDeviceGetEnforcedPowerLimit", 0, 1e-3)},
      {"temperature", "C", "Temperature of the GPU's die", read_temperature},
      {"clock", "Hz", "Clock rate of the multiprocessors",
       field_reader<unsigned>("nvmlDeviceGetClockInfo", 0, 1e6, sm_clock)},
      {"memory_clock", "Hz", "Clock rate of the memory",
       field_reader<unsigned>("nvmlDeviceGetClockInfo", 0, 1e6, memory_clock)},
      {"memory_used", "bytes", "Memory allocated, or reserved by the driver",
       field_reader<Wide, 3>("nvmlDeviceGetMemoryInfo", 2, 1)},
      {"memory_total", "bytes", "Memory installed", field_reader<Wide, 3>("nvmlDeviceGetMemoryInfo", 0, 1)},
      {"utilization", "%", "Share of the last 1/6 to 1 s in which a kernel ran",
       field_reader<unsigned, 2>("nvmlDeviceGetUtilizationRates", 0, 1)},
      {"memory_utilization", "%", "Share of the last 1/6 to 1 s in which the memory was read or written",
       field_reader<unsigned, 2>("nvmlDeviceGetUtilizationRates", 1, 1)}};
}

class NvmlComponent : public GpuSensorComponent {
 public:
  NvmlComponent() : GpuSensorComponent(nvml_sensors()) {}

 protected:
  [[nodiscard]] Refused explain(int status) const override { return explain_status(nvml(), status); }

  unsigned device_count() override {
    unsigned count = 0;
    if (const int status = nvml().call("nvmlDeviceGetCount_v2", &count)) throw explain(status);
    return count;
  }

  /// The one that CUDA would use. It numbers devices in another order, and hides some.
  unsigned default_device() override {
    const auto wanted = cuda::device_uuid(cuda::current_device().value_or(0));
    for (unsigned device = 0, count = device_count(); device < count; ++device) {
      std::array<char, 96> uuid{};
      const int status = ask("nvmlDeviceGetUUID", device, uuid.data(), static_cast<unsigned>(uuid.size()));
      if (status == 0 && uuid.data() == wanted) return device;
    }
    throw Unavailable("none of them is the one that CUDA uses");
  }
};

}  // namespace

Component& nvml_component() { return lasting<NvmlComponent>(); }

}  // namespace catkit
