#include "catkit/components/io/orphans.hpp"

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <ctime>
#include <filesystem>
#include <set>

#include "catkit/base/descriptor.hpp"
#include "catkit/components/io/processes.hpp"

namespace catkit {
namespace {

/// Those that can be given an orphan of `pid`.
std::set<int> adopters_of(int pid, const Processes& all) {
  std::set<int> adopters{1};
  for (auto at = all.find(pid); at != all.end() && adopters.insert(at->second.parent).second;)
    at = all.find(at->second.parent);
  return adopters;
}

}  // namespace

OrphanSearch::OrphanSearch(int task) : task_(task), maker_(::getpid()) {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  const long ticks = ::sysconf(_SC_CLK_TCK);
  start_tick_ = now.tv_sec * ticks + now.tv_nsec * ticks / 1'000'000'000;
  const int pid = process_of(task);
  faults_of_children_ = process_stat(pid).value_or(ProcessStat{}).faults_of_children;
  if (pid != maker_) return;
  const auto name = fmt::format("catkit-{}-{}.{}", pid, now.tv_sec, now.tv_nsec);
  const Descriptor file(::memfd_create(name.c_str(), MFD_CLOEXEC));
  if (void* page = ::mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE, file.get(), 0); page != MAP_FAILED)
    mark_.reset(page, [](void* mapped) { ::munmap(mapped, 1); });
}

bool OrphanSearch::has_mark(int pid) const {
  if (!mark_ || maker_ != ::getpid()) return false;  // a fork's siblings have the mark too
  const auto start = reinterpret_cast<std::uintptr_t>(mark_.get());
  const auto file_in = [&](int process) {
    std::error_code none;
    return std::filesystem::read_symlink(
        fmt::format("/proc/{}/map_files/{:x}-{:x}", process, start, start + ::getpagesize()), none);
  };
  const auto file = file_in(pid);
  return !file.empty() && file == file_in(maker_);
}

Orphans OrphanSearch::find() const {
  const int pid = process_of(task_);
  const auto root = process_stat(pid);
  if (!root) {
    check_descriptors("/proc");
    return {};
  }
  // There are orphans only if one of the family has ended.
  bool one_ended = root->faults_of_children != faults_of_children_ ||
                   (pid == ::getpid() ? discards_own_children() : root->ignores_children);
  if (!one_ended && !has_children(pid)) return {};
  const auto all = all_processes();
  const auto family = with_descendants(children_in(all, pid), all);
  one_ended = one_ended || std::ranges::any_of(family, [&](int member) {
                const auto& stat = all.at(member);
                return stat.ended || stat.faults_of_children != 0 || stat.ignores_children;
              });

  // A process stays in its parent's session, or starts a new one.
  std::set<int> other_sessions;
  for (const auto& [id, stat] : all) {
    if (stat.start_tick < start_tick_ && stat.session != root->session) other_sessions.insert(stat.session);
  }
  const auto adopters = adopters_of(pid, all);
  Orphans found;
  for (const auto& [id, stat] : all) {
    // /proc can hide other users' processes, and so the chain of adopters.
    const bool adopted = stat.parent != 0 && (adopters.contains(stat.parent) || !all.contains(stat.parent));
    if (!adopted || stat.ended || stat.start_tick < start_tick_ || stat.parent == pid || id == pid ||
        id == ::getpid() || adopters.contains(id))
      continue;
    if (has_mark(id)) {
      found.certain.push_back(id);
    } else if (one_ended && !other_sessions.contains(stat.session) && ::kill(id, 0) == 0) {
      found.possible.push_back(id);
    }
  }
  return {with_descendants(found.certain, all), with_descendants(found.possible, all)};
}

}  // namespace catkit
