#include "catkit/validate/compare/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace catkit {

void for_each_index(std::size_t count, const std::function<void(std::size_t)>& job) {
  constexpr int most_threads = 8;  // each holds a whole file, and a login node is shared
  cpu_set_t allowed;
  const int cpus = ::sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : most_threads;
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (auto index = next++; index < count; index = next++) job(index);
  };
  std::vector<std::future<void>> others;
  while (others.size() + 1 < std::min<std::size_t>(count, std::min(cpus, most_threads)))
    others.push_back(std::async(std::launch::async | std::launch::deferred, work));
  work();
  for (auto& other : others) other.get();
}

}  // namespace catkit
