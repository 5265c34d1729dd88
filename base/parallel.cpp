#include "catkit/base/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

#include "catkit/base/affinity.hpp"

namespace catkit {

void for_each_index(std::size_t count, const std::function<void(std::size_t)>& job) {
  constexpr std::size_t most_threads = 8;  // each holds a whole file, and a login node is shared
  const auto threads = std::min({count, allowed_cpus().size(), most_threads});
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (auto index = next++; index < count; index = next++) job(index);
  };
  std::vector<std::future<void>> others;
  while (others.size() + 1 < threads)
    others.push_back(std::async(std::launch::async | std::launch::deferred, work));
  work();
  for (auto& other : others) other.get();
}

}  // namespace catkit
