// Notices work on threads and in child processes that a benchmark's counters do not follow.
#pragma once

#include <cstdint>
#include <ctime>
#include <map>
#include <optional>
#include <vector>

namespace catkit::hooks {

class OtherThreads {
 public:
  /// Notes the CPU time of each thread that is not in `counted`. Those in `ending` were counted in the run
  /// before, and stay listed for a moment after they are joined.
  void watch_threads(const std::vector<int>& counted, const std::vector<int>& ending);
  void watch_process(int pid);

  [[nodiscard]] bool worked() const;

 private:
  struct Thread {
    std::optional<std::int64_t> cpu_time;
    bool ending = false;
  };
  std::map<clockid_t, Thread> threads_;
};

}  // namespace catkit::hooks
