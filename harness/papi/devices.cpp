// PAPI's device calls: the CPU and AMD's GPUs from the topology, and NVIDIA's GPUs from their driver.
#include <array>
#include <map>
#include <set>

#include "catkit/components/cuda/driver.hpp"
#include "catkit/components/support/fork.hpp"
#include "catkit/components/sysdetect/host_topology.hpp"
#include "catkit/harness/papi/library.hpp"
#include "catkit/harness/papi/machine.hpp"

namespace catkit::papi {
namespace {

/// A handle points at one of these.
std::array<int, PAPI_DEV_TYPE_ID__MAX_NUM> device_types{PAPI_DEV_TYPE_ID__CPU, PAPI_DEV_TYPE_ID__CUDA,
                                                        PAPI_DEV_TYPE_ID__ROCM};

int device_type_of(const void* handle) {
  require_init();
  for (const int& type : device_types) {
    if (handle == &type) return type;
  }
  fail(PAPI_EINVAL, "the handle is not from PAPI_enum_dev_type");
}

/// Programs keep the pointers that they are given.
void put_lasting_text(void* value, const std::string& text) {
  const CatalogLock lock;
  static auto* const texts = new std::set<std::string>;
  *static_cast<const char**>(value) = texts->insert(text).first->c_str();
}

std::vector<GpuDevice> amd_gpus() {
  auto gpus = host_topology().gpus;
  std::erase_if(gpus, [](const GpuDevice& gpu) { return gpu.vendor != "AMD"; });
  return gpus;
}

struct DeviceCensus {
  int count = 0;
  std::string status;
};

DeviceCensus census_of(int type) {
  try {
    const int count = type == PAPI_DEV_TYPE_ID__CPU    ? 1
                      : type == PAPI_DEV_TYPE_ID__CUDA ? cuda::device_count()
                                                       : static_cast<int>(amd_gpus().size());
    return {count, count > 0 ? "Device Initialized" : "no such GPU was found"};
  } catch (const Unavailable& error) {
    return {0, error.what()};
  }
}

/// The attributes go by size, line size, lines and ways, and within each by L1i, L1d, L2 and L3.
int cache_attribute(int attribute) {
  const int offset = attribute - PAPI_DEV_ATTR__CPU_UINT_L1I_CACHE_SIZE;
  const int which = offset % 4;
  for (const auto& cache : hardware_info().mem_hierarchy.level[std::max(which - 1, 0)].cache) {
    if (cache.type == PAPI_MH_TYPE_EMPTY || (cache.type == PAPI_MH_TYPE_INST) != (which == 0)) continue;
    return std::array{cache.size, cache.line_size, cache.num_lines, cache.associativity}[offset / 4];
  }
  return 0;  // PAPI's way to say that there is no such cache
}

/// The place in the list of the nearest node, or -1 for a CPU that is offline. A node of memory alone can be
/// local to the CPUs of several others.
int numa_place_of(int cpu, const std::vector<NumaNode>& nodes) {
  int nearest = -1;
  for (int place = 0; place < std::ssize(nodes); ++place) {
    const auto& cpus = nodes[place].cpus;
    if (has_cpu(cpus, cpu) && (nearest < 0 || cpus.size() < nodes[nearest].cpus.size())) nearest = place;
  }
  return nearest;
}

int cpu_attribute(int id, int attribute) {
  const auto& info = hardware_info();
  const auto& nodes = host_topology(GpuSearch::needless).numa_nodes;
  const auto node = [&]() -> const NumaNode& {
    require(id < std::ssize(nodes), PAPI_EINVAL, "no NUMA node has that index");
    return nodes[id];
  };
  const std::map<int, int> of_machine{{PAPI_DEV_ATTR__CPU_UINT_SOCKET_COUNT, info.sockets},
                                      {PAPI_DEV_ATTR__CPU_UINT_NUMA_COUNT, info.nnodes},
                                      {PAPI_DEV_ATTR__CPU_UINT_CORE_COUNT, info.cores},
                                      {PAPI_DEV_ATTR__CPU_UINT_THREAD_COUNT, info.totalcpus},
                                      {PAPI_DEV_ATTR__CPU_UINT_FAMILY, info.cpuid_family},
                                      {PAPI_DEV_ATTR__CPU_UINT_MODEL, info.cpuid_model},
                                      {PAPI_DEV_ATTR__CPU_UINT_STEPPING, info.cpuid_stepping}};
  if (of_machine.contains(attribute)) return of_machine.at(attribute);
  if (attribute == PAPI_DEV_ATTR__CPU_UINT_NUMA_MEM_SIZE) return static_cast<int>(node().bytes >> 20);
  if (attribute == PAPI_DEV_ATTR__CPU_UINT_THR_NUMA_AFFINITY) return numa_place_of(id, nodes);
  if (attribute != PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA) return cache_attribute(attribute);
  return static_cast<int>(
      std::ranges::count(node().cpus, id, [&](int cpu) { return numa_place_of(cpu, nodes); }));
}

void put_cuda_attribute(int device, int attribute, void* value) {
  // Each with its CUdevice_attribute.
  static constexpr std::pair<int, int> numbers[] = {
      {PAPI_DEV_ATTR__CUDA_UINT_THR_PER_BLK, 1},     {PAPI_DEV_ATTR__CUDA_UINT_BLK_DIM_X, 2},
      {PAPI_DEV_ATTR__CUDA_UINT_BLK_DIM_Y, 3},       {PAPI_DEV_ATTR__CUDA_UINT_BLK_DIM_Z, 4},
      {PAPI_DEV_ATTR__CUDA_UINT_GRD_DIM_X, 5},       {PAPI_DEV_ATTR__CUDA_UINT_GRD_DIM_Y, 6},
      {PAPI_DEV_ATTR__CUDA_UINT_GRD_DIM_Z, 7},       {PAPI_DEV_ATTR__CUDA_UINT_SHM_PER_BLK, 8},
      {PAPI_DEV_ATTR__CUDA_UINT_WARP_SIZE, 10},      {PAPI_DEV_ATTR__CUDA_UINT_MEMCPY_OVERLAP, 15},
      {PAPI_DEV_ATTR__CUDA_UINT_SM_COUNT, 16},       {PAPI_DEV_ATTR__CUDA_UINT_MAP_HOST_MEM, 19},
      {PAPI_DEV_ATTR__CUDA_UINT_MULTI_KERNEL, 31},   {PAPI_DEV_ATTR__CUDA_UINT_UNIFIED_ADDR, 41},
      {PAPI_DEV_ATTR__CUDA_UINT_COMP_CAP_MAJOR, 75}, {PAPI_DEV_ATTR__CUDA_UINT_COMP_CAP_MINOR, 76},
      {PAPI_DEV_ATTR__CUDA_UINT_SHM_PER_SM, 81},     {PAPI_DEV_ATTR__CUDA_UINT_MANAGED_MEM, 83},
      {PAPI_DEV_ATTR__CUDA_UINT_BLK_PER_SM, 106}};
  if (attribute == PAPI_DEV_ATTR__CUDA_CHAR_DEVICE_NAME) {
    put_lasting_text(value, cuda::describe_device(device).name);
  } else if (attribute == PAPI_DEV_ATTR__CUDA_ULONG_UID) {
    *static_cast<unsigned long*>(value) = std::hash<std::string>()(cuda::device_uuid(device));
  } else {
    const auto* number = std::ranges::find(numbers, attribute, &std::pair<int, int>::first);
    require(number != std::end(numbers), PAPI_ENOSUPP, "that is no attribute of an NVIDIA GPU");
    cuda::call_driver("cuDeviceGetAttribute", static_cast<int*>(value), number->second, device);
  }
}

}  // namespace

extern "C" {

int PAPI_enum_dev_type(int modifier, void** handle) {
  thread_local std::size_t next = 0;
  bool ended = false;
  const int result = guarded([&] {
    require_init();
    require_pointers(handle);
    if (modifier == PAPI_DEV_TYPE_ENUM__FIRST) {
      next = 0;
      *handle = device_types.data();
      return;
    }
    while (next < device_types.size() && (modifier & (1 << next)) == 0) ++next;
    ended = next == device_types.size();
    *handle = ended ? nullptr : &device_types[next];
    next = ended ? 0 : next + 1;
  });
  return ended ? PAPI_EINVAL : result;  // the end of the list is no failure to report
}

int PAPI_get_dev_type_attr(void* handle, PAPI_dev_type_attr_e attribute, void* value) {
  return guarded([&] {
    const int type = device_type_of(handle);
    require_pointers(value);
    const bool cpu = type == PAPI_DEV_TYPE_ID__CPU;
    switch (attribute) {
      case PAPI_DEV_TYPE_ATTR__INT_PAPI_ID:
        *static_cast<int*>(value) = type;
        return;
      case PAPI_DEV_TYPE_ATTR__INT_VENDOR_ID:
        *static_cast<int*>(value) = cpu ? processor_info().vendor : PAPI_VENDOR_UNKNOWN;
        return;
      case PAPI_DEV_TYPE_ATTR__INT_COUNT:
        *static_cast<int*>(value) = census_of(type).count;
        return;
      case PAPI_DEV_TYPE_ATTR__CHAR_NAME:
        return put_lasting_text(value, cpu                              ? processor_info().vendor_string
                                       : type == PAPI_DEV_TYPE_ID__CUDA ? "NVIDIA"
                                                                        : "AMD/ATI");
      case PAPI_DEV_TYPE_ATTR__CHAR_STATUS:
        return put_lasting_text(value, census_of(type).status);
    }
    fail(PAPI_ENOSUPP, "that is no attribute of a device type");
  });
}

int PAPI_get_dev_attr(void* handle, int id, PAPI_dev_attr_e attribute, void* value) {
  return guarded([&] {
    const int type = device_type_of(handle);
    require_pointers(value);
    // For the CPU, the id is a hardware thread's or a NUMA node's where the attribute takes one.
    require(id >= 0 && (type == PAPI_DEV_TYPE_ID__CPU || id < census_of(type).count), PAPI_EINVAL,
            "no device has that index");
    if (type == PAPI_DEV_TYPE_ID__CUDA) return put_cuda_attribute(id, attribute, value);
    if (type == PAPI_DEV_TYPE_ID__ROCM) {
      require(attribute == PAPI_DEV_ATTR__ROCM_CHAR_DEVICE_NAME, PAPI_ENOSUPP,
              "of an AMD GPU, only the name is known");
      const auto gpu = amd_gpus().at(id);
      return put_lasting_text(value, gpu.name.empty() ? gpu.pci_id : gpu.name);
    }
    if (attribute == PAPI_DEV_ATTR__CPU_CHAR_NAME)
      return put_lasting_text(value, processor_info().model_string);
    require(attribute > PAPI_DEV_ATTR__CPU_CHAR_NAME && attribute <= PAPI_DEV_ATTR__CPU_UINT_THR_PER_NUMA,
            PAPI_ENOSUPP, "that is no attribute of a CPU");
    *static_cast<int*>(value) = cpu_attribute(id, attribute);
  });
}
}

}  // namespace catkit::papi
