// The catalog's sources, each read on first use, and the listings made from them.
#include <fmt/core.h>
#include <linux/perf_event.h>

#include <algorithm>
#include <set>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/components/perf/catalog.hpp"
#include "catkit/components/perf/event_list.hpp"
#include "catkit/components/support/fork.hpp"

namespace catkit {
namespace {

struct TopdownShare {
  std::string_view name, description, event;
  std::string_view less = {};  ///< a level 2 share that has no counter is its parent less its sibling
};

constexpr TopdownShare topdown_shares[] = {
    {"RETIRING", "retired an operation", "retiring"},
    {"BAD_SPEC", "were lost to bad speculation", "bad-spec"},
    {"FE_BOUND", "the front end left empty", "fe-bound"},
    {"BE_BOUND", "the back end could not take", "be-bound"},
    {"HEAVY_OPS", "retired part of a long instruction", "heavy-ops"},
    {"LIGHT_OPS", "retired a short instruction", "retiring", "heavy-ops"},
    {"BR_MISPREDICT", "were lost to mispredicted branches", "br-mispredict"},
    {"MACHINE_CLEARS", "were lost to machine clears", "bad-spec", "br-mispredict"},
    {"FETCH_LAT", "were lost to fetch latency", "fetch-lat"},
    {"FETCH_BAND", "were lost to fetch bandwidth", "fe-bound", "fetch-lat"},
    {"MEM_BOUND", "waited for memory", "mem-bound"},
    {"CORE_BOUND", "waited for execution units", "be-bound", "mem-bound"},
};

}  // namespace

PerfCatalog& host_catalog() {
  const CatalogLock lock;
  static auto* const catalog = [] {  // outlives reports at exit
    std::vector<std::filesystem::path> lists;
    for (const auto path : split(setting("CATKIT_EVENT_LISTS"), ':')) {
      if (!path.empty()) lists.emplace_back(path);
    }
    return new PerfCatalog(system_root(), lists);
  }();
  return *catalog;
}

const std::vector<SysfsPmu>& PerfCatalog::pmus() {
  const CatalogLock lock;
  if (!pmus_) pmus_ = read_sysfs_pmus(root_);
  return *pmus_;
}

std::vector<const SysfsPmu*> PerfCatalog::core_pmus() {
  std::vector<const SysfsPmu*> cores;
  for (const auto& pmu : pmus()) {
    if (pmu.core) cores.push_back(&pmu);
  }
  return cores;
}

const SysfsPmu* PerfCatalog::core_pmu_of(int cpu) {
  for (const auto* core : core_pmus()) {
    if (core->covers(cpu)) return core;
  }
  return nullptr;
}

Cpu PerfCatalog::cpu_of(const SysfsPmu* core) {
  const int number = core == nullptr || core->cpus.empty() ? 0 : core->cpus.front();
  return parse_cpu(read_system_file(root_ / "proc/cpuinfo").value_or(""), number);
}

const std::vector<NamedEvent>& PerfCatalog::sysfs_events(const SysfsPmu& pmu) {
  if (!sysfs_events_.contains(&pmu)) sysfs_events_[&pmu] = read_sysfs_events(pmu);
  return sysfs_events_[&pmu];
}

const std::vector<NamedEvent>& PerfCatalog::listed_events(const SysfsPmu& pmu) {
  if (!event_lists_.empty() && listed_events_.empty()) listed_events_ = read_event_lists(event_lists_, *this);
  static const std::vector<NamedEvent> none;
  const auto found = listed_events_.find(&pmu);
  return found == listed_events_.end() ? none : found->second;
}

std::vector<std::string> PerfCatalog::libpfm_tables(const SysfsPmu* core) {
  if (libpfm_tables_.contains(core)) return libpfm_tables_[core];
  // libpfm4 knows a machine by its first CPU. It has a table for another core type only if that table's
  // events come out with the PMU's own type.
  const auto serves_core = [&](const PfmPmu& table) {
    if (core == nullptr || !hybrid() || table.architectural) return true;
    for (const auto& name : pfm_names(table.name)) {
      const auto encoding = pfm_encode(table.name + "::" + name.name);
      if (encoding.outcome != PfmOutcome::encoded) continue;
      if (encoding.type == core->type) return true;
      return encoding.type == PERF_TYPE_RAW && cpu_of(core).id.starts_with("arm") &&
             cpu_of(core).id == cpu_of(nullptr).id;
    }
    return false;
  };
  std::vector<std::string> tables;
  for (const bool architectural : {false, true}) {
    for (const auto& table : pfm_pmus()) {
      if (table.present && table.core && table.architectural == architectural && serves_core(table))
        tables.push_back(table.name);
    }
  }
  return libpfm_tables_[core] = tables;
}

std::string PerfCatalog::libpfm_name(const SysfsPmu* core) {
  const CatalogLock lock;
  const auto tables = libpfm_tables(core);
  return tables.empty() || find_pfm_pmu(tables.front())->architectural ? "" : tables.front();
}

std::vector<EventInfo> PerfCatalog::events_of(const SysfsPmu& pmu) {
  const CatalogLock lock;
  std::vector<EventInfo> events;
  std::set<std::string> encodings;
  std::set<std::string> names;
  const auto add = [&](const std::string& name, const auto& encode, bool always = false) {
    if (!names.insert(lower(name)).second) return;
    std::optional<PerfEvent> event;
    try {
      event = encode();
    } catch (const Error&) {
      return;  // it needs a value from the user or a term that this kernel lacks, or its encoding is wrong
    }
    if (!event || (!encodings.insert(event->info.encoding).second && !always)) return;
    event->info.name = pmu.core && !hybrid() ? name : fmt::format("{}/{}/", pmu.name, name);
    events.push_back(std::move(event->info));
  };
  for (const auto& named : listed_events(pmu)) add(named.name, [&] { return from_named(pmu, named); });
  for (const auto& table : pmu.core ? libpfm_tables(&pmu) : std::vector<std::string>{}) {
    auto known = pfm_names(table);
    std::stable_partition(known.begin(), known.end(),
                          [](const PfmName& name) { return !name.alias && !name.needs_mask; });
    for (const auto& name : known) add(name.name, [&] { return find_on(&pmu, name.name); });
  }
  for (const auto& named : sysfs_events(pmu))
    add(
        named.name, [&] { return from_named(pmu, named); }, find_generic_event(named.name) == nullptr);
  return events;
}

std::vector<EventInfo> PerfCatalog::topdown_events() {
  std::vector<EventInfo> events;
  for (const auto* core : core_pmus()) {
    if (find_named(*core, "slots") == nullptr) continue;
    const auto term = [&](std::string_view event) {
      return fmt::format("{{{}/topdown-{}/}}", core->name, event);
    };
    const auto all = fmt::format("{} + {} + {} + {}", term("retiring"), term("bad-spec"), term("fe-bound"),
                                 term("be-bound"));
    for (const auto& share : topdown_shares) {
      const auto needed = share.less.empty() ? share.event : share.less;
      if (find_named(*core, fmt::format("topdown-{}", needed)) == nullptr) continue;
      const auto part = share.less.empty() ? term(share.event) : term(share.event) + " - " + term(share.less);
      events.push_back({.name = fmt::format("TOPDOWN_{}_PERC", share.name),
                        .description = fmt::format("The share of pipeline slots that {}", share.description),
                        .unit = "%",
                        .formula = fmt::format("100 * ({}) / ({})", part, all)});
    }
  }
  return events;
}

std::vector<EventInfo> PerfCatalog::events() {
  const CatalogLock lock;
  auto events = transformed(generic_events(), &PerfEvent::info);
  for (auto& event : topdown_events()) events.push_back(std::move(event));
  for (const auto& pmu : pmus()) {
    for (auto& event : events_of(pmu)) {
      if (find_generic_event(event.name) == nullptr) events.push_back(std::move(event));
    }
  }
  return events;
}

}  // namespace catkit
