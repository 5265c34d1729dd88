// Stand-ins for the CUDA driver and CUPTI. They run no code: a launch adds what STAND_IN_KERNELS says that
// the kernel does, which is a number of multiply-adds per thread and iteration, "fault" or "hang". They
// refuse calls that are out of order, as the real ones do.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <map>
#include <string_view>
#include <utility>

#include "catkit/components/cuda/cupti_blocks.hpp"
#include "catkit/tests/harness/sources/gpu/stand_in/machine.hpp"

namespace {

using namespace catkit::cuda::cupti;

constexpr int invalid_operation = 7;

struct DeviceState {
  bool enabled = false;
  bool started = false;
  bool in_range = false;
  std::size_t passes = 0;
  std::size_t pass = 0;
  std::vector<double> ranges;  ///< multiply-adds in each
};

std::array<DeviceState, 8> devices;  // a context, and a profiler, is the address of one
std::vector<DeviceState*> context_stack;
std::vector<double> decoded;
bool faulted = false;
pid_t driver_process = 0;

std::string kind_of(const DeviceState* device) {
  const auto all = stand_in::gpus();
  return all.at(all.size() - 1 - (device - devices.data()));
}

DeviceState& state_of(void* profiler) { return *static_cast<DeviceState*>(profiler); }

const char* chips[] = {"GX100"};
const char* counters[] = {"sm__sass_ffma", "sm__issued", "sm__silent", "sm__withheld"};
const char* endings[] = {".sum", ".avg", ".max"};

/// Bit 0: it has patched metrics. Bit 1: it has hardware ones. Each kind takes a pass.
std::map<void*, std::uint8_t> hosts;

}  // namespace

