// The threads and child processes that run during a region, whose work its thread's counters do not see.
#pragma once

#include <sys/single_threaded.h>

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>

#include "catkit/harness/engine/event_set.hpp"

namespace catkit {

/// By the id of a thread or process. Id 0 stands for those that started and ended between two looks.
using CpuTimes = std::map<int, std::chrono::nanoseconds>;

/// The numbers of threads and processes are lower bounds.
struct UncountedWork {
  std::size_t threads = 0;
  std::size_t processes = 0;
  std::chrono::nanoseconds cpu_time{};

  explicit operator bool() const { return threads + processes > 0; }
};

struct OtherWork {
  CpuTimes threads;
  CpuTimes children;

  OtherWork& operator+=(const OtherWork& later);
  /// Leaves out the threads that count such a region themselves.
  [[nodiscard]] UncountedWork uncounted(const std::function<bool(int thread)>& counts_itself) const;
};

/// A look costs a system call for each thread, so it is rationed: a region's first visit and every long one
/// are watched, and a sample of short ones. For one thread's use.
class OtherWorkWatch {
 public:
  OtherWorkWatch() = default;
  /// No look is ever due unless the set counts one thread's work.
  explicit OtherWorkWatch(EventSet& set);

  /// Whether to look as a visit begins, and then at its end too. Times are of real_time().
  [[nodiscard]] bool due_at_begin(std::chrono::nanoseconds now, bool first_visit) const {
    return now >= (first_visit ? next_first_ : __libc_single_threaded != 0 ? next_alone_ : next_later_);
  }
  /// For a visit that began with no look. One now also finds what others did just before the visit.
  [[nodiscard]] bool due_at_end(std::chrono::nanoseconds began, std::chrono::nanoseconds now) const {
    return due_at_begin(now, false) && (__libc_single_threaded == 0 || now - began >= pause_alone);
  }
  /// What the others have done since the last look.
  OtherWork look(bool first_visit);

 private:
  CpuTimes look_at_threads();
  CpuTimes look_at_children();

  /// A process with one thread has only children to find, and its regions should cost no more than their
  /// reads.
  static constexpr std::chrono::nanoseconds pause_alone = std::chrono::milliseconds(100);

  std::chrono::nanoseconds next_first_ = std::chrono::nanoseconds::max();
  std::chrono::nanoseconds next_later_ = next_first_;
  std::chrono::nanoseconds next_alone_ = next_first_;
  /// As of the last look. The totals include those that have ended.
  OtherWork seen_;
  std::chrono::nanoseconds threads_total_{};
  std::chrono::nanoseconds children_total_{};
  std::chrono::nanoseconds look_length_{};
  int poller_ = 0;
};

/// Moves a region's start on by what was counted between `before` and `after`, which was catkit's own work.
void leave_out_own_work(const Selection& selection, std::span<const Value> before,
                        std::span<const Value> after, std::span<Value> at_begin);

}  // namespace catkit
