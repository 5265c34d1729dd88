// One background thread that calls back at a period, and exists only while something needs it.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

#include "catkit/base/lifetime.hpp"

namespace catkit {

/// Calls back every `period`, first after one period, until it is destroyed. Missed ticks are not made up.
///
/// All callbacks share one thread, which blocks every signal. A callback must not throw, take the CatalogLock
/// or make or destroy a Poll. What it reads through Counters is not counted by the io component. A forked
/// child gets no callbacks from its parent's polls, and may destroy them and make its own.
class Poll : Immovable {
 public:
  /// Throws Unavailable if the thread cannot be started.
  Poll(std::chrono::nanoseconds period, std::function<void()> callback);
  /// Waits for a callback in progress, so hold no lock that one takes.
  ~Poll();

 private:
  friend class PollThread;

  std::chrono::nanoseconds period_;
  std::function<void()> callback_;
  std::chrono::steady_clock::time_point due_;
  std::uint32_t generation_;
};

/// The id of the thread that calls back, or 0 if there is none. It takes no lock.
int poll_thread_id();

}  // namespace catkit
