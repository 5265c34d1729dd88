#include "catkit/tools/cat-stat/workload.hpp"

#include <fmt/core.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cstring>

#include "catkit/base/process.hpp"
#include "catkit/components/io/processes.hpp"
#include "catkit/harness/engine/timers.hpp"

namespace catkit {
namespace {

[[noreturn]] void fail_to(std::string_view action) {
  throw Unavailable(fmt::format("cannot {}: {}", action, std::strerror(errno)));
}

[[noreturn]] void become(const std::vector<std::string>& command, const Descriptor& link) {
  const auto arguments = argv_of(command);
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
    : command_(std::move(command)), strangers_(own_descendants()) {
  sigset_t handled;
  ::sigemptyset(&handled);
  for (const int signal : {SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGCHLD}) {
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

Family& Workload::follow(const Scope& scope, bool counts_io) {
  return family_.emplace(scope, counts_io, strangers_);
}

void Workload::release() {
  if (pid_ == 0) return;
  ::send(link_.get(), "", 1, MSG_NOSIGNAL);
  int error = 0;
  if (::read(link_.get(), &error, sizeof error) == sizeof error)
    throw CannotRun(fmt::format("cannot run {}: {}", command_[0], std::strerror(error)),
                    error == ENOENT ? 127 : 126);
}

bool Workload::attend(std::optional<std::chrono::nanoseconds> deadline) {
  std::array<pollfd, 3> watched{{{ended_ ? -1 : process_.get(), POLLIN},
                                 {signals_.get(), POLLIN},
                                 {family_ ? family_->descriptor() : -1, POLLIN}}};
  const auto left = deadline ? std::max<std::int64_t>((*deadline - real_time()).count(), 0) : 0;
  const timespec timeout{left / 1'000'000'000, left % 1'000'000'000};
  ::ppoll(watched.data(), watched.size(), deadline ? &timeout : nullptr, nullptr);
  ended_ = ended_ || watched[0].revents != 0;
  signalfd_siginfo signal{};
  if (watched[1].revents != 0 && ::read(signals_.get(), &signal, sizeof signal) == sizeof signal &&
      signal.ssi_signo != SIGCHLD) {
    if (pid_ == 0) ended_ = true;
    // The terminal's signals have reached the command already.
    if (pid_ != 0 && signal.ssi_code != SI_KERNEL) ::kill(pid_, static_cast<int>(signal.ssi_signo));
  }
  if (family_) family_->update();
  return !deadline || real_time() < *deadline;
}

bool Workload::wait_until(std::optional<std::chrono::nanoseconds> deadline) {
  while (!ended_ && attend(deadline)) {
  }
  return ended_;
}

void Workload::wait_for_orphans(std::chrono::nanoseconds deadline) {
  if (!family_) return;
  family_->update();
  while (family_->outlived() && attend(deadline)) {
  }
}

int Workload::status() {
  int status = 0;
  const int child = std::exchange(pid_, 0);
  if (child > 0 && ended_ && family_ && family_->adopts()) {
    status = family_->wait_for(child);
  } else if (child > 0) {
    ::waitpid(child, &status, 0);
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace catkit
