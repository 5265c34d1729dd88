#include "catkit/harness/papi/components.hpp"

#include <sched.h>

#include "catkit/base/installation.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/perf/catalog.hpp"
#include "catkit/components/perf/overflow.hpp"
#include "catkit/components/perf/probe.hpp"
#include "catkit/components/support/fork.hpp"
#include "catkit/harness/papi/codes.hpp"
#include "catkit/harness/papi/library.hpp"
#include "catkit/harness/presets/standard.hpp"

namespace catkit::papi {
namespace {

/// All of it is found out when it is first asked for, which keeps initialisation short.
struct ComponentState {
  bool disabled = false;
  Defaults defaults;
  std::optional<std::map<int, int>> listing;
  int counters = 0;
  PAPI_component_info_t info{};
  std::vector<std::string> pmus;
};

ComponentState& state_of(int component) {
  static auto* const all = new std::vector<ComponentState>(components().size());  // programs keep pointers
  require_component(component);
  return (*all)[component];
}

void describe_perf(ComponentState& state) {
  auto& info = state.info;
  for (std::size_t i = 0; i < standard_presets().names.size(); ++i)
    info.num_preset_events += is_available(PAPI_PRESET_MASK | static_cast<int>(i)) ? 1 : 0;
  info.available_domains = PAPI_DOM_USER | PAPI_DOM_KERNEL;
  info.available_granularities = PAPI_GRN_THR | PAPI_GRN_PROC | PAPI_GRN_SYS | PAPI_GRN_SYS_CPU;
  info.hardware_intr_sig = overflow_signal();
  info.hardware_intr = info.kernel_multiplex = info.attach = info.cpu = info.inherit = 1;
  info.attach_must_ptrace = 1;  // programs take this to mean that they should stop their target first
  state.pmus.clear();
  for (const auto* core : host_catalog().core_pmus()) {
    const auto name = host_catalog().libpfm_name(core);
    state.pmus.push_back(name.empty() ? core->name : name);
  }
  for (std::size_t i = 0; i < state.pmus.size(); ++i) info.pmu_names[i] = state.pmus[i].data();
}

int index_of_component(const char* name) {
  require_pointers(name);
  if (is_perf(name)) return 0;
  const auto* component = find_ignoring_case(components(), name, &RegisteredComponent::name);
  require(component != nullptr, PAPI_ENOCMP, "no component has that name");
  return static_cast<int>(component - components().data());
}

}  // namespace

bool is_perf(std::string_view name) { return name == "perf_event" || name == "perf_event_uncore"; }

std::string_view component_name(int component) {
  return component == 0 ? "perf_event" : components()[component].name;
}

int component_of(const Event& event) {
  return event.component != nullptr ? static_cast<int>(event.component - components().data()) : 0;
}

void require_component(int component) {
  require(component >= 0 && component < PAPI_num_components(), PAPI_ENOCMP, "no component has that index");
}

bool is_disabled(int component) { return state_of(component).disabled; }

Defaults defaults_of(int component) { return state_of(component).defaults; }

void set_defaults(int component, Defaults defaults) {
  auto& state = state_of(component);
  state.defaults = defaults;
  state.info.default_domain = defaults.domain;
  state.info.default_granularity = defaults.granularity;
}

const std::map<int, int>& listing_of(int component, bool afresh) {
  auto& state = state_of(component);
  if (state.listing && !afresh) return *state.listing;
  const auto& source = components()[component];
  auto events = state.disabled || source.get().absence() ? std::vector<EventInfo>{} : list_events(source);
  // Programs take the first events that open to be the CPU's own.
  std::stable_partition(events.begin(), events.end(),
                        [](const EventInfo& event) { return find_generic_event(event.name) == nullptr; });
  std::map<int, int> listing;
  int previous = 0;
  for (const auto& event : events) {
    const int code = native_code(event.name);
    if (code != previous && !listing.contains(code)) listing[std::exchange(previous, code)] = code;
  }
  return state.listing.emplace(std::move(listing));
}

int counters_of(int component) {
  const CatalogLock lock;
  auto& state = state_of(component);
  if (state.disabled) return 0;
  if (component != 0) return static_cast<int>(listing_of(component, false).size());
  // A running set hides counters from the trial, so keep the most that were ever free.
  return state.counters = std::max(state.counters, static_cast<int>(probe_counters(::sched_getcpu()).usable));
}

const PAPI_component_info_t& component_info(int component) {
  const CatalogLock lock;
  auto& state = state_of(component);
  auto& info = state.info;
  if (info.initialized != 0) return info;
  const auto& source = components()[component];
  info = {.CmpIdx = component,
          .default_domain = state.defaults.domain,
          .available_domains = PAPI_DOM_USER,
          .default_granularity = state.defaults.granularity,
          .available_granularities = PAPI_GRN_THR};
  put_text(info.name, component_name(component));
  put_text(info.short_name, source.name);
  put_text(info.description, source.description);
  put_text(info.version, version());
  if (state.disabled) {
    info.disabled = PAPI_ECMP_DISABLED;
    put_text(info.disabled_reason, "the program disabled it");
  } else if (init_level == PAPI_NOT_INITED) {
    return info;
  } else if (const auto absence = source.get().absence()) {
    info.disabled = absence->status() == Status::denied ? PAPI_EPERM : PAPI_ECMP;
    put_text(info.disabled_reason, absence->what());
  } else {
    info.num_native_events = static_cast<int>(listing_of(component, true).size());
    info.num_cntrs = counters_of(component);
    info.num_mpx_cntrs = std::max(most_multiplexed, info.num_cntrs);
    if (component == 0) describe_perf(state);
    info.initialized = 1;
  }
  return info;
}

void reset_components() {
  for (int component = 0; component < PAPI_num_components(); ++component) {
    auto& state = state_of(component);
    state.disabled = false;
    state.defaults = {};
    state.listing.reset();
    state.info.initialized = 0;
  }
}

extern "C" {

int PAPI_num_components() { return static_cast<int>(components().size()); }

const PAPI_component_info_t* PAPI_get_component_info(int component) {
  return guarded_pointer([&] { return &component_info(component); });
}

int PAPI_get_component_index(const char* name) {
  return guarded([&] { return index_of_component(name); });
}

int PAPI_num_cmp_hwctrs(int component) { return PAPI_get_cmp_opt(PAPI_MAX_HWCTRS, nullptr, component); }
int PAPI_num_hwctrs() { return PAPI_num_cmp_hwctrs(0); }

int PAPI_disable_component(int component) {
  return guarded([&] {
    const CatalogLock lock;
    require(init_level == PAPI_NOT_INITED, PAPI_ENOINIT, "components are disabled before PAPI_library_init");
    state_of(component).disabled = true;
  });
}

int PAPI_disable_component_by_name(const char* name) {
  return guarded([&] { return PAPI_disable_component(index_of_component(name)); });
}
}

}  // namespace catkit::papi
