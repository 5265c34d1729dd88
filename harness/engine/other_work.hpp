// The threads and child processes that run during a region, whose work its counters do not see.
#pragma once

#include <sys/single_threaded.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <set>

#include "catkit/harness/engine/event_set.hpp"
#include "catkit/harness/engine/fork_log.hpp"

namespace catkit {

/// By the id of a thread or process. Id 0 stands for those that started and ended between two looks.
using CpuTimes = std::map<int, std::chrono::nanoseconds>;

/// The numbers of threads and processes are lower bounds.
struct UncountedWork {
  std::size_t threads = 0;
  std::size_t processes = 0;
  std::chrono::nanoseconds cpu_time{};

  explicit operator bool() const { return threads + processes > 0; }
  UncountedWork& operator+=(const UncountedWork& more);
};

/// When one thread was in the regions of one name, by real_time().
struct VisitTimes {
  std::chrono::nanoseconds first_begin = std::chrono::nanoseconds::max();
  std::chrono::nanoseconds last_end{};
  std::chrono::nanoseconds total{};

  void add(std::chrono::nanoseconds began, std::chrono::nanoseconds ended) {
    first_begin = std::min(first_begin, began);
    last_end = ended;
    total += ended - began;
  }
  /// The most of `total` that can have come between the other's first begin and last end.
  [[nodiscard]] std::chrono::nanoseconds during(const VisitTimes& other) const;
};

struct OtherWork {
  CpuTimes threads;
  CpuTimes children;

  /// Adds what a look found to a visit that has lasted `length`, which no thread can have worked longer in.
  void add(const OtherWork& found, std::chrono::nanoseconds length);
  /// Takes off the time that a thread spent in such a region of its own. If that was most of its time, the
  /// thread is left out: the members of a team never begin and end together, and they spin as they wait.
  [[nodiscard]] UncountedWork uncounted(
      const std::function<std::chrono::nanoseconds(int thread)>& time_inside = nullptr) const;
};

/// Finds the work that a set's scope leaves out. What this thread starts is always found. For the rest, a
/// look costs a system call for each thread, so it is rationed: a region's first visit and every long one are
/// watched, and a sample of short ones. For one thread's use.
class OtherWorkWatch {
 public:
  OtherWorkWatch() = default;
  /// It finds nothing unless the set counts the work of this thread or this process.
  explicit OtherWorkWatch(EventSet& set);

  /// Whether to look as a visit begins, and then at its end too. Times are of real_time().
  [[nodiscard]] bool due_at_begin(std::chrono::nanoseconds now, bool first_visit) const {
    return now >= (first_visit ? next_first_ : alone() ? next_alone_ : next_later_);
  }
  /// For a visit that began with no look. One now also finds what others did just before the visit.
  [[nodiscard]] bool due_at_end(std::chrono::nanoseconds began, std::chrono::nanoseconds now) const {
    return due_at_begin(now, false) && (!alone() || now - began >= pause_alone);
  }
  /// Whether this thread has started a thread or process since the last look. If so, look, due or not.
  [[nodiscard]] bool has_started_any() const { return !forks_.empty(); }

  /// What the others have done since the last look. One that is not due and finds the ration used up only
  /// names those that this thread has started.
  OtherWork look(bool due, bool first_visit);
  /// Only those that this thread has started since the last look.
  UncountedWork look_at_started(bool due = false);

 private:
  [[nodiscard]] bool alone() const { return __libc_single_threaded != 0 && seen_.children.empty(); }
  OtherWork take_started();
  /// Gives `started` their times, and adds the others that have run.
  OtherWork measure(OtherWork started, bool due, bool first_visit);
  CpuTimes look_at_threads();
  CpuTimes look_at_children();
  void leave_out_counted(OtherWork& work);

  /// A process with one thread and no child can have little to find, and its regions should cost no more than
  /// their reads.
  static constexpr std::chrono::nanoseconds pause_alone = std::chrono::milliseconds(100);

  std::chrono::nanoseconds next_first_ = std::chrono::nanoseconds::max();
  std::chrono::nanoseconds next_later_ = next_first_;
  std::chrono::nanoseconds next_alone_ = next_first_;
  ForkLog forks_;
  Scope scope_;
  /// As of the last look, and those started since. The totals include those that have ended.
  OtherWork seen_;
  std::chrono::nanoseconds threads_total_{};
  std::chrono::nanoseconds children_total_{};
  int poller_ = 0;
  /// For an inheriting scope: those that were there before it, and those that this thread has started.
  OtherWork older_;
  std::set<int> heirs_;
};

/// Moves a region's start on by what was counted between `before` and `after`, which was catkit's own work.
void leave_out_own_work(const Selection& selection, std::span<const Value> before,
                        std::span<const Value> after, std::span<Value> at_begin);

}  // namespace catkit
