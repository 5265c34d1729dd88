#include "catkit/harness/papi/sets.hpp"

#include <array>

#include "catkit/harness/engine/timers.hpp"
#include "catkit/harness/papi/codes.hpp"
#include "catkit/harness/papi/components.hpp"

namespace catkit::papi {
namespace {

/// The table never moves, so it is read with no lock. It is changed under the CatalogLock.
std::array<std::atomic<Set*>, 65536> handles;
std::size_t first_free_handle = 0;  ///< none below it is free
std::size_t handles_used = 0;       ///< none from it on is taken

void release_handle(std::size_t handle) {
  delete handles[handle].exchange(nullptr);
  first_free_handle = std::min(first_free_handle, handle);
}

[[noreturn, gnu::cold, gnu::noinline]] void refuse_unstarted(const Set& set) {
  set.require_assigned();
  fail(PAPI_ENOTRUN, "the event set has not been started");
}

/// A stopped set still has its last counts; one that never ran has none.
Set& counted_set(int handle, const long long* values) {
  auto& set = set_of(handle);
  require_pointers(values);
  if (!set.counted) [[unlikely]]
    refuse_unstarted(set);
  return set;
}

template <typename Body>
int with_counts(Body body) {
  return guarded([&] {
    try {
      return body();
    } catch (const OutOfOrder& error) {
      return record_failure(PAPI_ENOTRUN, error.what());  // it is stopped, or was started before a fork
    }
  });
}

int for_each_event(int (*call)(int, int), int set, const int* events, int number) {
  return guarded([&] {
    require(events != nullptr && number > 0, PAPI_EINVAL, "there are no events");
    for (int i = 0; i < number; ++i) {
      if (const int status = call(set, events[i]); status != PAPI_OK) return i == 0 ? status : i;
    }
    return PAPI_OK;
  });
}

int for_named_event(int (*call)(int, int), int set, const char* name) {
  int event = 0;
  const int status = PAPI_event_name_to_code(name, &event);
  return status != PAPI_OK ? status : call(set, event);
}

}  // namespace

void Set::assign(int index) {
  const CatalogLock lock;
  const auto defaults = defaults_of(index);
  require(!is_disabled(index), PAPI_ECMP_DISABLED, "the program disabled that component");
  events.set_options(options_for(events.options(), defaults.domain, defaults.granularity, 0));
  component = index;
  domain = defaults.domain;
  granularity = defaults.granularity;
}

void Set::add(int code) {
  require_stopped();
  require(std::ranges::count(members, code, &Member::code) == 0, PAPI_ECNFLCT,
          "the set already has that event");
  const int own = component_of(event_of(code));
  const int before = component;
  if (before < 0) assign(own);
  prepare_to_open();
  try {
    members.reserve(members.size() + 1);
    events.add(name_of_code(code));
  } catch (const std::exception&) {
    component = before;
    throw;
  }
  members.push_back({code, form_of(events.events().back())});
  members_have_state = members_have_state || members.back().form.software_defined;
  choose_storer();
}

void Set::reconfigure(const std::function<void()>& change) try {
  prepare_to_open();
  change();
} catch (const Refused& refusal) {
  if (refusal.status() != Status::unsupported) throw;
  throw Failure(PAPI_ECMP, refusal.what());
}

std::size_t Set::position_of(int code) const {
  return std::ranges::find(members, code, &Member::code) - members.begin();
}

Set& set_of(int handle) {
  auto* set = static_cast<unsigned>(handle) < handles.size() ? handles[handle].load(std::memory_order_acquire)
                                                             : nullptr;
  if (set == nullptr) [[unlikely]]
    fail(PAPI_ENOEVST, "no event set has that handle");
  return *set;
}

void destroy_sets(std::uint64_t creator) {
  std::vector<std::size_t> chosen;
  for (std::size_t handle = 0; handle < handles_used; ++handle) {
    const auto* set = handles[handle].load();
    if (set == nullptr || (creator != 0 && set->creator != creator)) continue;
    if (creator != 0) set->require_stopped();
    chosen.push_back(handle);
  }
  for (const auto handle : chosen) release_handle(handle);
}

extern "C" {

int PAPI_create_eventset(int* set) {
  return guarded([&] {
    require_init();
    require(set != nullptr && *set == PAPI_NULL, PAPI_EINVAL, "the handle must start as PAPI_NULL");
    const CatalogLock lock;
    register_this_thread();
    while (first_free_handle < handles.size() && handles[first_free_handle] != nullptr) ++first_free_handle;
    require(first_free_handle < handles.size(), PAPI_ENOMEM, "65536 event sets exist already");
    handles[first_free_handle] = new Set;
    handles_used = std::max(handles_used, first_free_handle + 1);
    *set = static_cast<int>(first_free_handle);
  });
}

int PAPI_assign_eventset_component(int set, int component) {
  return guarded([&] {
    auto& own = set_of(set);
    require_component(component);
    require(own.component < 0, PAPI_EINVAL, "the event set already has a component");
    own.assign(component);
  });
}

int PAPI_get_eventset_component(int set) {
  return guarded([&] { return set_of(set).component; });
}

int PAPI_cleanup_eventset(int set) {
  return guarded([&] {
    auto& own = set_of(set);
    own.require_stopped();
    const CatalogLock lock;
    own = {.creator = own.creator};
  });
}

int PAPI_destroy_eventset(int* set) {
  return guarded([&] {
    require_pointers(set);
    const CatalogLock lock;
    const auto& own = set_of(*set);
    own.require_stopped();
    require(own.members.empty(), PAPI_EINVAL, "call PAPI_cleanup_eventset first");
    release_handle(std::exchange(*set, PAPI_NULL));
  });
}

int PAPI_add_event(int set, int event) {
  return guarded([&] {
    auto& own = set_of(set);
    require((event & PAPI_UE_MASK) != 0, PAPI_EINVAL, "that number is no event's code");
    own.add(event);
  });
}

int PAPI_remove_event(int set, int event) {
  return guarded([&] {
    auto& own = set_of(set);
    own.require_stopped();
    const auto position = own.position_of(event);
    require(position < own.members.size(), PAPI_EINVAL, "the set does not have that event");
    own.prepare_to_open();
    own.events.remove(name_of_code(event));
    own.members.erase(own.members.begin() + static_cast<std::ptrdiff_t>(position));
    own.choose_storer();
  });
}

int PAPI_add_named_event(int set, const char* name) { return for_named_event(PAPI_add_event, set, name); }
int PAPI_remove_named_event(int set, const char* name) {
  return for_named_event(PAPI_remove_event, set, name);
}

int PAPI_add_events(int set, int* events, int number) {
  return for_each_event(PAPI_add_event, set, events, number);
}

int PAPI_remove_events(int set, int* events, int number) {
  return for_each_event(PAPI_remove_event, set, events, number);
}

int PAPI_num_events(int set) {
  return guarded([&] { return static_cast<int>(set_of(set).members.size()); });
}

int PAPI_list_events(int set, int* events, int* number) {
  return guarded([&] {
    require(number != nullptr && *number >= 0 && (events != nullptr || *number == 0), PAPI_EINVAL,
            "there is no room for the events");
    const auto& members = set_of(set).members;
    const int size = static_cast<int>(members.size());
    const int room = std::min(*number, size);
    for (int i = 0; i < room; ++i) events[i] = members[i].code;
    *number = *number == 0 ? size : room;
  });
}

int PAPI_state(int set, int* state) {
  return guarded([&] {
    require_pointers(state);
    const auto& own = set_of(set);
    *state = (own.events.running() ? PAPI_RUNNING : PAPI_STOPPED) | own.attachment |
             (own.events.options().multiplex ? PAPI_MULTIPLEXING : 0);
    for (const auto& member : own.members) *state |= member.sampling;
  });
}

int PAPI_start(int set) {
  return guarded([&] {
    auto& own = set_of(set);
    own.require_stopped();
    if (own.members.empty()) [[unlikely]] {
      own.require_assigned();
      fail(PAPI_EINVAL, "the event set is empty");
    }
    const auto& scope = own.events.options().scope;
    if (own.opener != thread_serial() && scope.target == Target::thread && scope.id == 0) {
      own.prepare_to_open();
      own.events.set_options(own.events.options());
      own.opener = thread_serial();
    }
    own.restart();
    own.counted = true;  // an overflow handler may read before start() returns
    try {
      own.events.start();
    } catch (const std::exception&) {
      own.counted = false;
      throw;
    }
  });
}

[[gnu::flatten]] int PAPI_stop(int set, long long* values) {
  return with_counts([&] {
    auto& own = set_of(set);
    own.require_assigned();
    const auto counts = own.stop();
    return values != nullptr ? own.store(counts, values) : PAPI_OK;
  });
}

// Left to itself the compiler makes several calls here, which cost as much as the read.
[[gnu::flatten]] int PAPI_read(int set, long long* values) {
  return with_counts([&] {
    auto& own = counted_set(set, values);
    return own.store(own.events.read(), values);
  });
}

int PAPI_read_ts(int set, long long* values, long long* real_cycles) {
  return guarded([&] {
    require_pointers(real_cycles);
    const int status = PAPI_read(set, values);
    *real_cycles = static_cast<long long>(real_ticks());
    return status;
  });
}

int PAPI_accum(int set, long long* values) {
  return with_counts([&] { return counted_set(set, values).accumulate(values); });
}

int PAPI_reset(int set) {
  return guarded([&] {
    auto& own = set_of(set);
    own.require_assigned();
    own.restart();
    own.events.reset();
  });
}

int PAPI_write(int set, long long* values) {
  return with_counts([&] {
    counted_set(set, values).write(values);
    return PAPI_OK;
  });
}
}

}  // namespace catkit::papi
