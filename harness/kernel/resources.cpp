#include "catkit/harness/kernel/resources.hpp"

#include <fmt/core.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"

namespace catkit {
namespace {

namespace fs = std::filesystem;

constexpr double no_limit = 1e18;

std::string text_of(const fs::path& file) { return read_system_file(file).value_or(""); }

/// The word after `key`, in a file such as /proc/meminfo.
std::string_view word_after(std::string_view text, std::string_view key) {
  const auto all = words(text);
  const auto found = std::ranges::find(all, key);
  return all.end() - found < 2 ? "" : found[1];
}

double number_after(std::string_view text, std::string_view key, double otherwise = 0) {
  return parse_number(word_after(text, key)).value_or(otherwise);
}

/// The folders of this process's control group and of those above it, in either version.
std::vector<fs::path> control_groups(const fs::path& root, std::string_view controller) {
  const auto memberships = text_of(root / "proc/self/cgroup");
  const auto mounts = text_of(root / "proc/self/mountinfo");
  const auto has_controller = [&](auto list) { return std::ranges::count(split(list, ','), controller) > 0; };
  std::vector<fs::path> folders;
  for (const auto line : split(memberships, '\n')) {
    const auto parts = split(line, ':');
    if (parts.size() < 3 || (!parts[1].empty() && !has_controller(parts[1]))) continue;
    const fs::path group = line.substr(parts[0].size() + parts[1].size() + 2);
    for (const auto mount : split(mounts, '\n')) {
      // The fourth field is the group that is mounted, which in a container is not the topmost.
      const auto fields = words(mount);
      if (fields.size() < 10 || fields.end()[-3] != (parts[1].empty() ? "cgroup2" : "cgroup")) continue;
      if (!parts[1].empty() && !has_controller(fields.back())) continue;
      auto folder = folders.emplace_back(root / fields[4].substr(1));
      for (const auto& step : group.lexically_relative(fields[3])) {
        if (step == "..") break;
        folders.push_back(folder /= step);
      }
    }
  }
  return folders;
}

/// Cached files give way, so only anonymous and shared memory count as taken.
double room_in_group(const fs::path& group) {
  const auto stat = text_of(group / "memory.stat");
  double limit = number_after(stat, "hierarchical_memory_limit", no_limit);
  for (const auto* name : {"memory.max", "memory.high", "memory.limit_in_bytes"})
    limit = std::min(limit, parse_number(text_of(group / name)).value_or(no_limit));
  return limit - number_after(stat, "total_rss", number_after(stat, "anon")) -
         number_after(stat, "total_shmem", number_after(stat, "shmem"));
}

/// A cpuset can confine memory to some NUMA nodes, as in "0-1,4".
double room_on_nodes(const fs::path& root, std::string_view nodes) {
  double bytes = 0;
  for (const auto range : split(nodes, ',')) {
    const auto ends = split(range, '-');
    const auto last = static_cast<int>(parse_number(ends.back()).value_or(0));
    for (auto node = static_cast<int>(parse_number(ends.front()).value_or(0)); node <= last; ++node) {
      const auto info = text_of(root / fmt::format("sys/devices/system/node/node{}/meminfo", node));
      bytes += 1024 * (number_after(info, "MemFree:", no_limit) + number_after(info, "Active(file):") +
                       number_after(info, "Inactive(file):"));
    }
  }
  return bytes;
}

double room_under(decltype(RLIMIT_AS) resource, double taken) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  return static_cast<double>(limit.rlim_cur) - taken;
}

std::string_view job_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Slurm writes 0 for all that the node has.
double job_limit(const char* name) {
  const double number = parse_number(job_variable(name)).value_or(0);
  return number > 0 ? number : no_limit;
}

/// The most tasks that the job step has on any node, from a list such as "2(x3),1".
double tasks_sharing_node() {
  double most = 1;
  for (const auto entry : split(job_variable("SLURM_STEP_TASKS_PER_NODE"), ','))
    most = std::max(most, parse_number(entry.substr(0, entry.find('('))).value_or(1));
  return most;
}

double job_cpus() {
  return std::min(job_limit("SLURM_CPUS_PER_TASK"), job_limit("SLURM_CPUS_ON_NODE") / tasks_sharing_node());
}

/// This task's share. A site need not enforce it, and then other jobs pay for an excess.
double job_memory() {
  const double cpus = job_cpus() < 1e6 ? job_cpus() : 1;
  return mebibyte * std::min(job_limit("SLURM_MEM_PER_NODE") / tasks_sharing_node(),
                             job_limit("SLURM_MEM_PER_CPU") * cpus);
}

double quota_of_group(const fs::path& group) {
  auto text = text_of(group / "cpu.max");
  if (text.empty()) text = text_of(group / "cpu.cfs_quota_us") + " " + text_of(group / "cpu.cfs_period_us");
  const auto fields = words(text);
  const double quota = fields.size() == 2 ? parse_number(fields[0]).value_or(0) : 0;
  return quota > 0 ? quota / parse_number(fields[1]).value_or(1) : no_limit;
}

}  // namespace

std::size_t available_memory(const fs::path& root) {
  const auto status = text_of(root / "proc/self/status");
  const auto taken = [&](std::string_view key) { return 1024 * number_after(status, key); };
  double bytes = std::min({1024 * number_after(text_of(root / "proc/meminfo"), "MemAvailable:", no_limit),
                           room_on_nodes(root, word_after(status, "Mems_allowed_list:")),
                           room_under(RLIMIT_AS, taken("VmSize:")), room_under(RLIMIT_DATA, taken("VmData:")),
                           job_memory() - taken("VmRSS:")});
  for (const auto& group : control_groups(root, "memory")) bytes = std::min(bytes, room_in_group(group));
  return static_cast<std::size_t>(std::clamp(bytes, 0.0, no_limit));
}

std::size_t cpu_budget(const fs::path& root) {
  double cpus = job_cpus();
  for (const auto& group : control_groups(root, "cpu")) cpus = std::min(cpus, quota_of_group(group));
  return static_cast<std::size_t>(std::max(cpus, 1.0));
}

}  // namespace catkit
