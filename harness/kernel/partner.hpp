// A thread on another core that works in turns with this one.
#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "catkit/base/lifetime.hpp"

namespace catkit {

/// Both threads spin as they wait, since a core that sleeps may empty its caches.
class Partner : Immovable {
 public:
  /// Throws Unavailable if the thread may not run on `cpu`.
  Partner(int cpu, std::function<void()> work);

  /// Returns when the other core has done its work once.
  void take_turn();

 private:
  /// In lines of its own, so that the partner's spinning slows no store of the kernel's frame.
  alignas(256) std::atomic<bool> its_turn_ = false;
  alignas(256) std::jthread thread_;
};

}  // namespace catkit
