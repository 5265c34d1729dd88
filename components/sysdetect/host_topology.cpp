#include "catkit/components/sysdetect/host_topology.hpp"

#include <fmt/core.h>
#include <hwloc.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>

#include "catkit/base/vendor_library.hpp"
#include "catkit/components/perf/catalog.hpp"
#include "catkit/components/support/own_reads.hpp"

namespace catkit {
namespace {

static_assert(HWLOC_API_VERSION >= 0x20500 && HWLOC_API_VERSION < 0x30000, "catkit needs hwloc 2.5 to 2.x");

const VendorLibrary& hwloc_library() {
  static const auto* const library = new VendorLibrary({"libhwloc.so.15"}, "install hwloc 2 (libhwloc15)");
  return *library;
}

// hwloc's inline functions would bind to the library at load time, so none is used here.
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define CATKIT_HWLOC(name) reinterpret_cast<decltype(&hwloc_##name)>(hwloc_library().address("hwloc_" #name))

using HwlocTree = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

HwlocTree load_tree(GpuSearch search) {
  const auto require = [](int result) {
    if (result != 0)
      throw Unavailable(fmt::format("hwloc cannot read this machine's topology: {}", std::strerror(errno)));
  };
  hwloc_topology_t raw = nullptr;
  require(CATKIT_HWLOC(topology_init)(&raw));
  HwlocTree tree(raw, CATKIT_HWLOC(topology_destroy));
  // Left to itself, hwloc passes over a setting that it cannot use, and shows this machine as the other one.
  const auto follow = [&](const char* variable, const auto& apply) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0' && apply(raw, value) != 0)
      throw Unavailable(fmt::format("hwloc cannot use {}={}", variable, value));
  };
  follow("HWLOC_XMLFILE", CATKIT_HWLOC(topology_set_xml));
  follow("HWLOC_SYNTHETIC", CATKIT_HWLOC(topology_set_synthetic));
  follow("HWLOC_FSROOT", [](hwloc_topology_t, const char* folder) { return ::access(folder, X_OK); });
  // A core's other thread matters even where our cpuset leaves it out.
  require(CATKIT_HWLOC(topology_set_flags)(
      raw, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING));
  require(CATKIT_HWLOC(topology_set_icache_types_filter)(raw, HWLOC_TYPE_FILTER_KEEP_ALL));
  // hwloc's software devices stay off, since finding those would start every GPU's driver.
  if (search == GpuSearch::needed)
    require(CATKIT_HWLOC(topology_set_type_filter)(raw, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL));
  require(CATKIT_HWLOC(topology_load)(raw));
  return tree;
}

std::vector<hwloc_obj_t> objects_of(hwloc_topology_t tree, hwloc_obj_type_t type) {
  std::vector<hwloc_obj_t> objects;
  auto* object = CATKIT_HWLOC(get_obj_by_depth)(tree, CATKIT_HWLOC(get_type_depth)(tree, type), 0);
  for (; object != nullptr; object = object->next_cousin) objects.push_back(object);
  return objects;
}

std::vector<int> members_of(hwloc_const_bitmap_t set) {
  static const auto next = CATKIT_HWLOC(bitmap_next);
  std::vector<int> members;
  for (int member = next(set, -1); member >= 0; member = next(set, member)) members.push_back(member);
  return members;
}

std::string info_value(std::span<const hwloc_info_s> infos, std::string_view key) {
  const auto found = std::ranges::find(infos, key, &hwloc_info_s::name);
  return found != infos.end() ? found->value : "";
}

/// The CPUs of each object of a type or, where hwloc knows of none, of the type that stands in.
std::vector<CpuList> cpus_by(hwloc_topology_t tree, hwloc_obj_type_t type, hwloc_obj_type_t stand_in) {
  auto objects = objects_of(tree, type);
  std::vector<CpuList> lists;
  for (const auto* object : objects.empty() ? objects_of(tree, stand_in) : objects) {
    if (auto cpus = members_of(object->cpuset); !cpus.empty()) lists.push_back(std::move(cpus));
  }
  return lists;
}

int cores_among(const CpuList& cpus, const Topology& topology) {
  return static_cast<int>(std::ranges::count_if(
      topology.cores, [&](const CpuList& core) { return has_cpu(cpus, core.front()); }));
}

/// What the kernel calls a CPU's core type; empty unless the machine has several.
std::string pmu_of_core_type(int cpu) {
  const auto* pmu = host_catalog().hybrid() ? host_catalog().core_pmu_of(cpu) : nullptr;
  return pmu != nullptr ? pmu->name : "";
}

/// hwloc's kinds also set apart cores of one design that boost higher, so kinds of one name are joined.
std::vector<CoreGroup> read_core_types(hwloc_topology_t tree, const Topology& topology) {
  std::multimap<int, const hwloc_obj*> by_kind;
  for (const auto* cpu : objects_of(tree, HWLOC_OBJ_PU))
    by_kind.emplace(CATKIT_HWLOC(cpukinds_get_by_cpuset)(tree, cpu->cpuset, 0), cpu);
  std::vector<CoreGroup> types;
  std::map<std::pair<std::string, int>, std::size_t> places;
  for (const auto& [kind, object] : by_kind) {
    const auto cpu = static_cast<int>(object->os_index);
    unsigned count = 0;
    hwloc_info_s* infos = nullptr;
    if (kind >= 0) CATKIT_HWLOC(cpukinds_get_info)(tree, kind, nullptr, nullptr, &count, &infos, 0);
    auto name = info_value({infos, count}, "CoreType");
    if (name.empty()) name = pmu_of_core_type(cpu);
    const auto [place, added] = places.try_emplace({name, name.empty() ? kind : 0}, types.size());
    auto& type = added ? types.emplace_back(CoreGroup{name}) : types[place->second];
    type.max_mhz = std::max(type.max_mhz, std::atoi(info_value({infos, count}, "FrequencyMaxMHz").c_str()));
    type.cpus.push_back(cpu);
  }
  for (auto& type : types) {
    std::ranges::sort(type.cpus);
    type.cores = cores_among(type.cpus, topology);
  }
  return types;
}

std::vector<CacheGroup> read_caches(hwloc_topology_t tree, const Topology& topology) {
  const auto build = [](const CacheGroup& cache) {
    return std::tie(cache.level, cache.holds, cache.bytes, cache.line_bytes, cache.ways, cache.cores);
  };
  std::vector<CacheGroup> groups;
  for (const auto type : {HWLOC_OBJ_L1CACHE, HWLOC_OBJ_L1ICACHE, HWLOC_OBJ_L2CACHE, HWLOC_OBJ_L2ICACHE,
                          HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L3ICACHE, HWLOC_OBJ_L4CACHE, HWLOC_OBJ_L5CACHE}) {
    for (const auto* object : objects_of(tree, type)) {
      const auto& facts = object->attr->cache;
      const auto cpus = members_of(object->cpuset);
      if (facts.size == 0 || cpus.empty()) continue;  // firmware often names a cache and gives no size
      const CacheGroup cache{.level = static_cast<int>(facts.depth),
                             .holds = facts.type == HWLOC_OBJ_CACHE_DATA          ? "data"
                                      : facts.type == HWLOC_OBJ_CACHE_INSTRUCTION ? "instructions"
                                                                                  : "both",
                             .bytes = static_cast<std::int64_t>(facts.size),
                             .line_bytes = static_cast<int>(facts.linesize),
                             .ways = facts.associativity,
                             .cores = cores_among(cpus, topology)};
      const auto alike = std::ranges::find(groups, build(cache), build);
      auto& group = alike != groups.end() ? *alike : groups.emplace_back(cache);
      ++group.count;
      group.each.push_back(cpus);
      group.cpus.insert(group.cpus.end(), cpus.begin(), cpus.end());
    }
  }
  for (auto& group : groups) std::ranges::sort(group.cpus);
  return groups;
}

std::vector<NumaNode> read_numa_nodes(hwloc_topology_t tree) {
  std::vector<NumaNode> nodes;
  for (const auto* node : objects_of(tree, HWLOC_OBJ_NUMANODE)) {
    nodes.push_back({static_cast<int>(node->os_index),
                     static_cast<std::int64_t>(node->attr->numanode.local_memory), members_of(node->cpuset)});
  }
  std::ranges::sort(nodes, {}, &NumaNode::id);
  return nodes;
}

/// Null for any other device, the display of a server's management controller among them.
const char* gpu_vendor(unsigned vendor_id, unsigned class_id) {
  const bool display = class_id >> 8 == 0x03;
  const bool accelerator = class_id >> 8 == 0x12;  // AMD's Instinct MI300; Intel's are no GPUs
  if (vendor_id == 0x10de && display) return "NVIDIA";
  if (vendor_id == 0x1002 && (display || accelerator)) return "AMD";
  return vendor_id == 0x8086 && display ? "Intel" : nullptr;
}

std::vector<GpuDevice> read_gpus(hwloc_topology_t tree) {
  std::vector<GpuDevice> gpus;
  for (const auto* device : objects_of(tree, HWLOC_OBJ_PCI_DEVICE)) {
    const auto& pci = device->attr->pcidev;
    const char* vendor = gpu_vendor(pci.vendor_id, pci.class_id);
    if (vendor == nullptr) continue;
    const auto* near = device;
    while (near->nodeset == nullptr) near = near->parent;
    gpus.push_back({vendor, info_value({device->infos, device->infos_count}, "PCIDevice"),
                    fmt::format("{:04x}:{:04x}", pci.vendor_id, pci.device_id),
                    fmt::format("{:04x}:{:02x}:{:02x}.{:x}", pci.domain, pci.bus, pci.dev, pci.func),
                    members_of(near->nodeset)});
  }
  std::ranges::sort(gpus, {}, &GpuDevice::pci_address);
  return gpus;
}

#undef CATKIT_HWLOC

Topology read_topology(GpuSearch search) {
  const auto tree = load_tree(search);
  Topology topology{.sockets = cpus_by(tree.get(), HWLOC_OBJ_PACKAGE, HWLOC_OBJ_MACHINE),
                    .cores = cpus_by(tree.get(), HWLOC_OBJ_CORE, HWLOC_OBJ_PU),
                    .numa_nodes = read_numa_nodes(tree.get()),
                    .gpus = read_gpus(tree.get())};
  topology.core_types = read_core_types(tree.get(), topology);
  topology.caches = read_caches(tree.get(), topology);
  return topology;
}

}  // namespace

const Topology& host_topology(GpuSearch search) {
  const OwnLoading loading;
  // Never freed, since reports use them at exit.
  static const Topology* whole = nullptr;
  static const Topology* without_gpus = nullptr;
  auto& known = search == GpuSearch::needed || whole != nullptr ? whole : without_gpus;
  if (known == nullptr) known = new Topology(read_topology(search));
  return *known;
}

bool has_cpu(const CpuList& cpus, int cpu) { return std::ranges::binary_search(cpus, cpu); }

std::vector<CacheGroup> caches_of(const Topology& topology, int cpu) {
  auto caches = topology.caches;
  std::erase_if(caches, [&](const CacheGroup& cache) { return !has_cpu(cache.cpus, cpu); });
  return caches;
}

}  // namespace catkit
