// The library's state, and the one place where exceptions become PAPI's return codes.
#pragma once

#include <atomic>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

#include "catkit/base/error.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/harness/papi/include/papi.h"

namespace catkit::papi {

/// An error whose return code is known where it is thrown.
class Failure : public Error {
 public:
  Failure(int code, const std::string& cause) : Error(cause), code_(code) {}
  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

[[noreturn, gnu::cold, gnu::noinline]] void fail(int code, const char* cause);

inline void require(bool condition, int code, const char* cause) {
  if (!condition) [[unlikely]]
    fail(code, cause);
}

template <typename... Pointer>
void require_pointers(Pointer... pointers) {
  require(((pointers != nullptr) && ...), PAPI_EINVAL, "a pointer is null");
}

/// The _INITED bits.
extern std::atomic<int> init_level;
extern std::atomic<int> debug_level;
extern std::atomic<PAPI_debug_handler_t> debug_handler;

inline void require_init() {
  require(init_level != PAPI_NOT_INITED, PAPI_ENOINIT, "call PAPI_library_init first");
}
/// Does nothing the second time. Throws InputError for a table that the environment names.
void initialise();

/// The return code of the exception in flight, which is kept for PAPI_perror.
[[gnu::cold, gnu::noinline]] int code_of_exception() noexcept;
/// Keeps a failure for PAPI_perror, and returns its code.
[[gnu::cold, gnu::noinline]] int record_failure(int code, std::string_view cause) noexcept;

/// Runs the body of a C function. A thread's cancellation is no std::exception, and unwinds through it.
template <typename Body>
int guarded(Body body) {
  try {
    if constexpr (std::is_void_v<decltype(body())>) {
      body();
      return PAPI_OK;
    } else {
      return body();
    }
  } catch (const std::exception&) {
    return code_of_exception();
  }
}

/// The same for a function that returns a pointer, which is null after a failure.
template <typename Body>
auto guarded_pointer(Body body) {
  decltype(body()) result = nullptr;
  guarded([&] { result = body(); });
  return result;
}

/// Cuts the text to fit.
template <std::size_t Size>
void put_text(char (&field)[Size], std::string_view text) {
  field[text.copy(field, Size - 1)] = '\0';
}

}  // namespace catkit::papi
