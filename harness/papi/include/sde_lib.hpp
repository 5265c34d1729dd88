// PAPI's C++ classes over sde_lib.h. An object unregisters nothing, and what create_*() returns is the
// caller's to delete; it is null after a failure.
#pragma once

#include <exception>
#include <type_traits>

#include "sde_lib.h"

namespace papi_sde {

class PapiSde {
 public:
  class CreatedCounter {
   public:
    CreatedCounter(papi_handle_t library, const char* event, int mode) {
      require(papi_sde_create_counter(library, event, mode, &handle_));
    }
    template <typename Number>
    int increment(const Number& amount) {
      return papi_sde_inc_counter(handle_, static_cast<long long>(amount));
    }
    int reset() { return papi_sde_reset_counter(handle_); }

    template <typename Number>
    CreatedCounter& operator+=(Number amount) {
      increment(amount);
      return *this;
    }
    CreatedCounter& operator++() { return *this += 1; }
    CreatedCounter& operator--() { return *this += -1; }

   private:
    void* handle_ = nullptr;
  };

  class Recorder {
   public:
    Recorder(papi_handle_t library, const char* event, size_t size,
             int (*compare)(const void*, const void*)) {
      require(papi_sde_create_recorder(library, event, size, compare, &handle_));
    }
    template <typename Sample>
    int record(const Sample& sample) {
      return papi_sde_record(handle_, sizeof sample, &sample);
    }
    int reset() { return papi_sde_reset_recorder(handle_); }

   private:
    void* handle_ = nullptr;
  };

  class CountingSet {
   public:
    CountingSet(papi_handle_t library, const char* event) {
      require(papi_sde_create_counting_set(library, event, &handle_));
    }
    template <typename Element>
    int insert(size_t key_size, const Element& element, uint32_t type_id) {
      return papi_sde_counting_set_insert(handle_, sizeof element, key_size, &element, type_id);
    }
    template <typename Element>
    int insert(const Element& element, uint32_t type_id) {
      return insert(sizeof element, element, type_id);
    }
    template <typename Element>
    int remove(size_t key_size, const Element& element, uint32_t type_id) {
      return papi_sde_counting_set_remove(handle_, key_size, &element, type_id);
    }

   private:
    void* handle_ = nullptr;
  };

  PapiSde(const char* library) : handle_(papi_sde_init(library)) {}

  template <typename Number>
  int register_counter(const char* event, int mode, Number& variable) {
    return papi_sde_register_counter(handle_, event, mode, type_of<Number>(), &variable);
  }
  template <typename Argument>
  int register_counter_cb(const char* event, int mode, long long (*callback)(Argument*), Argument& argument) {
    return papi_sde_register_counter_cb(handle_, event, mode, PAPI_SDE_long_long,
                                        reinterpret_cast<papi_sde_fptr_t>(callback), &argument);
  }
  int unregister_counter(const char* event) { return papi_sde_unregister_counter(handle_, event); }
  int describe_counter(const char* event, const char* description) {
    return papi_sde_describe_counter(handle_, event, description);
  }
  int add_counter_to_group(const char* event, const char* group, uint32_t how) {
    return papi_sde_add_counter_to_group(handle_, event, group, how);
  }

  CreatedCounter* create_counter(const char* event, int mode) { return create<CreatedCounter>(event, mode); }
  Recorder* create_recorder(const char* event, size_t size, int (*compare)(const void*, const void*)) {
    return create<Recorder>(event, size, compare);
  }
  CountingSet* create_counting_set(const char* event) { return create<CountingSet>(event); }

 private:
  static void require(int status) {
    if (status != SDE_OK) throw std::exception();
  }

  /// Registering refuses any type but these.
  template <typename Number>
  static int type_of() {
    if (std::is_same<Number, double>::value) return PAPI_SDE_double;
    if (std::is_same<Number, float>::value) return PAPI_SDE_float;
    if (std::is_same<Number, int>::value) return PAPI_SDE_int;
    return std::is_integral<Number>::value && sizeof(Number) == sizeof(long long) ? PAPI_SDE_long_long : -1;
  }

  template <typename Made, typename... Arguments>
  Made* create(Arguments... arguments) {
    try {
      return new Made(handle_, arguments...);
    } catch (const std::exception&) {
      return nullptr;
    }
  }

  papi_handle_t handle_;
};

}  // namespace papi_sde
