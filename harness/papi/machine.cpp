#include "catkit/harness/papi/machine.hpp"

#include <fmt/core.h>
#include <link.h>
#include <unistd.h>

#include <climits>

#include "catkit/base/cpu.hpp"
#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/component.hpp"
#include "catkit/components/perf/probe.hpp"
#include "catkit/components/perf/sysfs_pmu.hpp"
#include "catkit/components/support/fork.hpp"
#include "catkit/components/sysdetect/host_topology.hpp"
#include "catkit/harness/engine/timers.hpp"
#include "catkit/harness/papi/library.hpp"

namespace catkit::papi {
namespace {

/// The first number on the first line of a /proc file that starts with `key`; 0 if there is none.
double field_number(std::string_view text, std::string_view key) {
  return parse_number(proc_field(text, key)).value_or(0);
}

std::string cpu_file(int cpu, const std::string& name) {
  return read_system_file(system_root() / fmt::format("sys/devices/system/cpu/cpu{}", cpu) / name)
      .value_or("");
}

int leading_integer(std::string_view text, int base = 10) {
  return static_cast<int>(std::strtol(std::string(text).c_str(), nullptr, base));
}

/// Where Linux does not know the core's clock, this is the rate of PAPI_get_real_cyc.
int top_megahertz() {
  static const int megahertz = [] {
    const int cpu = online_cpus(system_root()).at(0);
    if (const int kilohertz = leading_integer(cpu_file(cpu, "cpufreq/cpuinfo_max_freq")))
      return kilohertz / 1000;
#if defined(__aarch64__)
    std::uint64_t hertz = 0;
    asm("mrs %0, cntfrq_el0" : "=r"(hertz));
    return static_cast<int>(hertz / 1'000'000);
#else
    return static_cast<int>(field_number(read_system_file("/proc/cpuinfo").value_or(""), "cpu MHz"));
#endif
  }();
  return megahertz;
}

void put_topology(PAPI_hw_info_t& info, const Topology& topology) {
  const auto cores = static_cast<int>(topology.cores.size());
  info.nnodes = static_cast<int>(topology.numa_nodes.size());
  info.totalcpus = topology.cpu_count();
  info.sockets = static_cast<int>(topology.sockets.size());
  info.cores = cores / info.sockets;
  info.threads = (info.totalcpus + cores - 1) / cores;
  info.ncpu = std::max(info.totalcpus / info.nnodes, 1);
}

void put_cache(PAPI_mh_info_t& hierarchy, const CacheGroup& group) {
  if (group.level < 1 || group.level > PAPI_MAX_MEM_HIERARCHY_LEVELS) return;
  constexpr int fully_associative = SHRT_MAX;
  PAPI_mh_cache_info_t cache{.type = group.holds == "data"           ? PAPI_MH_TYPE_DATA
                                     : group.holds == "instructions" ? PAPI_MH_TYPE_INST
                                                                     : PAPI_MH_TYPE_UNIFIED,
                             .size = static_cast<int>(std::min<std::int64_t>(group.bytes, INT_MAX)),
                             .line_size = group.line_bytes,
                             .associativity = group.ways < 0 ? fully_associative : group.ways};
  if (cache.line_size != 0) cache.num_lines = cache.size / cache.line_size;
  auto& slots = hierarchy.level[group.level - 1].cache;
  auto* const slot = std::ranges::find(slots, PAPI_MH_TYPE_EMPTY, &PAPI_mh_cache_info_t::type);
  if (slot != std::end(slots)) *slot = cache;
  hierarchy.levels = std::max(hierarchy.levels, group.level);
}

void put_identity(PAPI_hw_info_t& info, int number) {
  const auto cpuinfo = read_system_file(system_root() / "proc/cpuinfo").value_or("");
  const auto cpu = parse_cpu(cpuinfo, number);
  const auto parts = split(cpu.id, '-');
  const bool arm = parts.at(0) == "arm";
  info.vendor = arm                             ? leading_integer(parts.at(1), 16)
                : parts.at(0) == "GenuineIntel" ? PAPI_VENDOR_INTEL
                : parts.at(0) == "AuthenticAMD" ? PAPI_VENDOR_AMD
                                                : PAPI_VENDOR_UNKNOWN;
  put_text(info.vendor_string, arm ? "ARM" : parts.at(0));
  put_text(info.model_string, cpu.name);
  info.model = info.cpuid_model = leading_integer(parts.at(2), 16);
  info.cpuid_family = static_cast<int>(field_number(cpuinfo, arm ? "CPU architecture" : "cpu family"));
  info.cpuid_stepping = static_cast<int>(field_number(cpuinfo, arm ? "CPU revision" : "stepping"));
  info.revision = static_cast<float>(info.cpuid_stepping);
}

PAPI_hw_info_t read_processor() {
  PAPI_hw_info_t info{};
  const auto cpus = online_cpus(system_root());
  put_identity(info, cpus.at(0));
  info.cpu_max_mhz = info.clock_mhz = top_megahertz();
  info.mhz = static_cast<float>(info.cpu_max_mhz);
  const int slowest = leading_integer(cpu_file(cpus.front(), "cpufreq/cpuinfo_min_freq")) / 1000;
  info.cpu_min_mhz = slowest != 0 ? slowest : info.cpu_max_mhz;
  const auto hypervisor = hypervisor_name();
  info.virtualized = hypervisor.empty() ? 0 : 1;
  put_text(info.virtual_vendor_string, hypervisor);
  return info;
}

/// The program first, and then its shared libraries.
std::vector<PAPI_address_map_t> loaded_objects() {
  std::vector<PAPI_address_map_t> objects;
  const auto add = [](dl_phdr_info* object, std::size_t, void* list) {
    PAPI_address_map_t map{};
    put_text(map.name, object->dlpi_name);
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD) continue;
      const auto at = [&](std::size_t offset) {
        return reinterpret_cast<vptr_t>(object->dlpi_addr + segment.p_vaddr + offset);
      };
      if ((segment.p_flags & PF_X) != 0) {
        if (map.text_start == nullptr) map.text_start = at(0);
        map.text_end = at(segment.p_memsz);
      } else if ((segment.p_flags & PF_W) != 0) {
        if (map.data_start == nullptr) map.data_start = at(0);
        map.data_end = map.bss_start = at(segment.p_filesz);
        map.bss_end = at(segment.p_memsz);
      }
    }
    static_cast<decltype(objects)*>(list)->push_back(map);
    return 0;
  };
  ::dl_iterate_phdr(add, &objects);
  return objects;
}

