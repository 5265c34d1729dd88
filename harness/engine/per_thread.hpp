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

/// A `Record` for each thread that adds one. Its close() is called as the thread ends, after the destructors
/// of thread_local objects, and not at exit: those destructors, and the ones of static objects, may still use
/// it. A shared library that uses this must be linked with `-z nodelete`.
template <typename Record>
class PerThread {
 public:
  /// Null until this thread has added one in this process.
  static Record* own() { return own_.generation == fork_generation ? own_.record : nullptr; }

  /// Those of ended threads too. Hold the CatalogLock.
  static std::list<Record>& all() { return per_process<std::list<Record>>(); }

  /// Hold the CatalogLock. Throws Unavailable if the program has used up its thread-specific keys.
  template <typename... Arguments>
  static Record& add(Arguments&&... arguments) {
    static const pthread_key_t at_thread_end = make_key();
    auto& record = all().emplace_back(std::forward<Arguments>(arguments)...);
    ::pthread_setspecific(at_thread_end, &record);
    own_ = {&record, fork_generation};
    return record;
  }

 private:
  struct Own {
    Record* record;
    std::uint32_t generation;
  };

  static pthread_key_t make_key() {
    const auto close = [](void*) {
      if (auto* record = own()) record->close();
      own_ = {};
    };
    pthread_key_t key{};
    if (::pthread_key_create(&key, close) != 0) throw Unavailable("no thread-specific key is left");
    return key;
  }

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local Own own_{};
};

}  // namespace catkit
