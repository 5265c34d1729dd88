// What keeps the engine right across fork: one lock that a fork never splits, and a count of forks.
#pragma once

#include <cstdint>

namespace catkit {

/// Starts at 1 and grows in the child of each fork. Counters opened under another value are the parent's.
extern std::uint32_t fork_generation;

/// Guards everything that is looked up lazily: libpfm4, sysfs, preset tables and the components.
/// It is recursive. Starting, reading and stopping never take it.
class CatalogLock {
 public:
  CatalogLock();
  CatalogLock(const CatalogLock&) = delete;
  CatalogLock& operator=(const CatalogLock&) = delete;
  ~CatalogLock();
};

}  // namespace catkit
