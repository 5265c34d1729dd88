#include "catkit/components/perf/lineage.hpp"

#include <fmt/core.h>
#include <sys/wait.h>

#include <algorithm>
#include <sstream>

#include "catkit/components/files/system_file.hpp"
#include "catkit/components/io/processes.hpp"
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

bool is_child_of_this_thread(int pid) {
  siginfo_t unused{};
  return ::waitid(P_PID, pid, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL | __WNOTHREAD) == 0;
}

[[noreturn]] void refuse_change(std::string_view kind, int id, std::string_view starter) {
  throw Unavailable(fmt::format(
      "this inheriting set cannot be changed: {} {} has started since its first event was added, and Linux "
      "does not say which {} started it; add every event first{}",
      kind, id, starter, starter == "thread" ? ", or count the whole process" : ""));
}

}  // namespace

std::vector<int> children_of(int pid, int thread) {
  const auto file = fmt::format("/proc/{}/task/{}/children", pid == 0 ? "self" : std::to_string(pid), thread);
  const auto list = read_attribute(file);
  if (!list && !is_present("/proc/thread-self/children"))
    return children_in(all_processes(), process_of(pid));
  std::istringstream text(list.value_or(""));
  return {std::istream_iterator<int>(text), {}};
}

Lineage::Lineage(const Scope& scope)
    : scope_(scope),
      root_(root_of(scope)),
      process_(process_of(scope.id)),
      threads_before_(live_threads_of(scope.id)),
      children_before_(has_children(process_) ? children_in(all_processes(), process_) : std::vector<int>()),
      orphans_(scope.id) {}

bool Lineage::is_of(const Scope& scope) const {
  return generation_ == fork_generation && scope.inherit && scope.target == scope_.target &&
         root_of(scope) == root_;
}

std::vector<int> Lineage::new_processes() const {
  const auto all = has_children(process_) ? all_processes() : Processes();
  auto children = newcomers(children_in(all, process_), children_before_);
  const auto orphans = orphans_.find();
  if (!orphans.possible.empty()) refuse_change("process", orphans.possible.front(), "process");
  if (scope_.target == Target::thread && threads_before_.size() > 1) {
    if (!orphans.certain.empty()) refuse_change("process", orphans.certain.front(), "thread");
    if (root_ != ::gettid() && !children.empty()) refuse_change("process", children.front(), "thread");
    std::erase_if(children, [](int child) { return !is_child_of_this_thread(child); });
  }
  auto processes = with_descendants(std::move(children), all);
  std::ranges::copy(orphans.certain, std::back_inserter(processes));
  return processes;
}

std::vector<int> Lineage::heirs() const {
  std::vector<int> heirs;
  if (scope_.target == Target::thread) {
    heirs = newcomers(live_threads_of(scope_.id), threads_before_);
    if (!heirs.empty() && threads_before_.size() > 1) refuse_change("thread", heirs.front(), "thread");
  }
  for (const int process : new_processes())
    std::ranges::copy(live_threads_of(process), std::back_inserter(heirs));
  // A process whose parent ended between the two scans of /proc is in both.
  std::ranges::sort(heirs);
  heirs.erase(std::unique(heirs.begin(), heirs.end()), heirs.end());
  return heirs;
}

}  // namespace catkit
