#include "catkit/components/perf/event.hpp"

#include <linux/perf_event.h>

#include "catkit/base/text.hpp"

namespace catkit {
namespace {

struct GenericRow {
  std::string_view name;
  std::uint64_t config;
  std::string_view description;
};

constexpr GenericRow hardware_rows[] = {
    {"cycles", PERF_COUNT_HW_CPU_CYCLES, "Core cycles"},
    {"instructions", PERF_COUNT_HW_INSTRUCTIONS, "Instructions retired"},
    {"cache-references", PERF_COUNT_HW_CACHE_REFERENCES, "Accesses to a cache that the kernel chooses"},
    {"cache-misses", PERF_COUNT_HW_CACHE_MISSES, "Misses in a cache that the kernel chooses"},
    {"branches", PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "Branch instructions retired"},
    {"branch-misses", PERF_COUNT_HW_BRANCH_MISSES, "Mispredicted branches"},
    {"bus-cycles", PERF_COUNT_HW_BUS_CYCLES, "Bus cycles"},
    {"stalled-cycles-frontend", PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, "Cycles stalled in the front end"},
    {"stalled-cycles-backend", PERF_COUNT_HW_STALLED_CYCLES_BACKEND, "Cycles stalled in the back end"},
    {"ref-cycles", PERF_COUNT_HW_REF_CPU_CYCLES,
     "Cycles of a clock that does not follow the core's frequency"},
};

constexpr GenericRow software_rows[] = {
    {"cpu-clock", PERF_COUNT_SW_CPU_CLOCK, "Time on a CPU's clock, in user and kernel mode alike"},
    {"task-clock", PERF_COUNT_SW_TASK_CLOCK, "Time that the task ran, in user and kernel mode alike"},
    {"page-faults", PERF_COUNT_SW_PAGE_FAULTS, "Page faults"},
    {"minor-faults", PERF_COUNT_SW_PAGE_FAULTS_MIN, "Page faults that needed no I/O"},
    {"major-faults", PERF_COUNT_SW_PAGE_FAULTS_MAJ, "Page faults that needed I/O"},
    {"context-switches", PERF_COUNT_SW_CONTEXT_SWITCHES,
     "Context switches; needs the right to count the kernel"},
    {"cpu-migrations", PERF_COUNT_SW_CPU_MIGRATIONS,
     "Moves to another CPU; needs the right to count the kernel"},
    {"cgroup-switches", PERF_COUNT_SW_CGROUP_SWITCHES,
     "Context switches to another cgroup; needs the right to count the kernel"},
    {"alignment-faults", PERF_COUNT_SW_ALIGNMENT_FAULTS, "Unaligned accesses that the kernel fixed up"},
    {"emulation-faults", PERF_COUNT_SW_EMULATION_FAULTS, "Instructions that the kernel emulated"},
};

constexpr GenericRow cache_rows[] = {
    {"L1-dcache", PERF_COUNT_HW_CACHE_L1D, "level 1 data cache"},
    {"L1-icache", PERF_COUNT_HW_CACHE_L1I, "level 1 instruction cache"},
    {"LLC", PERF_COUNT_HW_CACHE_LL, "last-level cache"},
    {"dTLB", PERF_COUNT_HW_CACHE_DTLB, "data TLB"},
    {"iTLB", PERF_COUNT_HW_CACHE_ITLB, "instruction TLB"},
    {"branch", PERF_COUNT_HW_CACHE_BPU, "branch predictor"},
    {"node", PERF_COUNT_HW_CACHE_NODE, "local memory"},
};

struct CacheOperation {
  std::string_view one, many;
  std::uint64_t config;
};
constexpr CacheOperation cache_operations[] = {{"load", "loads", PERF_COUNT_HW_CACHE_OP_READ},
                                               {"store", "stores", PERF_COUNT_HW_CACHE_OP_WRITE},
                                               {"prefetch", "prefetches", PERF_COUNT_HW_CACHE_OP_PREFETCH}};

using OtherName = std::pair<std::string_view, std::string_view>;
constexpr OtherName perf_aliases[] = {{"cpu-cycles", "cycles"},
                                      {"branch-instructions", "branches"},
                                      {"idle-cycles-frontend", "stalled-cycles-frontend"},
                                      {"idle-cycles-backend", "stalled-cycles-backend"},
                                      {"faults", "page-faults"},
                                      {"cs", "context-switches"},
                                      {"migrations", "cpu-migrations"}};

/// x86 lists the generic events in sysfs under perf's names, and Arm under the architecture's.
constexpr OtherName arm_generic_names[] = {{"cpu_cycles", "cycles"},
                                           {"inst_retired", "instructions"},
                                           {"l1d_cache", "cache-references"},
                                           {"l1d_cache_refill", "cache-misses"},
                                           {"br_retired", "branches"},
                                           {"br_mis_pred", "branch-misses"},
                                           {"bus_cycles", "bus-cycles"},
                                           {"stall_frontend", "stalled-cycles-frontend"},
                                           {"stall_backend", "stalled-cycles-backend"}};

PerfEvent generic_event(std::uint32_t type, std::uint64_t config, const std::string& name, std::string what) {
  PerfEvent event{.info = {.name = name, .description = std::move(what), .encoding = name, .generic = name},
                  .type = type,
                  .config = {config},
                  .core = type != PERF_TYPE_SOFTWARE};
  if (event.core) return event;
  if (name.ends_with("-clock")) event.info.unit = "ns";
  // These happen in the kernel, and would read zero in user mode.
  if (config == PERF_COUNT_SW_CONTEXT_SWITCHES || config == PERF_COUNT_SW_CPU_MIGRATIONS ||
      config == PERF_COUNT_SW_CGROUP_SWITCHES)
    event.mode = Mode::both;
  return event;
}

std::vector<PerfEvent> make_generic_events() {
  std::vector<PerfEvent> events;
  const auto add = [&](std::uint32_t type, const GenericRow& row) {
    events.push_back(generic_event(type, row.config, std::string(row.name), std::string(row.description)));
  };
  for (const auto& row : software_rows) add(PERF_TYPE_SOFTWARE, row);
  for (const auto& row : hardware_rows) add(PERF_TYPE_HARDWARE, row);
  for (const auto& cache : cache_rows) {
    for (const auto& operation : cache_operations) {
      const auto config = cache.config | operation.config << 8;
      const auto name = std::string(cache.name) + "-";
      const auto what = "The kernel's choice of event for " + std::string(cache.description) + " ";
      const std::string many(operation.many);
      const std::string one(operation.one);
      events.push_back(generic_event(PERF_TYPE_HW_CACHE, config, name + many, what + many));
      events.push_back(generic_event(PERF_TYPE_HW_CACHE, config | PERF_COUNT_HW_CACHE_RESULT_MISS << 16,
                                     name + one + "-misses", what + one + " misses"));
    }
  }
  return events;
}

/// Whether it is given by its bits, on a core PMU that has this field.
bool has_core_field(const PerfEvent& event, std::string_view field) {
  return event.core && event.pmu != nullptr && event.type == event.pmu->type &&
         event.pmu->format.contains(field);
}

bool on_intel_core(const PerfEvent& event) { return has_core_field(event, "frontend"); }

}  // namespace

bool PerfEvent::has_modes() const { return core || (type < PERF_TYPE_MAX && !is_uncore()); }

const std::vector<PerfEvent>& generic_events() {
  static const auto* const events = new std::vector(make_generic_events());  // outlives reports at exit
  return *events;
}

const PerfEvent* find_generic_event(std::string_view name) {
  if (const auto* alias = find_ignoring_case(perf_aliases, name, &OtherName::first)) name = alias->second;
  return find_ignoring_case(
      generic_events(), name, [](auto& event) -> auto& { return event.info.name; });
}

std::string generic_name_of(std::string_view sysfs_name) {
  for (const auto& [arm_name, generic] : arm_generic_names) {
    if (sysfs_name == arm_name) return std::string(generic);
  }
  const auto* event = find_generic_event(sysfs_name);
  return event != nullptr ? event->info.name : "";
}

bool counts_any_thread(const PerfEvent& event) {
  return has_core_field(event, "any") && event.pmu->format.at("any").get(event.config) != 0;
}

bool has_pseudo_encoding(const PerfEvent& event) {
  return has_core_field(event, "pc") && event.config[0] != 0 &&
         (event.config[0] & ~Encoding::unit_mask_bits) == 0;
}

bool is_topdown_slots(const PerfEvent& event) {
  return on_intel_core(event) && event.config[0] == topdown_slots_config;
}

bool is_topdown_metric(const PerfEvent& event) {
  constexpr std::uint64_t metric_number = 0x0700;  // event 0, unit masks 0x80 to 0x87
  return on_intel_core(event) && (event.config[0] & ~metric_number) == 0x8000;
}

}  // namespace catkit
