#include "catkit/base/process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "catkit/base/descriptor.hpp"
#include "catkit/base/error.hpp"
#include "catkit/base/text.hpp"

namespace catkit {
namespace {

std::string captured(const Descriptor& file) {
  std::string text(::lseek(file.get(), 0, SEEK_END), '\0');
  if (::pread(file.get(), text.data(), text.size(), 0) < 0) text.clear();
  return text;
}

void impose(pid_t child, const ProgramLimits& limits) {
  const std::pair<decltype(RLIMIT_AS), rlim_t> bounds[] = {{RLIMIT_CORE, 0},
                                                           {RLIMIT_CPU, limits.cpu_seconds},
                                                           {RLIMIT_AS, limits.memory_bytes},
                                                           {RLIMIT_FSIZE, limits.file_bytes}};
  for (const auto& [resource, most] : bounds) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    limit.rlim_cur = std::min(limit.rlim_cur, most);
    ::prlimit(child, resource, &limit, nullptr);
  }
}

}  // namespace

std::vector<char*> argv_of(const std::vector<std::string>& arguments) {
  auto argv = transformed(arguments, [](const std::string& each) { return const_cast<char*>(each.c_str()); });
  argv.push_back(nullptr);
  return argv;
}

ProgramResult run_program(const std::vector<std::string>& arguments,
                          const std::optional<ProgramLimits>& limits) {
  // Files in memory never fill up as pipes do, so nothing has to drain them meanwhile.
  const Descriptor out(::memfd_create("out", MFD_CLOEXEC));
  const Descriptor err(::memfd_create("err", MFD_CLOEXEC));
  ::fcntl(out.get(), F_SETFL, O_APPEND);
  ::fcntl(err.get(), F_SETFL, O_APPEND);
  const auto argv = argv_of(arguments);

  posix_spawn_file_actions_t actions;
  ::posix_spawn_file_actions_init(&actions);
  ::posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  ::posix_spawn_file_actions_adddup2(&actions, out.get(), STDOUT_FILENO);
  ::posix_spawn_file_actions_adddup2(&actions, err.get(), STDERR_FILENO);
  // Ignoring it is inherited, and would discard the program's exit status.
  if (struct sigaction action{}; ::sigaction(SIGCHLD, nullptr, &action) == 0 && action.sa_handler == SIG_IGN)
    std::signal(SIGCHLD, SIG_DFL);
  pid_t child = 0;
  const int error =
      out && err ? ::posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ) : EMFILE;
  ::posix_spawn_file_actions_destroy(&actions);
  if (error == ENOMEM) throw std::bad_alloc();
  if (error != 0) throw Unavailable(fmt::format("cannot run {}: {}", arguments[0], std::strerror(error)));
  if (limits) impose(child, *limits);

  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status), captured(out), captured(err)};
}

}  // namespace catkit
