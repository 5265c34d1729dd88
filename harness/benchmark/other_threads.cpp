#include "catkit/harness/benchmark/other_threads.hpp"

#include <algorithm>

#include "catkit/components/perf/grouping.hpp"
#include "catkit/harness/engine/timers.hpp"

namespace catkit::hooks {
namespace {

/// Nothing if the task has ended.
std::optional<std::int64_t> cpu_time_of(clockid_t clock) {
  timespec time{};
  if (::clock_gettime(clock, &time) != 0) return std::nullopt;
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

void OtherThreads::watch_threads(const std::vector<int>& counted, const std::vector<int>& ending) {
  for (const int thread : threads_of(0)) {
    const auto clock = cpu_clock_of(thread, true);
    if (std::ranges::count(counted, thread) == 0)
      threads_[clock] = {cpu_time_of(clock), std::ranges::count(ending, thread) > 0};
  }
}

void OtherThreads::watch_process(int pid) {
  threads_[cpu_clock_of(pid, false)] = {cpu_time_of(cpu_clock_of(pid, false))};
}

bool OtherThreads::worked() const {
  return std::ranges::any_of(threads_, [](const auto& entry) {
    const auto now = cpu_time_of(entry.first);
    return now != entry.second.cpu_time && (now || !entry.second.ending);
  });
}

}  // namespace catkit::hooks