template <typename Info>
const Info* info_for_c(const Info& (*get)()) {
  return guarded_pointer([&] {
    require_init();
    return &get();
  });
}

}  // namespace

const PAPI_hw_info_t& processor_info() {
  static const auto info = read_processor();
  return info;
}

const PAPI_hw_info_t& hardware_info() {
  // Outside the initialiser below, which a thread that holds the CatalogLock may be waiting for.
  const auto& topology = host_topology(GpuSearch::needless);
  static const auto info = [&] {
    auto whole = processor_info();
    put_topology(whole, topology);
    for (const auto& cache : caches_of(topology, topology.cores.front().front()))
      put_cache(whole.mem_hierarchy, cache);
    return whole;
  }();
  return info;
}

const PAPI_exe_info_t& executable_info() {
  static const auto info = [] {
    const auto path = std::filesystem::read_symlink("/proc/self/exe");
    PAPI_exe_info_t program{.address_info = loaded_objects().at(0)};
    put_text(program.fullname, path.string());
    put_text(program.address_info.name, path.filename().string());
    return program;
  }();
  return info;
}

const PAPI_shlib_info_t& library_info() {
  auto objects = loaded_objects();
  std::erase_if(objects, [](const auto& map) { return map.name[0] == '\0' || map.text_start == nullptr; });
  const CatalogLock lock;
  static auto* const libraries = new std::vector<PAPI_address_map_t>;  // programs use it at exit
  static PAPI_shlib_info_t info;
  *libraries = std::move(objects);
  return info = {libraries->data(), static_cast<int>(libraries->size())};
}

extern "C" {

const PAPI_hw_info_t* PAPI_get_hardware_info() { return info_for_c(hardware_info); }
const PAPI_exe_info_t* PAPI_get_executable_info() { return info_for_c(executable_info); }
const PAPI_shlib_info_t* PAPI_get_shared_lib_info() { return info_for_c(library_info); }

int PAPI_get_dmem_info(PAPI_dmem_info_t* memory) {
  return guarded([&] {
    require_pointers(memory);
    const auto status = read_system_file("/proc/self/status").value_or("");
    require(!status.empty(), PAPI_ESYS, "/proc/self/status cannot be read");
    const auto field = [&](const char* key) { return static_cast<long long>(field_number(status, key)); };
    *memory = {.peak = field("VmPeak"),
               .size = field("VmSize"),
               .resident = field("VmRSS"),
               .high_water_mark = field("VmHWM"),
               .shared = field("RssFile") + field("RssShmem"),
               .text = field("VmExe"),
               .library = field("VmLib"),
               .heap = field("VmData"),
               .locked = field("VmLck"),
               .stack = field("VmStk"),
               .pagesize = ::getpagesize(),
               .pte = field("VmPTE")};
  });
}

long long PAPI_get_real_cyc() { return static_cast<long long>(real_ticks()); }
long long PAPI_get_real_nsec() { return real_time().count(); }
long long PAPI_get_real_usec() { return real_time().count() / 1000; }
long long PAPI_get_virt_nsec() { return thread_time().count(); }
long long PAPI_get_virt_usec() { return thread_time().count() / 1000; }

long long PAPI_get_virt_cyc() {
  const int megahertz = guarded(top_megahertz);
  return megahertz < 0 ? megahertz : PAPI_get_virt_usec() * megahertz;
}
}

}  // namespace catkit::papi
