// The calls of sde_lib.h, over catkit's own libraries of software-defined events.
#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <vector>

#include "catkit/harness/papi/sde_entries.hpp"

namespace catkit::papi {
namespace {

[[gnu::constructor]] void guard_sde_at_forks() {
  const auto unlock = [] { sde_mutex.unlock(); };
  ::pthread_atfork([] { sde_mutex.lock(); }, unlock, unlock);
}

constexpr std::array quartile_suffixes{":MIN", ":Q1", ":MED", ":Q3", ":MAX"};

/// The program or shared library whose code or static data holds the address; null for the stack and heap.
const link_map* module_of(const void* address) {
  Dl_info info{};
  void* module = nullptr;
  return ::dladdr1(address, &info, &module, RTLD_DL_LINKMAP) != 0 ? static_cast<link_map*>(module) : nullptr;
}

Pin pin_module_of(const void* address) {
  const auto* module = module_of(address);
  void* handle = module != nullptr ? ::dlopen(module->l_name, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  return handle != nullptr ? Pin(handle, ::dlclose) : nullptr;
}

EventKind kind_of_mode(int mode) {
  require((mode & ~(PAPI_SDE_RW | PAPI_SDE_INSTANT)) == 0, SDE_ECMP,
          "that is no mode of a software-defined event");
  return (mode & PAPI_SDE_INSTANT) != 0 ? EventKind::gauge : EventKind::counter;
}

template <typename Body>
int with_library(papi_handle_t handle, const char* event, Body body) {
  if (handle == nullptr) return SDE_OK;
  return guarded([&] {
    require_pointers(event);
    const std::scoped_lock lock(sde_mutex);
    body(*static_cast<SdeLibrary*>(handle));
  });
}

/// As in PAPI, a name that is registered already stays as it is.
template <typename Publish>
SdeEntry& add_entry(SdeLibrary& library, const std::string& event, SdeEntry::Type type, Publish publish) {
  auto& entry = sde_tables().entries[library.prefix + event];
  require(!entry.registered || entry.type == type, SDE_EINVAL, "that name is another kind of event already");
  if (entry.registered) return entry;
  publish(entry);
  entry.type = type;
  entry.registered = true;
  return entry;
}

template <typename Publish>
int create_entry(papi_handle_t handle, const char* event, SdeEntry::Type type, void** made, Publish publish) {
  return with_library(handle, event, [&](SdeLibrary& library) {
    auto& entry = add_entry(library, event, type, [&](SdeEntry& fresh) { publish(library, fresh); });
    if (made != nullptr) *made = &entry;
  });
}

/// The pins go to `released`, since closing a library must wait until no lock is held.
void remove_entry(SdeLibrary& library, const std::string& event, std::vector<Pin>& released) {
  auto* entry = registered_entry(library.prefix + event);
  if (entry == nullptr) return;
  library.events.remove(event);
  entry->registered = false;
  entry->writable = nullptr;
  for (auto& pin : entry->pins) released.push_back(std::move(pin));
  entry->elements.clear();
  if (entry->type != SdeEntry::Type::recorder) return;
  // Removing these can read them a last time.
  remove_entry(library, event + ":CNT", released);
  for (const char* suffix : quartile_suffixes) remove_entry(library, event + suffix, released);
  entry->samples.clear();
}

template <typename Body>
int with_entry(void* handle, SdeEntry::Type type, Body body) {
  if (handle == nullptr) return SDE_OK;
  return guarded([&] {
    auto& entry = *static_cast<SdeEntry*>(handle);
    require(entry.type == type, SDE_EINVAL, "that is the handle of another kind of event");
    body(entry);
  });
}

std::string_view bytes_at(const void* address, std::size_t size) {
  require_pointers(address);
  return {static_cast<const char*>(address), size};
}

Value only_listed() { return Value::missing(Status::unreadable); }

}  // namespace

extern "C" {

papi_handle_t papi_sde_init(const char* library) {
  return guarded_pointer([&]() -> void* {
    require_pointers(library);
    auto fresh = std::make_unique<SdeLibrary>(library);
    const std::scoped_lock lock(sde_mutex);
    return sde_tables().libraries.try_emplace(library, std::move(fresh)).first->second.get();
  });
}

int papi_sde_shutdown(papi_handle_t library) {
  std::vector<Pin> released;
  return with_library(library, "", [&](SdeLibrary& own) {
    for (const auto& [name, entry] : sde_tables().entries) {
      const auto event = name.starts_with(own.prefix) ? name.substr(own.prefix.size()) : "";
      if (own.events.has(event)) remove_entry(own, event, released);
    }
  });
}

int papi_sde_register_counter(papi_handle_t library, const char* event, int mode, int type, void* variable) {
  // The caller's library may free the variable as it is unloaded.
  std::array pins{pin_module_of(variable), pin_module_of(__builtin_return_address(0))};
  const auto at_exit = module_of(variable) != nullptr ? sde::AtExit::readable : sde::AtExit::gone;
  return create_entry(library, event, SdeEntry::Type::other, nullptr, [&](SdeLibrary& own, SdeEntry& entry) {
    with_number_type(type, [&]<typename Number>(Number*) {
      if (variable == nullptr) return own.events.values(event, kind_of_mode(mode), at_exit, only_listed);
      own.events.variable(event, static_cast<const Number*>(variable), kind_of_mode(mode), at_exit);
    });
    entry.pins = std::move(pins);
    entry.writable = (mode & PAPI_SDE_RW) != 0 ? variable : nullptr;
    entry.number_type = type;
  });
}

int papi_sde_register_counter_cb(papi_handle_t library, const char* event, int mode, int type,
                                 papi_sde_fptr_t callback, void* argument) {
  std::array pins{pin_module_of(reinterpret_cast<void*>(callback)), pin_module_of(argument)};
  const bool is_static = argument == nullptr || module_of(argument) != nullptr;
  return create_entry(library, event, SdeEntry::Type::other, nullptr, [&](SdeLibrary& own, SdeEntry& entry) {
    with_number_type(type, [](auto*) {});
    const auto kind = kind_of_mode(mode);
    own.events.values(event, kind, is_static ? sde::AtExit::readable_first : sde::AtExit::gone, [=] {
      if (callback == nullptr) return only_listed();
      const long long bits = callback(argument);
      return sde_number(type, &bits, kind);
    });
    entry.pins = std::move(pins);
  });
}

int papi_sde_create_counter(papi_handle_t library, const char* event, int mode, void** counter) {
  return create_entry(library, event, SdeEntry::Type::counter, counter,
                      [&](SdeLibrary& own, SdeEntry& entry) {
                        const auto kind = kind_of_mode(mode);
                        entry.at_reset = entry.counter.total();
                        own.events.values(event, kind, sde::AtExit::readable, [&entry, kind] {
                          return Value::of_integer(
                              kind == EventKind::gauge ? entry.since_reset() : entry.counter.total(), kind);
                        });
                      });
}

int papi_sde_inc_counter(void* counter, long long amount) {
  return with_entry(counter, SdeEntry::Type::counter, [&](SdeEntry& entry) { entry.counter.add(amount); });
}

int papi_sde_reset_counter(void* counter) {
  return with_entry(counter, SdeEntry::Type::counter, [](SdeEntry& entry) {
    entry.at_reset = entry.counter.total();
    ++entry.resets;
  });
}

int papi_sde_create_recorder(papi_handle_t library, const char* event, size_t sample_size,
                             CompareSamples compare, void** recorder) {
  if (sample_size == 0) return SDE_EINVAL;
  auto pin = pin_module_of(reinterpret_cast<void*>(compare));
  const int type_of_samples = type_compared_by(compare, sample_size);
  return create_entry(
      library, event, SdeEntry::Type::recorder, recorder, [&](SdeLibrary& own, SdeEntry& entry) {
        entry.recorder = own.events.recorder(event);
        entry.pins[0] = std::move(pin);
        auto& samples = entry.samples;
        samples.renew(sample_size, compare, type_of_samples);
        const auto add_gauge = [&](const char* suffix, SdeEntry::Type type, auto read) -> SdeEntry& {
          const auto name = std::string(event) + suffix;
          return add_entry(own, name, type, [&](SdeEntry&) {
            own.events.values(name, EventKind::gauge, sde::AtExit::readable, read);
          });
        };
        add_gauge(":CNT", SdeEntry::Type::other,
                  [&samples] { return Value::of_integer(samples.count(), EventKind::gauge); });
        for (int quarters = 0; compare != nullptr && quarters <= 4; ++quarters) {
          auto& quartile = add_gauge(quartile_suffixes[quarters], SdeEntry::Type::quartile,
                                     [&samples, quarters] { return samples.number_after(quarters); });
          quartile.quartile_of = &samples;
          quartile.quarters = quarters;
        }
      });
}

int papi_sde_record(void* recorder, size_t sample_size, const void* sample) {
  return with_entry(recorder, SdeEntry::Type::recorder, [&](SdeEntry& entry) {
    require(sample_size == entry.samples.sample_size(), SDE_EINVAL,
            "the recorder's samples have another size");
    entry.recorder.record(entry.samples.add(bytes_at(sample, sample_size)));
  });
}

int papi_sde_reset_recorder(void* recorder) {
  return with_entry(recorder, SdeEntry::Type::recorder, [](SdeEntry& entry) { entry.samples.clear(); });
}

int papi_sde_create_counting_set(papi_handle_t library, const char* event, void** set) {
  return create_entry(library, event, SdeEntry::Type::counting_set, set,
                      [&](SdeLibrary& own, SdeEntry& entry) {
                        entry.elements.clear();  // an old handle may have been used since it was unregistered
                        own.events.values(event, EventKind::gauge, sde::AtExit::readable, [&entry] {
                          return Value::of_integer(entry.elements.distinct(), EventKind::gauge);
                        });
                      });
}

int papi_sde_counting_set_insert(void* set, size_t size, size_t key_size, const void* element,
                                 uint32_t type_id) {
  return with_entry(set, SdeEntry::Type::counting_set, [&](SdeEntry& entry) {
    entry.elements.insert(bytes_at(element, size), key_size, type_id);
  });
}

int papi_sde_counting_set_remove(void* set, size_t key_size, const void* element, uint32_t type_id) {
  return with_entry(set, SdeEntry::Type::counting_set,
                    [&](SdeEntry& entry) { entry.elements.remove(bytes_at(element, key_size), type_id); });
}

int papi_sde_describe_counter(papi_handle_t library, const char* event, const char* description) {
  return with_library(library, event, [&](SdeLibrary& own) {
    require_pointers(description);
    own.events.describe(event, description);
  });
}

int papi_sde_add_counter_to_group(papi_handle_t library, const char* event, const char* group, uint32_t how) {
  return with_library(library, event, [&](SdeLibrary& own) {
    constexpr std::array statistics{EventKind::sum, EventKind::maximum, EventKind::minimum};
    require(group != nullptr && how < statistics.size(), SDE_EINVAL,
            "a group needs a name, and a sum, maximum or minimum");
    own.events.add_to_group(group, statistics[how], event);
    add_entry(own, group, SdeEntry::Type::other, [](SdeEntry&) {});
  });
}

int papi_sde_unregister_counter(papi_handle_t library, const char* event) {
  std::vector<Pin> released;
  return with_library(library, event, [&](SdeLibrary& own) {
    require(own.events.has(event), SDE_EINVAL, "the library has no such event");
    remove_entry(own, event, released);
  });
}

void* papi_sde_get_counter_handle(papi_handle_t library, const char* event) {
  void* handle = nullptr;
  with_library(library, event, [&](SdeLibrary& own) { handle = registered_entry(own.prefix + event); });
  return handle;
}
}

}  // namespace catkit::papi
