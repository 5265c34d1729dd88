#include "catkit/tools/cat-stat/workload.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cstring>

#include "catkit/harness/engine/timers.hpp"

namespace catkit {
namespace {

[[noreturn]] void fail_to(std::string_view action) {
  throw Unavailable(fmt::format("cannot {}: {}", action, std::strerror(errno)));
}

[[noreturn]] void become(std::vector<std::string>& command, const Descriptor& link) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (auto& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  char go = 0;
  if (::recv(link.get(), &go, 1, 0) == 1) {  // read() would count as the command's I/O
    ::execvp(arguments[0], arguments.data());
    const int error = errno;
    ::send(link.get(), &error, sizeof error, MSG_NOSIGNAL);
  }
  ::_exit(127);
}

}  // namespace

Workload::Workload(std::vector<std::string> command, bool output_to_stderr, std::optional<int> watched)
    : command_(std::move(command)) {
  sigset_t handled;
  ::sigemptyset(&handled);
  for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP}) {
    struct sigaction action {};
    ::sigaction(signal, nullptr, &action);
    // Under nohup a hang-up must stay ignored, but an interrupt is how a background count is ended.
    if (signal != SIGHUP || action.sa_handler != SIG_IGN) ::sigaddset(&handled, signal);
  }
  ::sigprocmask(SIG_BLOCK, &handled, &mask_before_);
  signals_ = Descriptor(::signalfd(-1, &handled, SFD_CLOEXEC));
  if (!signals_) fail_to("wait for signals");

  if (!command_.empty()) {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) fail_to("start the command");
    link_ = Descriptor(ends[0]);
    const Descriptor childs_end(ends[1]);
    const auto on_child_before = std::signal(SIGCHLD, SIG_DFL);  // ignored, it would discard the exit status
    pid_ = ::fork();
    if (pid_ < 0) fail_to("start the command");
    if (pid_ == 0) {
      link_ = {};
      std::signal(SIGCHLD, on_child_before);
      ::sigprocmask(SIG_SETMASK, &mask_before_, nullptr);
      if (output_to_stderr) ::dup2(STDERR_FILENO, STDOUT_FILENO);
      become(command_, childs_end);
    }
    watched = pid_;
  }
  if (!watched) return;
  process_ = Descriptor(static_cast<int>(::syscall(SYS_pidfd_open, *watched, 0)));
  if (!process_ && (errno == ESRCH || errno == EINVAL || errno == ENOENT))
    throw InputError(fmt::format("there is no process {}", *watched));
  if (!process_) fail_to(fmt::format("watch process {}", *watched));
}

Workload::~Workload() {
  link_ = {};
  status();
}

void Workload::release() {
  if (pid_ == 0) return;
  ::send(link_.get(), "", 1, MSG_NOSIGNAL);
  int error = 0;
  if (::read(link_.get(), &error, sizeof error) == sizeof error)
    throw CannotRun(fmt::format("cannot run {}: {}", command_[0], std::strerror(error)),
                    error == ENOENT ? 127 : 126);
}

bool Workload::wait_until(std::optional<std::chrono::nanoseconds> deadline) {
  while (!ended_) {
    std::array<pollfd, 2> watched{{{process_.get(), POLLIN}, {signals_.get(), POLLIN}}};
    const auto left = deadline ? std::max<std::int64_t>((*deadline - real_time()).count(), 0) : 0;
    const timespec timeout{left / 1'000'000'000, left % 1'000'000'000};
    if (::ppoll(watched.data(), watched.size(), deadline ? &timeout : nullptr, nullptr) == 0) return false;
    ended_ = watched[0].revents != 0;
    signalfd_siginfo signal{};
    if (watched[1].revents == 0 || ::read(signals_.get(), &signal, sizeof signal) != sizeof signal) continue;
    if (pid_ == 0) ended_ = true;
    // The terminal's signals have reached the command already.
    if (pid_ != 0 && signal.ssi_code != SI_KERNEL) ::kill(pid_, static_cast<int>(signal.ssi_signo));
  }
  return true;
}

int Workload::status() {
  int status = 0;
  rusage usage{};
  if (pid_ > 0 && ::wait4(std::exchange(pid_, 0), &status, 0, &usage) > 0)
    user_time_ =
        std::chrono::seconds(usage.ru_utime.tv_sec) + std::chrono::microseconds(usage.ru_utime.tv_usec);
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace catkit
