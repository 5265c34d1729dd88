// Whose view of the machine names are looked up in: another task can have other network interfaces.
#pragma once

#include <utility>

#include "catkit/components/scope.hpp"
#include "catkit/components/support/fork.hpp"

namespace catkit {

/// Holds the CatalogLock. Meanwhile names mean what they do to the scope's target.
class Viewpoint {
 public:
  explicit Viewpoint(const Scope& scope) : before_(std::exchange(task_, scope.task())) {}
  ~Viewpoint() { task_ = before_; }

  /// 0 for the calling thread. Hold the CatalogLock.
  static int task() { return task_; }

 private:
  static int task_;
  CatalogLock lock_;
  int before_;
};

}  // namespace catkit
