// The rocm_smi component: an AMD GPU's energy, power, temperature, clocks, memory and utilisation.

#include <fmt/core.h>

#include <array>
#include <cstdint>
#include <functional>

#include "catkit/base/lifetime.hpp"
#include "catkit/base/vendor_library.hpp"
#include "catkit/components/support/gpu_sensors.hpp"

namespace catkit {
namespace {

// From rsmi_status_t, rsmi_clk_type_t, rsmi_temperature_type_t and rsmi_memory_type_t.
constexpr int not_supported = 2;
constexpr int no_permission = 4;
constexpr int unexpected_data = 15;
constexpr unsigned system_clock = 0;
constexpr unsigned memory_clock = 4;
constexpr unsigned edge_sensor = 0;
constexpr unsigned junction_sensor = 1;
constexpr unsigned video_memory = 0;

Refused explain_status(const VendorLibrary& library, int status) {
  const char* text = nullptr;
  library.call("rsmi_status_string", status, &text);
  return {status == no_permission ? Status::denied : Status::unsupported,
          {},
          fmt::format("{} (ROCm SMI error {})", text != nullptr ? text : "failed", status)};
}

const VendorLibrary& rocm_smi() {
  static const auto library = [] {
    VendorLibrary loaded({"librocm_smi64.so.1", "librocm_smi64.so"}, "this needs an AMD GPU and ROCm SMI");
    if (const int status = loaded.call("rsmi_init", std::uint64_t{0})) throw explain_status(loaded, status);
    return loaded;
  }();
  return library;
}

template <typename... Arguments>
int ask(const char* function, Arguments... arguments) {
  return rocm_smi().has(function) ? rocm_smi().call(function, arguments...) : not_supported;
}

/// A reader for a function whose first argument is the device, and whose last is the number.
template <typename Number, typename... Arguments>
auto number_reader(const char* function, double scale, Arguments... arguments) {
  return [=](unsigned device, double& value) {
    Number number{};
    const int status = ask(function, device, arguments..., &number);
    value = static_cast<double>(number) * scale;
    return status;
  };
}

int read_energy(unsigned device, double& joules) {
  std::uint64_t count = 0;
  float microjoules_each = 0;
  std::uint64_t timestamp = 0;
  const int status = ask("rsmi_dev_energy_count_get", device, &count, &microjoules_each, &timestamp);
  joules = static_cast<double>(count) * microjoules_each * 1e-6;
  return status;
}

int read_power(unsigned device, double& watts) {
  const int status = number_reader<std::uint64_t>("rsmi_dev_power_ave_get", 1e-6, 0U)(device, watts);
  // Newer GPUs give the power now in place of an average.
  if (status != not_supported) return status;
  return number_reader<std::uint64_t>("rsmi_dev_current_socket_power_get", 1e-6)(device, watts);
}

/// rsmi_frequencies_t is {count, current index, rates...} up to ROCm 5, and has a bool in front from ROCm 6.
/// An index is below its count and a bool is not above it, which tells the two apart.
int read_clock(unsigned clock, unsigned device, double& hertz) {
  struct {
    std::array<std::uint32_t, 2> words{};
    std::array<std::uint64_t, 64> rest{};
  } answer;
  if (const int status = ask("rsmi_dev_gpu_clk_freq_get", device, clock, &answer)) return status;
  const bool flagged = answer.words[0] <= answer.words[1];
  const std::uint32_t count = answer.words[flagged ? 1 : 0];
  const auto current = flagged ? static_cast<std::uint32_t>(answer.rest[0]) : answer.words[1];
  if (current >= count || count >= answer.rest.size()) return unexpected_data;
  hertz = static_cast<double>(answer.rest[current + (flagged ? 1 : 0)]);
  return 0;
}

std::vector<GpuSensor> rocm_smi_sensors() {
  return {{"energy", "J", "Energy that the GPU used", read_energy, std::chrono::milliseconds(1)},
          {"power", "W", "Power drawn", read_power},
          {"temperature", "C", "Temperature at the edge of the die",
           number_reader<std::int64_t>("rsmi_dev_temp_metric_get", 1e-3, edge_sensor, 0)},
          {"junction_temperature", "C", "Temperature of the die's hottest spot",
           number_reader<std::int64_t>("rsmi_dev_temp_metric_get", 1e-3, junction_sensor, 0)},
          {"clock", "Hz", "Clock rate of the compute units", std::bind_front(read_clock, system_clock)},
          {"memory_clock", "Hz", "Clock rate of the memory", std::bind_front(read_clock, memory_clock)},
          {"memory_used", "bytes", "Video memory in use",
           number_reader<std::uint64_t>("rsmi_dev_memory_usage_get", 1, video_memory)},
          {"memory_total", "bytes", "Video memory installed",
           number_reader<std::uint64_t>("rsmi_dev_memory_total_get", 1, video_memory)},
          {"utilization", "%", "Share of the time in which the GPU is busy",
           number_reader<std::uint32_t>("rsmi_dev_busy_percent_get", 1)},
          {"memory_utilization", "%", "Share of the time in which its memory is busy",
           number_reader<std::uint32_t>("rsmi_dev_memory_busy_percent_get", 1)}};
}

class RocmSmiComponent : public GpuSensorComponent {
 public:
  RocmSmiComponent() : GpuSensorComponent(rocm_smi_sensors()) {}

 protected:
  [[nodiscard]] Refused explain(int status) const override { return explain_status(rocm_smi(), status); }

  unsigned device_count() override {
    std::uint32_t count = 0;
    if (const int status = rocm_smi().call("rsmi_num_monitor_devices", &count)) throw explain(status);
    return count;
  }

  unsigned default_device() override { throw Unavailable("ROCm SMI cannot tell which one the program uses"); }
};

}  // namespace

Component& rocm_smi_component() { return lasting<RocmSmiComponent>(); }

}  // namespace catkit
