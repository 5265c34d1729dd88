// PAPI's options, put into the engine's terms.
#include <fmt/core.h>
#include <sched.h>

#include "catkit/components/perf/sysfs_pmu.hpp"
#include "catkit/harness/papi/codes.hpp"
#include "catkit/harness/papi/components.hpp"
#include "catkit/harness/papi/machine.hpp"
#include "catkit/harness/papi/sets.hpp"

namespace catkit::papi {
namespace {

/// PAPI's software multiplexing and overflows run on a timer. Nothing here does, so this is only kept.
PAPI_itimer_option_t unused_timer{.itimer_num = 2, .itimer_sig = SIGPROF, .ns = 10'000'000};

void require_domain(int domain, int code) {
  require((domain & (PAPI_DOM_USER | PAPI_DOM_KERNEL)) != 0 && (domain & ~PAPI_DOM_ALL) == 0, code,
          "a domain needs PAPI_DOM_USER or PAPI_DOM_KERNEL");
}

Set& changeable_set(int handle) {
  auto& set = set_of(handle);
  set.require_assigned();
  set.require_stopped();
  return set;
}

void apply_options(Set& set, const CountOptions& options, int domain, int granularity, int attachment) {
  const auto wanted = options_for(options, domain, granularity, attachment);
  set.reconfigure([&] { set.events.set_options(wanted); });
  set.domain = domain;
  set.granularity = granularity;
  set.attachment = attachment;
}

void attach_set(Set& set, int attachment, Target target, int id) {
  require(set.attachment == 0 || set.attachment == attachment, PAPI_EINVAL,
          "a set cannot be attached to both a thread and a CPU");
  auto options = set.events.options();
  options.scope.target = target;
  options.scope.id = id;
  apply_options(set, options, set.domain, set.granularity, attachment);
}

void change_defaults(int component, std::optional<int> domain, std::optional<int> granularity) {
  require_init();
  const CatalogLock lock;
  const auto defaults = defaults_of(component);
  const Defaults wanted{domain.value_or(defaults.domain), granularity.value_or(defaults.granularity)};
  options_for({}, wanted.domain, wanted.granularity, 0);  // throws for a bad one
  set_defaults(component, wanted);
}

void set_option(int option, const PAPI_option_t& value) {
  switch (option) {
    case PAPI_DOMAIN: {
      require_domain(value.domain.domain, PAPI_EINVAL_DOM);
      auto& set = changeable_set(value.domain.eventset);
      return apply_options(set, set.events.options(), value.domain.domain, set.granularity, set.attachment);
    }
    case PAPI_GRANUL: {
      auto& set = changeable_set(value.granularity.eventset);
      return apply_options(set, set.events.options(), set.domain, value.granularity.granularity,
                           set.attachment);
    }
    case PAPI_INHERIT: {
      auto& set = changeable_set(value.inherit.eventset);
      auto options = set.events.options();
      options.scope.inherit = value.inherit.inherit != PAPI_INHERIT_NONE;
      return apply_options(set, options, set.domain, set.granularity, set.attachment);
    }
    case PAPI_MULTIPLEX: {
      auto& set = changeable_set(value.multiplex.eventset);
      auto options = set.events.options();
      require(!std::exchange(options.multiplex, true), PAPI_EINVAL, "the set is already multiplexed");
      return apply_options(set, options, set.domain, set.granularity, set.attachment);
    }
    case PAPI_ATTACH: {
      auto& set = changeable_set(value.attach.eventset);
      const auto thread = value.attach.tid;
      require(set.attachment == 0, PAPI_EINVAL, "the set is already attached");
      require(thread != 0 && std::filesystem::exists(fmt::format("/proc/{}", thread)), PAPI_EINVAL,
              "no thread has that id");
      return attach_set(set, PAPI_ATTACHED, Target::thread, static_cast<int>(thread));
    }
    case PAPI_CPU_ATTACH: {
      auto& set = changeable_set(value.cpu.eventset);
      const int cpu = static_cast<int>(value.cpu.cpu_num);
      require(std::ranges::count(online_cpus(system_root()), cpu) != 0, PAPI_EINVAL,
              "that CPU is not online");
      return attach_set(set, PAPI_CPU_ATTACHED, Target::cpu, cpu);
    }
    case PAPI_DETACH: {
      auto& set = changeable_set(value.attach.eventset);
      require(set.attachment == PAPI_ATTACHED, PAPI_EINVAL, "the set is not attached");
      return apply_options(set, set.events.options(), set.domain, set.granularity, 0);
    }
    // Programs often leave def_cidx unset, so these are for component 0; the _cmp_ calls reach the others.
    case PAPI_DEFDOM:
      return change_defaults(0, value.defdomain.domain, {});
    case PAPI_DEFGRN:
      return change_defaults(0, {}, value.defgranularity.granularity);
    case PAPI_DEF_ITIMER:
      unused_timer = value.itimer;
      return;
    case PAPI_DEF_ITIMER_NS:
      unused_timer.ns = value.itimer.ns;
      return;
    case PAPI_DEF_MPX_NS:
      unused_timer.ns = value.multiplex.ns;
      return;
    case PAPI_USER_EVENTS_FILE:
      require_pointers(value.events_file);
      return load_table(value.events_file);
    case PAPI_DATA_ADDRESS:
    case PAPI_INSTR_ADDRESS:
      fail(PAPI_ENOSUPP, "counting cannot be limited to a range of addresses");
    default:
      fail(PAPI_EINVAL, "that option cannot be set");
  }
}

int fill_option(int option, PAPI_option_t& value, int component) {
  switch (option) {
    case PAPI_DOMAIN:
      value.domain.domain = set_of(value.domain.eventset).domain;
      break;
    case PAPI_GRANUL:
      value.granularity.granularity = set_of(value.granularity.eventset).granularity;
      break;
    case PAPI_INHERIT:
      value.inherit.inherit = set_of(value.inherit.eventset).events.options().scope.inherit ? 1 : 0;
      break;
    case PAPI_MULTIPLEX:
      value.multiplex.ns = unused_timer.ns;
      value.multiplex.flags = PAPI_MULTIPLEX_DEFAULT;
      return set_of(value.multiplex.eventset).events.options().multiplex ? 1 : 0;
    case PAPI_ATTACH:
    case PAPI_DETACH: {
      const auto& set = set_of(value.attach.eventset);
      const bool attached = set.attachment == PAPI_ATTACHED;
      value.attach.tid = attached ? set.events.options().scope.id : 0;
      return attached == (option == PAPI_ATTACH) ? 1 : 0;
    }
    case PAPI_CPU_ATTACH: {
      const auto& set = set_of(value.cpu.eventset);
      const bool attached = set.attachment == PAPI_CPU_ATTACHED;
      value.cpu.cpu_num = attached ? set.events.options().scope.id : 0;
      return attached ? 1 : 0;
    }
    case PAPI_DEBUG:
      value.debug = {debug_level, debug_handler};
      break;
    case PAPI_DEF_ITIMER:
    case PAPI_DEF_ITIMER_NS:
      value.itimer = unused_timer;
      break;
    case PAPI_DEF_MPX_NS:
      value.multiplex.ns = unused_timer.ns;
      break;
    case PAPI_PRELOAD:
      value.preload = {"LD_PRELOAD", ' ', "LD_LIBRARY_PATH", ':'};
      break;
    case PAPI_HWINFO:
      value.hw_info = const_cast<PAPI_hw_info_t*>(&hardware_info());
      break;
    case PAPI_EXEINFO:
      value.exe_info = const_cast<PAPI_exe_info_t*>(&executable_info());
      break;
    case PAPI_SHLIBINFO:
      value.shlib_info = const_cast<PAPI_shlib_info_t*>(&library_info());
      break;
    case PAPI_COMPONENTINFO:
      value.cmp_info = const_cast<PAPI_component_info_t*>(&component_info(component));
      break;
    default:
      fail(PAPI_EINVAL, "that option cannot be read");
  }
  return PAPI_OK;
}

int get_option(int option, PAPI_option_t* value, int component) {
  if (option == PAPI_LIB_VERSION) return PAPI_VERSION;
  if (option != PAPI_DEBUG) require_init();
  require_component(component);
  const CatalogLock lock;
  switch (option) {
    case PAPI_CLOCKRATE:
      return processor_info().cpu_max_mhz;
    case PAPI_MAX_CPUS:
      return hardware_info().ncpu;
    case PAPI_MAX_HWCTRS:
      return counters_of(component);
    case PAPI_MAX_MPX_CTRS:
      return component == 0 ? most_multiplexed : std::max(most_multiplexed, counters_of(component));
    case PAPI_DEFDOM:
      return defaults_of(component).domain;
    case PAPI_DEFGRN:
      return defaults_of(component).granularity;
    default:
      require_pointers(value);
      return fill_option(option, *value, component);
  }
}

}  // namespace

CountOptions options_for(CountOptions options, int domain, int granularity, int attachment) {
  const bool user = (domain & PAPI_DOM_USER) != 0;
  const bool kernel = (domain & PAPI_DOM_KERNEL) != 0;
  require_domain(domain, PAPI_EINVAL);
  auto& scope = options.scope;
  scope.mode = user && kernel ? Mode::both : user ? Mode::user : Mode::kernel;

  require(granularity != PAPI_GRN_PROCG, PAPI_ECMP, "Linux does not count process groups");
  const std::map<int, Target> targets{{PAPI_GRN_THR, Target::thread},
                                      {PAPI_GRN_PROC, Target::process},
                                      {PAPI_GRN_SYS, Target::cpu},
                                      {PAPI_GRN_SYS_CPU, Target::system}};
  require(targets.contains(granularity), PAPI_EINVAL, "there is no such granularity");
  if (attachment == 0) {
    scope.target = targets.at(granularity);
    scope.id = scope.target == Target::cpu ? ::sched_getcpu() : 0;
  } else if (attachment == PAPI_ATTACHED) {
    scope.target = granularity == PAPI_GRN_PROC ? Target::process : Target::thread;
  }
  return options;
}

extern "C" {

int PAPI_set_opt(int option, PAPI_option_t* value) {
  return guarded([&] {
    if (option != PAPI_DEBUG) require_init();
    require_pointers(value);
    if (option == PAPI_DEBUG) {
      debug_handler = value->debug.handler;
      return PAPI_set_debug(value->debug.level);
    }
    const CatalogLock lock;
    set_option(option, *value);
    return PAPI_OK;
  });
}

int PAPI_get_cmp_opt(int option, PAPI_option_t* value, int component) {
  return guarded([&] { return get_option(option, value, component); });
}

int PAPI_get_opt(int option, PAPI_option_t* value) { return PAPI_get_cmp_opt(option, value, 0); }

int PAPI_set_cmp_domain(int domain, int component) {
  return guarded([&] { change_defaults(component, domain, {}); });
}

int PAPI_set_cmp_granularity(int granularity, int component) {
  return guarded([&] { change_defaults(component, {}, granularity); });
}

int PAPI_set_domain(int domain) { return PAPI_set_cmp_domain(domain, 0); }
int PAPI_set_granularity(int granularity) { return PAPI_set_cmp_granularity(granularity, 0); }

int PAPI_attach(int set, unsigned long thread) {
  PAPI_option_t value{.attach = {set, thread}};
  return PAPI_set_opt(PAPI_ATTACH, &value);
}

int PAPI_detach(int set) {
  PAPI_option_t value{.attach = {set, 0}};
  return PAPI_set_opt(PAPI_DETACH, &value);
}

int PAPI_multiplex_init() { return PAPI_OK; }

int PAPI_set_multiplex(int set) {
  PAPI_option_t value{.multiplex = {set}};
  return PAPI_set_opt(PAPI_MULTIPLEX, &value);
}

int PAPI_get_multiplex(int set) {
  PAPI_option_t value{.multiplex = {set}};
  return PAPI_get_opt(PAPI_MULTIPLEX, &value);
}
}

}  // namespace catkit::papi
