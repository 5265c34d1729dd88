#include "catkit/components/perf/lineage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "catkit/components/files/system_file.hpp"
#include "catkit/components/perf/grouping.hpp"

namespace catkit {
namespace {

int root_of(const Scope& scope) {
  return scope.id != 0 ? scope.id : scope.target == Target::process ? ::getpid() : ::gettid();
}

std::vector<int> live_threads_of(int pid) {
  try {
    return threads_of(pid);
  } catch (const TaskGone&) {
    return {};
  }
}

/// Both are in order.
std::vector<int> newcomers(const std::vector<int>& now, const std::vector<int>& before) {
  std::vector<int> added;
  std::ranges::set_difference(now, before, std::back_inserter(added));
  return added;
}

}  // namespace

std::vector<int> children_of(int pid, int thread) {
  const auto file = fmt::format("/proc/{}/task/{}/children", pid == 0 ? "self" : std::to_string(pid), thread);
  std::istringstream text(read_attribute(file).value_or(""));
  return {std::istream_iterator<int>(text), {}};
}

Lineage::Lineage(const Scope& scope)
    : scope_(scope),
      root_(root_of(scope)),
      threads_before_(live_threads_of(scope.id)),
      children_before_(
          children_of_all(scope.target == Target::process ? threads_before_ : std::vector{root_})) {}

bool Lineage::is_of(const Scope& scope) const {
  return generation_ == fork_generation && scope.inherit && scope.target == scope_.target &&
         root_of(scope) == root_;
}

std::vector<int> Lineage::children_of_all(const std::vector<int>& threads) const {
  std::vector<int> children;
  for (const int thread : threads)
    std::ranges::copy(children_of(scope_.id, thread), std::back_inserter(children));
  std::ranges::sort(children);
  return children;
}

std::vector<int> Lineage::heirs() const {
  auto parents = live_threads_of(scope_.id);
  std::vector<int> heirs;
  if (scope_.target == Target::thread) {
    parents = heirs = newcomers(parents, threads_before_);
    if (!heirs.empty() && threads_before_.size() > 1) {
      throw Unavailable(fmt::format(
          "this inheriting set cannot be changed: thread {} has started since its first event was added, and "
          "Linux does not say which thread started it; add every event first, or count the whole process",
          heirs.front()));
    }
    parents.push_back(root_);
  }
  for (auto processes = newcomers(children_of_all(parents), children_before_); !processes.empty();) {
    const int process = processes.back();
    processes.pop_back();
    for (const int thread : live_threads_of(process)) {
      heirs.push_back(thread);
      std::ranges::copy(children_of(process, thread), std::back_inserter(processes));
    }
  }
  std::ranges::sort(heirs);
  return heirs;
}

}  // namespace catkit
