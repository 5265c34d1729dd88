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
#include <map>

#include "catkit/components/own_reads.hpp"

namespace catkit {
namespace {

/// Calls `visit` with each process and its parent. Many kernels lack /proc's lists of children.
void for_each_process(const auto& visit) {
  const Descriptor folder(::open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  alignas(dirent64) std::array<char, 2048> entries{};
  for (long size = 0; (size = ::getdents64(folder.get(), entries.data(), entries.size())) > 0;) {
    for (long at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      at += entry->d_reclen;
      const auto pid = static_cast<int>(std::strtol(entry->d_name, nullptr, 10));
      if (const auto stat = pid > 0 ? process_stat(pid) : std::nullopt) visit(pid, stat->parent);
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
      .ended = field(3).starts_with('Z') && number_in(20) <= 1,  // its first thread can end before the rest
      .faults_of_children = number_in(11),
      .ignores_children = (number_in(33) >> (SIGCHLD - 1) & 1) != 0};
}

std::optional<ProcessStat> process_stat(int pid) {
  std::array<char, 1024> text{};
  fmt::format_to(text.data(), "/proc/{}/stat", pid);
  const Descriptor file(::open(text.data(), O_RDONLY | O_CLOEXEC));
  const long size = file ? own_read(SYS_read, file.get(), text.data(), text.size()) : 0;
  if (size <= 0) return std::nullopt;
  return parse_process_stat({text.data(), static_cast<std::size_t>(size)});
}

bool has_children(int pid) {
  siginfo_t unused{};
  if (pid == ::getpid()) return ::waitid(P_ALL, 0, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
  bool found = false;
  for_each_process([&](int, int parent) { found = found || parent == pid; });
  return found;
}

bool discards_own_children() {
  struct sigaction action {};
  ::sigaction(SIGCHLD, nullptr, &action);
  return action.sa_handler == SIG_IGN || (action.sa_flags & SA_NOCLDWAIT) != 0;
}

std::vector<int> own_descendants(std::span<const int> others) {
  if (!has_children(::getpid())) return {};
  std::map<int, std::vector<int>> children;
  for_each_process([&](int pid, int parent) {
    if (std::ranges::count(others, pid) == 0) children[parent].push_back(pid);
  });
  auto found = children[::getpid()];
  for (std::size_t i = 0; i < found.size(); ++i)
    std::ranges::copy(children[found[i]], std::back_inserter(found));
  return found;
}

}  // namespace catkit
