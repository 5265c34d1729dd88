#include "catkit/components/perf/grouping.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "catkit/base/text.hpp"
#include "catkit/components/files/system_file.hpp"
#include "catkit/components/support/poller.hpp"

namespace catkit {
namespace {

bool is_software(const PerfEvent& event) { return !event.core && event.has_modes(); }

bool is_topdown(const PerfEvent& event) { return is_topdown_slots(event) || is_topdown_metric(event); }

bool share_a_group(const PerfEvent& a, const PerfEvent& b, bool multiplex) {
  if (is_software(a) && is_software(b)) return true;
  if (is_software(a) || is_software(b)) {
    // Software events join the core's group only if that is on the counters all the time.
    const auto& other = is_software(a) ? b : a;
    return other.core && !other.one_core_type && !multiplex;
  }
  return a.pmu == b.pmu && a.cpu == b.cpu && (!multiplex || (is_topdown(a) && is_topdown(b)));
}

void put_slots_first(GroupPlan& group) {
  const auto metric = std::ranges::find_if(group, is_topdown_metric, &GroupMember::event);
  if (metric == group.end()) return;
  if (const auto slots = std::ranges::find_if(group, is_topdown_slots, &GroupMember::event);
      slots != group.end()) {
    std::rotate(group.begin(), slots, slots + 1);
    return;
  }
  GroupMember leader{.event = metric->event};
  leader.event.info.name = "slots";
  leader.event.config = {topdown_slots_config};
  group.insert(group.begin(), std::move(leader));
}

}  // namespace

std::vector<GroupPlan> plan_perf_groups(std::vector<GroupMember> members, bool multiplex) {
  std::vector<GroupPlan> groups;
  for (auto& member : members) {
    const auto joins = [&](const GroupPlan& group) {
      return share_a_group(group.front().event, member.event, multiplex);
    };
    const auto found = std::ranges::find_if(groups, joins);
    (found == groups.end() ? groups.emplace_back() : *found).push_back(std::move(member));
  }
  for (auto& group : groups) put_slots_first(group);
  return groups;
}

std::vector<int> threads_of(int pid) {
  const auto folder = pid == 0 ? "/proc/self/task" : fmt::format("/proc/{}/task", pid);
  auto threads = transformed(names_in(folder), [](const auto& name) { return std::atoi(name.c_str()); });
  if (threads.empty()) throw TaskGone(fmt::format("there is no process {}", pid));
  std::erase(threads, poll_thread_id());  // its work is catkit's, not the program's
  return threads;
}

std::vector<Place> places_of(const GroupPlan& group, const Scope& scope, const std::filesystem::path& root) {
  if (const auto cpu = group.front().event.cpu) return {{-1, *cpu}};
  const auto* pmu = group.front().event.pmu;
  std::vector<Place> places;
  if (scope.target == Target::cpu) {
    const auto online = online_cpus(root);
    if (!std::ranges::binary_search(online, scope.id))
      throw InputError(fmt::format("CPU {} is not online", scope.id));
    if (pmu == nullptr || !pmu->core || pmu->covers(scope.id)) places.push_back({-1, scope.id});
  } else if (pmu != nullptr && pmu->uncore) {
    // The kernel sends an open on any other CPU to one of these, so more would count the same again.
    for (const int cpu : pmu->cpus) places.push_back({-1, cpu});
  } else if (scope.target == Target::system) {
    for (const int cpu : online_cpus(root)) {
      if (pmu == nullptr || pmu->covers(cpu)) places.push_back({-1, cpu});
    }
  } else if (scope.target == Target::process) {
    for (const int thread : threads_of(scope.id)) places.push_back({thread, -1});
  } else {
    if (scope.id < 0) throw InputError(fmt::format("{} is not a thread id", scope.id));
    places.push_back({scope.id, -1});
  }
  return places;
}

}  // namespace catkit
