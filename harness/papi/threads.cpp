#include "catkit/harness/papi/threads.hpp"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <mutex>

#include "catkit/harness/engine/per_thread.hpp"
#include "catkit/harness/papi/sets.hpp"

namespace catkit::papi {
namespace {

struct KnownThread {
  unsigned long id;
  std::uint32_t generation;  ///< 0 if it is not known; a forked child does not have its parent's threads
  std::array<void*, PAPI_NUM_TLS> data;
};
thread_local KnownThread this_thread;

std::atomic<unsigned long (*)()> thread_id_function = nullptr;
std::array<std::mutex, PAPI_NUM_LOCK> user_locks;

/// Under the CatalogLock.
std::vector<KnownThread*>& known_threads() { return per_process<std::vector<KnownThread*>>(); }

void forget_this_thread() {
  const CatalogLock lock;
  std::erase(known_threads(), &this_thread);
  this_thread.generation = 0;
}

void close_thread() {
  stop_rates();
  forget_this_thread();
}

unsigned long kernel_thread_id() { return ::gettid(); }

unsigned long current_thread_id() {
  const auto function = thread_id_function.load();
  return function != nullptr ? function() : kernel_thread_id();
}

void require_tag(int tag) {
  require_init();
  require(tag >= 0 && tag < PAPI_NUM_TLS, PAPI_EINVAL, "there is no such tag");
}

void gather_threads(PAPI_all_thr_spec_t& all, int tag) {
  const CatalogLock lock;
  const auto& threads = known_threads();
  const int known = static_cast<int>(threads.size());
  all.num = all.id == nullptr && all.data == nullptr ? known : std::clamp(all.num, 0, known);
  for (int i = 0; i < all.num; ++i) {
    if (all.id != nullptr) all.id[i] = threads[i]->id;
    if (all.data != nullptr) all.data[i] = threads[i]->data[tag];
  }
}

std::mutex& user_lock(int lock) {
  require(lock >= 0 && lock < PAPI_NUM_LOCK, PAPI_EINVAL, "there is no such lock");
  return user_locks[lock];
}

}  // namespace

std::uint64_t thread_serial() {
  static std::atomic<std::uint64_t> threads_seen = 0;
  [[gnu::tls_model("initial-exec")]] thread_local std::uint64_t serial = 0;
  if (serial == 0) serial = ++threads_seen;
  return serial;
}

void register_this_thread() {
  const CatalogLock lock;
  if (this_thread.generation == fork_generation) return;
  call_at_thread_end<close_thread>();
  known_threads().push_back(&this_thread);
  this_thread.id = current_thread_id();
  this_thread.generation = fork_generation;
}

void initialise_for_this_thread() {
  const CatalogLock lock;
  initialise();
  if (thread_id_function == nullptr) PAPI_thread_init(kernel_thread_id);
  register_this_thread();
}

void forget_threads() {
  for (auto* thread : known_threads()) *thread = {};
  known_threads().clear();
  thread_id_function = nullptr;
}

extern "C" {

int PAPI_thread_init(unsigned long (*thread_id)()) {
  return guarded([&] {
    require_init();
    require_pointers(thread_id);
    const CatalogLock lock;
    thread_id_function = thread_id;
    init_level |= PAPI_THREAD_LEVEL_INITED;
    register_this_thread();
    this_thread.id = thread_id();
  });
}

unsigned long PAPI_thread_id() {
  if (thread_id_function != nullptr) return current_thread_id();
  return record_failure(PAPI_EMISC, "call PAPI_thread_init first");
}

int PAPI_register_thread() {
  return guarded([] {
    require_init();
    register_this_thread();
  });
}

int PAPI_unregister_thread() {
  return guarded([] {
    const CatalogLock lock;
    require(this_thread.generation == fork_generation, PAPI_EMISC, "this thread is not registered");
    destroy_sets(thread_serial());
    forget_this_thread();
    this_thread = {};
  });
}

int PAPI_list_threads(unsigned long* ids, int* number) {
  return guarded([&] {
    require(number != nullptr && (ids == nullptr || *number > 0), PAPI_EINVAL,
            "there is no room for the ids");
    PAPI_all_thr_spec_t all{.num = *number, .id = ids};
    gather_threads(all, 0);
    *number = all.num;
  });
}

int PAPI_set_thr_specific(int tag, void* value) {
  return guarded([&] {
    require_tag(tag);
    const CatalogLock lock;
    register_this_thread();
    this_thread.data[tag] = value;
  });
}

int PAPI_get_thr_specific(int tag, void** value) {
  return guarded([&] {
    const int own_tag = tag & ~PAPI_TLS_ALL_THREADS;
    require_tag(own_tag);
    require_pointers(value);
    if (own_tag != tag) return gather_threads(*reinterpret_cast<PAPI_all_thr_spec_t*>(value), own_tag);
    *value = this_thread.data[tag];
  });
}

int PAPI_lock(int lock) {
  return guarded([&] { user_lock(lock).lock(); });
}

int PAPI_unlock(int lock) {
  return guarded([&] { user_lock(lock).unlock(); });
}
}

}  // namespace catkit::papi
