// State that each process or thread has of its own, and that is still there for a report at exit.
#pragma once

#include <pthread.h>

#include <cstdint>
#include <list>
#include <utility>

#include "catkit/base/error.hpp"
#include "catkit/components/support/fork.hpp"

namespace catkit {

/// The process's one `State`; a forked child gets a new one. None is ever destroyed, since other threads may
/// be using it at exit, and a child may point into its parent's. Hold the CatalogLock.
template <typename State>
State& per_process() {
  static auto* const states = new std::list<State>;
  static std::uint32_t generation = 0;
  if (generation != fork_generation) states->emplace_back();
  generation = fork_generation;
  return states->back();
}

/// Has `close` called as this thread ends, and not at exit. Programs stop counting in the destructors of
/// thread_local objects and of their own keys, so it waits for those. A shared library that uses this must be
/// linked with `-z nodelete`. Throws Unavailable if the program has used up its thread-specific keys.
template <void (*close)()>
void call_at_thread_end() {
  static pthread_key_t key;
  static char first_round = 0;
  const auto destructor = [](void* round) {
    round == &first_round ? void(::pthread_setspecific(key, &key)) : close();
  };
  static const bool has_key = ::pthread_key_create(&key, destructor) == 0;
  if (!has_key) throw Unavailable("no thread-specific key is left");
  if (::pthread_getspecific(key) == nullptr) ::pthread_setspecific(key, &first_round);
}

/// A `Record` for each thread that adds one. Its close() is called as the thread ends.
template <typename Record>
class PerThread {
 public:
  /// Null until this thread has added one in this process.
  static Record* own() { return own_.generation == fork_generation ? own_.record : nullptr; }

  /// Those of ended threads too. Hold the CatalogLock.
  static std::list<Record>& all() { return per_process<std::list<Record>>(); }

  /// Hold the CatalogLock. Throws Unavailable.
  template <typename... Arguments>
  static Record& add(Arguments&&... arguments) {
    call_at_thread_end<close>();
    auto& record = all().emplace_back(std::forward<Arguments>(arguments)...);
    own_ = {&record, fork_generation};
    return record;
  }

 private:
  struct Own {
    Record* record;
    std::uint32_t generation;
  };

  static void close() {
    if (auto* record = own()) record->close();
    own_ = {};
  }

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Own own_{};
};

}  // namespace catkit
