#include "catkit/components/io/processes.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <csignal>
#include <cstdio>

#include "catkit/base/text.hpp"
#include "catkit/components/files/system_file.hpp"
#include "catkit/components/support/own_reads.hpp"

namespace catkit {
namespace {

/// Calls `visit` with each process and its stat. Many kernels lack /proc's lists of children.
void for_each_process(const auto& visit) {
  const Descriptor folder(::open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  alignas(dirent64) std::array<char, 2048> entries{};
  for (long size = 0; (size = ::getdents64(folder.get(), entries.data(), entries.size())) > 0;) {
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      at += entry->d_reclen;
      const auto pid = static_cast<int>(std::strtol(entry->d_name, nullptr, 10));
      if (const auto stat = pid > 0 ? process_stat(pid) : std::nullopt) visit(pid, *stat);
    }
  }
}

}  // namespace

ProcessStat parse_process_stat(std::string_view text) {
  const auto field = [&](int number) {
    auto at = text.rfind(')');  // the end of field 2, which can hold anything
    for (int i = 2; i < number && at != std::string_view::npos; ++i) at = text.find(' ', at + 1);
    return at == std::string_view::npos ? std::string_view() : text.substr(at + 1);
  };
  const auto number_in = [&](int number) {
    const auto rest = field(number);
    std::uint64_t value = 0;
    std::from_chars(rest.data(), rest.data() + rest.size(), value);
    return value;
  };
  return {
      .parent = static_cast<int>(number_in(4)),
      .session = static_cast<int>(number_in(6)),
      .start_tick = number_in(22),
      .ended = field(3).starts_with('Z') && number_in(20) <= 1,  // its first thread can end before the rest
      .faults_of_children = number_in(11),
      .ignores_children = (number_in(33) >> (SIGCHLD - 1) & 1) != 0};
}

std::optional<ProcessStat> process_stat(int pid) {
  std::array<char, 1024> text{};
  std::snprintf(text.data(), text.size(), "/proc/%d/stat", pid);
  const Descriptor file(::open(text.data(), O_RDONLY | O_CLOEXEC));
  const long size = file ? own_read(SYS_read, file.get(), text.data(), text.size()) : 0;
  if (size <= 0) return std::nullopt;
  return parse_process_stat({text.data(), static_cast<std::size_t>(size)});
}

int process_of(int thread) {
  if (thread == 0) return ::getpid();
  const auto text = read_attribute(fmt::format("/proc/{}/status", thread)).value_or("");
  return static_cast<int>(parse_unsigned(proc_field(text, "Tgid")).value_or(thread));
}

Processes all_processes() {
  {
    const Descriptor first_of_two(::open("/", O_PATH | O_CLOEXEC));
    check_descriptors("/proc");
  }
  Processes all;
  for_each_process([&](int pid, const ProcessStat& stat) { all[pid] = stat; });
  return all;
}

std::vector<int> children_in(const Processes& all, int pid) {
  std::vector<int> children;
  for (const auto& [id, stat] : all) {
    if (stat.parent == pid) children.push_back(id);
  }
  return children;
}

std::vector<int> with_descendants(std::vector<int> found, const Processes& all) {
  for (std::size_t i = 0; i < found.size(); ++i)
    std::ranges::copy(children_in(all, found[i]), std::back_inserter(found));
  return found;
}

bool has_children(int pid) {
  siginfo_t unused{};
  if (pid == ::getpid()) return ::waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
  bool found = false;
  for_each_process([&](int, const ProcessStat& stat) { found = found || stat.parent == pid; });
  return found;
}

bool discards_own_children() {
  struct sigaction action {};
  ::sigaction(SIGCHLD, nullptr, &action);
  return action.sa_handler == SIG_IGN || (action.sa_flags & SA_NOCLDWAIT) != 0;
}

std::vector<int> own_descendants(std::span<const int> others) {
  if (!has_children(::getpid())) return {};
  auto all = all_processes();
  for (const int other : others) all.erase(other);
  return with_descendants(children_in(all, ::getpid()), all);
}

}  // namespace catkit