extern "C" {

int cuInit(unsigned) {
  if (driver_process == 0) driver_process = getpid();
  if (driver_process != getpid()) return 3;  // the driver does not survive a fork
  return stand_in::gpus().empty() ? 100 : 0;
}

int cuGetErrorString(int result, const char** text) {
  *text = result == 100   ? "no CUDA-capable device is detected"
          : result == 700 ? "an illegal memory access was encountered"
                          : "initialization error";
  return 0;
}

int cuDriverGetVersion(int* version) { return *version = 13000, 0; }
int cuDeviceGetCount(int* count) { return *count = static_cast<int>(stand_in::gpus().size()), cuInit(0); }
int cuDeviceGetName(char* name, int size, int) { return std::strncpy(name, "Stand-in", size), 0; }
int cuDeviceGetAttribute(int* value, int attribute, int) {
  return *value = attribute == 75 ? 8 : attribute == 76 ? 0 : 2, 0;
}

int cuDeviceGetUuid(std::uint8_t* bytes, int device) {
  for (std::uint8_t i = 0; i < 15; ++i) bytes[i] = i;
  bytes[15] = stand_in::gpus().size() - 1 - device;
  return 0;
}

int cuDevicePrimaryCtxRetain(void** context, int device) { return *context = &devices.at(device), cuInit(0); }
int cuDevicePrimaryCtxRelease_v2(int) { return 0; }
int cuCtxPushCurrent_v2(void* context) { return context_stack.push_back(&state_of(context)), 0; }
int cuCtxPopCurrent_v2(void**) { return context_stack.pop_back(), 0; }
int cuCtxGetCurrent(void** context) {
  return *context = context_stack.empty() ? nullptr : context_stack.back(), 0;
}
int cuCtxGetDevice(int* device) {
  return *device = static_cast<int>(context_stack.back() - devices.data()), 0;
}
int cuCtxSynchronize() { return context_stack.empty() ? 201 : faulted ? 700 : 0; }
int cuMemAlloc_v2(void** address, std::size_t) { return *address = &devices, 0; }
int cuMemFree_v2(void*) { return 0; }
int cuMemcpyHtoD_v2(void*, const void*, std::size_t) { return 0; }
int cuMemsetD32_v2(void*, unsigned, std::size_t) { return 0; }
int cuModuleLoadData(void** module, const void*) { return *module = &devices, 0; }
int cuModuleUnload(void*) { return 0; }

int cuModuleGetFunction(void** function, void*, const char* name) {
  *function = reinterpret_cast<void*>(std::strtoul(name + std::strlen("kernel"), nullptr, 10));
  return 0;
}

int cuLaunchKernel(void* function, unsigned blocks, unsigned, unsigned, unsigned threads, unsigned, unsigned,
                   unsigned, void*, void** arguments, void*) {
  if (context_stack.empty()) return 201;
  const auto work = stand_in::listed("STAND_IN_KERNELS").at(reinterpret_cast<std::uintptr_t>(function));
  while (work == "hang") pause();
  faulted = faulted || work == "fault";  // and stays so until the process ends
  if (faulted) return 0;
  const auto iterations = *static_cast<std::uint32_t*>(arguments[5]);
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(10 * iterations);
  while (std::chrono::steady_clock::now() < end) {
  }
  constexpr double outside_the_loop = 3;
  auto& device = *context_stack.back();
  if (device.in_range)
    device.ranges.back() += (std::stod(work) * iterations + outside_the_loop) * blocks * threads;
  return 0;
}

int cuptiGetVersion(unsigned* version) { return *version = 130001, 0; }
int cuptiGetResultString(int, const char** text) { return *text = "CUPTI_ERROR", 0; }
int cuptiProfilerInitialize(ProfilerInitialize*) { return 0; }
int cuptiDeviceGetChipName(ChipName* block) { return block->chip = chips[0], 0; }

int cuptiProfilerDeviceSupported(DeviceSupported* block) {
  block->sli = block->virtual_gpu = block->confidential_computing = block->mining = block->wsl = supported;
  block->overall = block->architecture = kind_of(&devices.at(block->device)) == "old" ? 1 : supported;
  return 0;
}

int cuptiProfilerGetCounterAvailability(Availability* block) {
  block->size = 1;
  return kind_of(&state_of(block->context)) == "denied" ? 35 : 0;
}

int cuptiProfilerHostGetSupportedChips(SupportedChips* block) {
  return block->count = 1, block->names = chips, 0;
}
int cuptiProfilerHostInitialize(HostInitialize* block) { return hosts[block->host = new char] = 0, 0; }

int cuptiProfilerHostDeinitialize(HostDeinitialize* block) {
  delete static_cast<char*>(block->host);
  return 0;
}

int cuptiProfilerHostGetBaseMetrics(BaseMetrics* block) {
  return block->names = counters, block->count = block->kind == 0 ? std::size(counters) : 0, 0;
}

int cuptiProfilerHostGetSubMetrics(SubMetrics* block) {
  return block->suffixes = endings, block->count = std::size(endings), 0;
}
int cuptiProfilerHostGetMetricProperties(MetricProperties* block) {
  return block->description = "a metric", 0;
}

int cuptiProfilerHostConfigAddMetrics(AddMetrics* block) {
  for (std::size_t i = 0; i < block->count; ++i) {
    const std::string_view name = block->metrics[i];
    if (name.starts_with("sm__withheld")) return 1;
    hosts[block->host] |= name.starts_with("sm__sass") ? 1 : 2;
  }
  return 0;
}

int cuptiProfilerHostGetConfigImageSize(ConfigSize* block) { return block->size = 1, 0; }
int cuptiProfilerHostGetConfigImage(ConfigImage* block) {
  return block->config[0] = hosts[block->host] == 3 ? 2 : 1, 0;
}
int cuptiProfilerHostGetNumOfPasses(PassCount* block) { return block->passes = block->config[0], 0; }

int cuptiProfilerHostEvaluateToGpuValues(Evaluate* block) {
  for (std::size_t i = 0; i < block->count; ++i) {
    const std::string_view name = block->metrics[i];
    const double count = name.starts_with("sm__silent")
                             ? 0
                             : decoded.at(block->range) / (name.starts_with("sm__issued") ? 32 : 1);
    block->values[i] = name.ends_with(".sum") ? count : count / 2;  // over two multiprocessors
  }
  return 0;
}

int cuptiRangeProfilerEnable(Enable* block) {
  block->profiler = block->context;
  return std::exchange(state_of(block->context).enabled, true) ? invalid_operation : 0;
}

int cuptiRangeProfilerDisable(Disable* block) { return state_of(block->profiler) = {}, 0; }
int cuptiRangeProfilerGetCounterDataSize(DataSize* block) { return block->size = 1, 0; }
int cuptiRangeProfilerCounterDataImageInitialize(DataInitialize*) { return decoded.clear(), 0; }

int cuptiRangeProfilerSetConfig(SetConfig* block) {
  auto& device = state_of(block->profiler);
  device.passes = block->config[0];
  device.pass = 0;
  return device.started ? invalid_operation : 0;
}

int cuptiRangeProfilerStart(Start* block) {
  auto& device = state_of(block->profiler);
  device.ranges.clear();
  return device.pass >= device.passes || std::exchange(device.started, true) ? invalid_operation : 0;
}

int cuptiRangeProfilerPushRange(PushRange* block) {
  auto& device = state_of(block->profiler);
  device.ranges.push_back(0);
  return !device.started || std::exchange(device.in_range, true) ? invalid_operation : 0;
}

int cuptiRangeProfilerPopRange(PopRange* block) {
  return std::exchange(state_of(block->profiler).in_range, false) ? 0 : invalid_operation;
}

int cuptiRangeProfilerStop(Stop* block) {
  auto& device = state_of(block->profiler);
  block->all_submitted = ++device.pass == device.passes ? 1 : 0;
  return std::exchange(device.started, false) && !device.in_range ? 0 : invalid_operation;
}

int cuptiRangeProfilerDecodeData(Decode* block) {
  const auto& device = state_of(block->profiler);
  if (device.pass == device.passes) decoded = device.ranges;
  return 0;
}

int cuptiRangeProfilerGetCounterDataInfo(DataInfo* block) { return block->ranges = decoded.size(), 0; }
}
