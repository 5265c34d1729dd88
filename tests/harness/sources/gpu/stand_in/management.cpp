// Stand-ins for NVML and ROCm SMI, with the units, structures and statuses that nvml.h and rocm_smi.h
// document.

#include <cstdint>
#include <cstdio>

#include "catkit/tests/harness/sources/gpu/stand_in/machine.hpp"

namespace {

using stand_in::gpus;
using stand_in::setting;

bool nvml_started = false;
bool rocm_started = false;

unsigned index_of(void* handle) {
  return static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(handle)) - 1;
}

template <typename Number>
int nvml_answer(void* handle, Number* out, long value) {
  if (gpus().at(index_of(handle)) == "lost") return 15;
  *out = static_cast<Number>(value);
  return 0;
}

template <typename Number>
int rocm_answer(std::uint32_t device, Number* out, long value) {
  if (!rocm_started) return 8;
  if (device >= gpus().size() || out == nullptr) return 1;
  if (gpus()[device] == "denied") return 4;
  *out = static_cast<Number>(value);
  return 0;
}

template <typename Frequencies>
int rocm_rates(std::uint32_t device, unsigned clock, void* out) {
  auto* rates = static_cast<Frequencies*>(out);
  rates->current = clock == 4 ? 0 : 2;
  for (std::uint64_t i = 0; i < 3; ++i) rates->frequency[i] = (clock == 4 ? 1600 : 500 + 600 * i) * 1'000'000;
  return rocm_answer(device, &rates->num_supported, clock == 4 ? 1 : 3);
}

}  // namespace

extern "C" {

int nvmlInit_v2() {
  nvml_started = !gpus().empty();
  return nvml_started ? 0 : 9;
}

const char* nvmlErrorString(int status) {
  return status == 3   ? "Not Supported"
         : status == 4 ? "Insufficient Permissions"
         : status == 9 ? "Driver Not Loaded"
                       : "Unknown Error";
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = gpus().size();
  return nvml_started ? 0 : 1;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** handle) {
  if (!nvml_started) return 1;
  if (index >= gpus().size()) return 2;
  *handle = reinterpret_cast<void*>(std::uintptr_t{index} + 1);
  return gpus()[index] == "denied" ? 4 : 0;
}

int nvmlDeviceGetUUID(void* handle, char* text, unsigned size) {
  std::snprintf(text, size, "GPU-00010203-0405-0607-0809-0a0b0c0d0e%02x", index_of(handle));
  return 0;
}

int nvmlDeviceGetTotalEnergyConsumption(void* handle, unsigned long long* millijoules) {
  if (gpus().at(index_of(handle)) == "old") return 3;
  return nvml_answer(handle, millijoules, setting("STAND_IN_ENERGY") * (index_of(handle) + 1));
}

int nvmlDeviceGetPowerUsage(void* handle, unsigned* milliwatts) {
  return nvml_answer(handle, milliwatts, 250'500 + 100'000 * index_of(handle));
}

int nvmlDeviceGetEnforcedPowerLimit(void* handle, unsigned* milliwatts) {
  return nvml_answer(handle, milliwatts, 700'000);
}

// As in a driver from before nvmlDeviceGetTemperatureV.
int nvmlDeviceGetTemperature(void* handle, int sensor, unsigned* celsius) {
  return sensor == 0 ? nvml_answer(handle, celsius, 41) : 2;
}

int nvmlDeviceGetClockInfo(void* handle, int clock, unsigned* megahertz) {
  return nvml_answer(handle, megahertz, clock == 1 ? 1980 : clock == 2 ? 2619 : 1);
}

int nvmlDeviceGetMemoryInfo(void* handle, unsigned long long* total_free_used) {
  total_free_used[0] = 80ULL << 30;
  total_free_used[1] = 75ULL << 30;
  return nvml_answer(handle, total_free_used + 2, 5L << 30);
}

int nvmlDeviceGetUtilizationRates(void* handle, unsigned* gpu_memory) {
  gpu_memory[0] = 97;
  return nvml_answer(handle, gpu_memory + 1, 12);
}

int rsmi_init(std::uint64_t) {
  rocm_started = !gpus().empty();
  return rocm_started ? 0 : 8;
}

int rsmi_status_string(int status, const char** text) {
  *text = status == 8   ? "RSMI_STATUS_INIT_ERROR"
          : status == 4 ? "RSMI_STATUS_PERMISSION"
                        : "RSMI_STATUS_NOT_SUPPORTED";
  return 0;
}

int rsmi_num_monitor_devices(std::uint32_t* count) {
  *count = gpus().size();
  return 0;
}

int rsmi_dev_energy_count_get(std::uint32_t device, std::uint64_t* count, float* microjoules,
                              std::uint64_t* timestamp) {
  if (gpus().at(device) == "old") return 2;
  *microjoules = 15.25F;
  *timestamp = 1;
  return rocm_answer(device, count, setting("STAND_IN_ENERGY"));
}

int rsmi_dev_power_ave_get(std::uint32_t device, std::uint32_t, std::uint64_t* microwatts) {
  return setting("STAND_IN_ROCM") >= 6 ? 2 : rocm_answer(device, microwatts, 91'000'000);
}

int rsmi_dev_current_socket_power_get(std::uint32_t device, std::uint64_t* microwatts) {
  return rocm_answer(device, microwatts, 92'000'000);
}

int rsmi_dev_temp_metric_get(std::uint32_t device, std::uint32_t sensor, int metric,
                             std::int64_t* millidegrees) {
  return metric == 0 ? rocm_answer(device, millidegrees, sensor == 0 ? 38'500 : 45'000) : 2;
}

int rsmi_dev_gpu_clk_freq_get(std::uint32_t device, unsigned clock, void* rates) {
  struct Rocm5 {
    std::uint32_t num_supported, current;
    std::uint64_t frequency[32];
  };
  struct Rocm6 {
    bool has_deep_sleep;
    std::uint32_t num_supported, current;
    std::uint64_t frequency[33];
  };
  if (setting("STAND_IN_ROCM") < 6) return rocm_rates<Rocm5>(device, clock, rates);
  static_cast<Rocm6*>(rates)->has_deep_sleep = true;
  return rocm_rates<Rocm6>(device, clock, rates);
}

int rsmi_dev_memory_usage_get(std::uint32_t device, unsigned kind, std::uint64_t* bytes) {
  return rocm_answer(device, bytes, kind == 0 ? 5L << 30 : 1);
}

int rsmi_dev_memory_total_get(std::uint32_t device, unsigned kind, std::uint64_t* bytes) {
  return rocm_answer(device, bytes, kind == 0 ? 64L << 30 : 1);
}

int rsmi_dev_busy_percent_get(std::uint32_t device, std::uint32_t* percent) {
  return rocm_answer(device, percent, 97);
}

int rsmi_dev_memory_busy_percent_get(std::uint32_t device, std::uint32_t* percent) {
  return rocm_answer(device, percent, 12);
}
}
