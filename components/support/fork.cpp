#include "catkit/components/support/fork.hpp"

#include <pthread.h>

#include <mutex>

namespace catkit {
namespace {

// std::recursive_mutex knows its owner by thread id, which changes in a forked child.
std::mutex catalog_mutex;
thread_local int catalog_depth = 0;

void lock_catalog() {
  if (catalog_depth++ == 0) catalog_mutex.lock();
}

void unlock_catalog() {
  if (--catalog_depth == 0) catalog_mutex.unlock();
}

[[gnu::constructor]] void watch_for_forks() {
  ::pthread_atfork(lock_catalog, unlock_catalog, [] {
    ++fork_generation;
    unlock_catalog();
  });
}

}  // namespace

std::uint32_t fork_generation = 1;

CatalogLock::CatalogLock() { lock_catalog(); }
CatalogLock::~CatalogLock() { unlock_catalog(); }

}  // namespace catkit
