// The events that libraries have registered through sde_lib.h.
#pragma once

#include <array>
#include <atomic>
#include <map>
#include <memory>
#include <mutex>

#include "catkit/base/lifetime.hpp"
#include "catkit/components/sde/library.hpp"
#include "catkit/harness/papi/library.hpp"
#include "catkit/harness/papi/sde_collections.hpp"

namespace catkit::papi {

/// Keeps a shared library loaded. Programs unload one without unregistering, which PAPI never needed them to.
using Pin = std::shared_ptr<void>;

/// What a handle points to. It is never freed, so a handle that outlives its event does no harm.
struct SdeEntry {
  enum class Type : std::uint8_t { other, counter, recorder, quartile, counting_set };

  Type type = Type::other;
  bool registered = false;
  std::array<Pin, 2> pins;

  sde::Counter<> counter;  ///< it never goes back, so that the engine's intervals stay right across a reset
  std::atomic<std::int64_t> at_reset = 0;
  std::atomic<std::uint64_t> resets = 0;

  sde::Recorder recorder;
  SampleLog samples;
  const SampleLog* quartile_of = nullptr;
  int quarters = 0;
  CountingSet elements;

  void* writable = nullptr;
  int number_type = 0;

  [[nodiscard]] std::int64_t since_reset() const { return counter.total() - at_reset; }
};

struct SdeLibrary {
  explicit SdeLibrary(const std::string& name) : prefix("sde:::" + name + "::"), events(name) {}
  std::string prefix;
  sde::Library events;
};

/// Under sde_mutex.
struct SdeTables {
  std::map<std::string, std::unique_ptr<SdeLibrary>> libraries;
  std::map<std::string, SdeEntry, std::less<>> entries;  ///< by full name
};

/// Not the CatalogLock, whose holder may be waiting for the dynamic linker while that runs a constructor.
inline std::mutex sde_mutex;

// Libraries shut down at exit.
inline SdeTables& sde_tables() { return lasting<SdeTables>(); }

inline SdeEntry* registered_entry(std::string_view name) {
  const auto found = sde_tables().entries.find(name);
  return found != sde_tables().entries.end() && found->second.registered ? &found->second : nullptr;
}

/// Calls `body` with a null pointer of the type.
template <typename Body>
void with_number_type(int type, Body body) {
  if (type == PAPI_SDE_long_long) return body(static_cast<long long*>(nullptr));
  if (type == PAPI_SDE_int) return body(static_cast<int*>(nullptr));
  if (type == PAPI_SDE_double) return body(static_cast<double*>(nullptr));
  require(type == PAPI_SDE_float, SDE_EINVAL, "that is no type of a software-defined event");
  body(static_cast<float*>(nullptr));
}

}  // namespace catkit::papi
