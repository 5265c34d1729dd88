#include "catkit/components/energy/guardian.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <set>

#include "catkit/base/error.hpp"
#include "catkit/base/lifetime.hpp"
#include "catkit/base/process.hpp"
#include "catkit/components/support/fork.hpp"

namespace catkit {
namespace {

constexpr std::array ending_signals{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGABRT};

/// Changes in a GuardedStep.
std::set<Guardian*>& all_guardians() { return lasting<std::set<Guardian*>>(); }

/// Taken for a GuardedStep, or for good by the signal that ends the program.
std::atomic<bool> guardians_busy = false;

bool take_guardians_within(int milliseconds) {
  for (; milliseconds > 0 && guardians_busy.exchange(true); --milliseconds) ::poll(nullptr, 0, 1);
  return milliseconds > 0;
}

/// A change that the signal handler must see whole or not at all. It never starts once the handler has.
class GuardedStep {
 public:
  GuardedStep() {
    sigset_t all;
    ::sigfillset(&all);
    ::pthread_sigmask(SIG_SETMASK, &all, &mask_);
    take_guardians_within(INT_MAX);
  }
  ~GuardedStep() {
    guardians_busy = false;
    ::pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
  }

 private:
  CatalogLock lock_;
  sigset_t mask_{};
};

/// In the place of a standard stream that the program has closed, it would get the program's output.
Descriptor above_standard_streams(Descriptor file) {
  if (file.get() > STDERR_FILENO) return file;
  return Descriptor(::fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

bool write_number(const std::filesystem::path& path, std::uint64_t number) {
  const Descriptor file(::open(path.c_str(), O_WRONLY | O_TRUNC | O_CLOEXEC));
  return file && write_all(file, fmt::format("{}\n", number));
}

/// Starts a process that writes `old` to `path` if the returned socket closes before a line is sent on it. It
/// is a shell, since a fork would hold on to a copy of the program's memory. It is nobody's child and has a
/// session of its own, so the program's wait() and signals to its group miss it. It keeps `lock` open until
/// it is done.
Descriptor start_guardian(const std::string& path, const std::string& old, const KeptDescriptor& lock) {
  constexpr const char* script =
      R"(trap '' HUP INT QUIT TERM USR1 USR2 PIPE; exec 3<&0; cd /; { echo >&3; read -r _ <&3 || echo "$2" >"$1"; } &)";
  const std::vector<std::string> command{"/bin/sh", "-c", script, "catkit-power-limit-guardian", path, old};
  const auto arguments = argv_of(command);
  const std::array<char*, 1> environment{};

  std::array<int, 2> ends{-1, -1};
  int error = ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? 0 : errno;
  auto ours = above_standard_streams(Descriptor(ends[0]));
  if (error == 0) {
    const Descriptor theirs(ends[1]);
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, theirs.get(), STDIN_FILENO);
    error = ::posix_spawn_file_actions_adddup2(&actions, lock.get(), STDOUT_FILENO);
    ::posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    ::posix_spawn_file_actions_addclosefrom_np(&actions, 3);
    posix_spawnattr_t attributes;
    ::posix_spawnattr_init(&attributes);
    ::posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    int pid = 0;
    if (error == 0)
      error = ::posix_spawn(&pid, arguments[0], &actions, &attributes, arguments.data(), environment.data());
    ::posix_spawnattr_destroy(&attributes);
    ::posix_spawn_file_actions_destroy(&actions);
    if (error == 0) TEMP_FAILURE_RETRY(::waitpid(pid, nullptr, 0));
  }
  char ready = 0;
  if (error == 0 && TEMP_FAILURE_RETRY(::recv(ours.get(), &ready, 1, 0)) == 1) return ours;
  throw Unavailable(
      fmt::format("the power limit was not set, since /bin/sh could not be started to guard it: {}",
                  error != 0 ? std::strerror(error) : "it ended at once"));
}

/// Has the process write the number now, and waits for it to end. Safe in a signal handler.
void call_on_guardian(KeptDescriptor& link) {
  if (!link.verify() || ::shutdown(link.get(), SHUT_WR) != 0) return;
  pollfd ended{link.get(), POLLIN};
  TEMP_FAILURE_RETRY(::poll(&ended, 1, 5000));
}

}  // namespace

Guardian::Guardian(std::filesystem::path file, std::uint64_t old, Descriptor lock)
    : file_(std::move(file)),
      old_(old),
      lock_(above_standard_streams(std::move(lock))),
      link_(start_guardian(file_, std::to_string(old), lock_)) {
  const GuardedStep step;
  [[maybe_unused]] static const bool registered = [] {
    ::pthread_atfork(nullptr, nullptr, [] {
      guardians_busy = false;
      for (auto* guardian : all_guardians()) {
        guardian->link_ = {};
        guardian->lock_ = {};
      }
    });
    return std::atexit([] {
             const GuardedStep at_exit;
             for (auto* guardian : all_guardians()) guardian->restore();
           }) == 0;
  }();
  all_guardians().insert(this);
  if (::getpid() != 1) swap_handlers(SIG_DFL, on_signal);  // these signals do not end a first process
}

Guardian::~Guardian() {
  const GuardedStep step;
  restore();
  all_guardians().erase(this);
  if (all_guardians().empty()) swap_handlers(on_signal, SIG_DFL);
}

bool Guardian::write(std::uint64_t number) {
  const GuardedStep step;
  return write_number(file_, number);
}

void Guardian::restore() noexcept {
  if (!link_) return;
  if (write_number(file_, old_)) {
    if (link_.verify()) ::send(link_.get(), "\n", 1, MSG_NOSIGNAL);
    if (lock_.verify()) ::flock(lock_.get(), LOCK_UN);
  } else {
    call_on_guardian(link_);  // it still has any privileges that the program has given up
  }
  link_ = {};
  lock_ = {};
}

void Guardian::swap_handlers(void (*from)(int), void (*to)(int)) {
  for (const int signal : ending_signals) {
    struct sigaction action {};
    if (::sigaction(signal, nullptr, &action) != 0 || action.sa_handler != from) continue;
    action = {};
    action.sa_handler = to;
    ::sigfillset(&action.sa_mask);
    ::sigaction(signal, &action, nullptr);
  }
}

/// Without it, whoever waits for the program could go on before the number is back, or kill the process too.
void Guardian::on_signal(int signal) {
  struct sigaction action {};
  ::sigaction(signal, nullptr, &action);
  if (action.sa_handler != on_signal) return;  // a later handler of the program's has passed it on
  // A step can be waiting for a lock that this thread holds.
  const bool taken = take_guardians_within(2000);
  if (taken) {
    for (auto* guardian : all_guardians()) call_on_guardian(guardian->link_);
  }
  std::signal(signal, SIG_DFL);
  sigset_t only;
  ::sigemptyset(&only);
  ::sigaddset(&only, signal);
  ::pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
  if (taken) guardians_busy = false;
}

}  // namespace catkit
