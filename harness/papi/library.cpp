#include "catkit/harness/papi/library.hpp"

#include <array>
#include <cstdio>

#include "catkit/harness/papi/codes.hpp"
#include "catkit/harness/papi/components.hpp"
#include "catkit/harness/papi/sets.hpp"
#include "catkit/harness/papi/threads.hpp"

namespace catkit::papi {
namespace {

constexpr std::array<const char*, PAPI_NUM_ERRORS> error_texts{
    "No error",
    "Invalid argument",
    "Out of memory",
    "A system call failed",
    "The component does not support that",
    "A count was not taken",
    "A fault in the library",
    "Event does not exist, or cannot be counted here",
    "The events cannot be counted together",
    "The event set is not running",
    "The event set is running",
    "No such event set",
    "The event is not a preset",
    "The machine has no hardware counters",
    "Unspecified error",
    "Permission denied",
    "The library is not initialised",
    "No such component, or the event set has none yet",
    "Not supported",
    "Not implemented",
    "A buffer is too small",
    "The domain is not supported",
    "An event's attribute is missing or invalid",
    "Too many events or attributes",
    "These features cannot be combined",
    "The event's component is disabled",
    "The component is not initialised yet",
    "The event needs several passes",
};

/// It has no destructor, so that exit handlers and signal handlers can fail too.
struct LastFailure {
  int code;
  char cause[PAPI_HUGE_STR_LEN];
};
thread_local LastFailure last_failure;

int code_of_refusal(Status status) {
  if (status == Status::denied) return PAPI_EPERM;
  return status == Status::not_scheduled ? PAPI_ECNFLCT : PAPI_ENOEVNT;
}

}  // namespace

std::atomic<int> init_level = PAPI_NOT_INITED;
std::atomic<int> debug_level = PAPI_QUIET;
std::atomic<PAPI_debug_handler_t> debug_handler = nullptr;

void fail(int code, const char* cause) { throw Failure(code, cause); }

int record_failure(int code, std::string_view cause) noexcept {
  last_failure.code = code;
  put_text(last_failure.cause, cause);
  if (debug_level == PAPI_QUIET) return code;
  if (const auto handler = debug_handler.load()) {
    handler(code);
  } else if (code != PAPI_ENOMEM) {
    warn(cause);
  }
  return code;
}

int code_of_exception() noexcept {
  try {
    throw;
  } catch (const Failure& error) {
    return record_failure(error.code(), error.what());
  } catch (const Refused& error) {
    return record_failure(code_of_refusal(error.status()), error.what());
  } catch (const UnknownEvent& error) {
    return record_failure(PAPI_ENOEVNT, error.what());
  } catch (const InputError& error) {
    return record_failure(PAPI_EINVAL, error.what());
  } catch (const std::bad_alloc& error) {
    return record_failure(PAPI_ENOMEM, error.what());
  } catch (const std::exception& error) {
    return record_failure(PAPI_ESYS, error.what());
  }
}

void initialise() {
  const CatalogLock lock;
  if (init_level != PAPI_NOT_INITED) return;
  try {
    for (const char* name : {"PAPI_CSV_EVENT_FILE", "PAPI_USER_EVENTS_FILE"}) {
      if (const auto path = setting(name); !path.empty()) load_table(path);
    }
  } catch (const InputError& error) {
    if (debug_level == PAPI_QUIET) warn(error.what());  // few programs ask why initialisation failed
    throw;
  }
  if (!setting("PAPI_VERBOSE").empty()) debug_level = PAPI_VERB_ECONT;
  init_level = PAPI_LOW_LEVEL_INITED;
  register_this_thread();
}

extern "C" {

int PAPI_library_init(int version) {
  return guarded([&] {
    require(version == static_cast<int>(PAPI_VER_CURRENT), PAPI_EINVAL,
            "the program was compiled with another version's papi.h");
    initialise();
    return version;
  });
}

int PAPI_is_initialized() { return init_level; }

void PAPI_shutdown() {
  guarded([] {
    const CatalogLock lock;
    destroy_sets();
    stop_rates();
    forget_threads();
    reset_components();
    init_level = PAPI_NOT_INITED;
  });
}

int PAPI_set_debug(int level) {
  return guarded([&] {
    require(level >= PAPI_QUIET && level <= PAPI_VERB_ESTOP, PAPI_EINVAL, "there is no such debug level");
    debug_level = level;
  });
}

char* PAPI_strerror(int code) {
  return code > 0 || code <= -PAPI_NUM_ERRORS ? nullptr : const_cast<char*>(error_texts[-code]);
}

void PAPI_perror(const char* prefix) {
  guarded([&] {
    const auto before = prefix != nullptr && *prefix != '\0' ? std::string(prefix) + ": " : "";
    const auto after = last_failure.code != PAPI_OK ? " (" + printable(last_failure.cause) + ")" : "";
    std::fprintf(stderr, "%s%s%s\n", before.c_str(), PAPI_strerror(last_failure.code), after.c_str());
  });
}
}

}  // namespace catkit::papi
