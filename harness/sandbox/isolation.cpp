#include "catkit/harness/sandbox/isolation.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <system_error>
#include <tuple>

#include "catkit/base/descriptor.hpp"
#include "catkit/base/error.hpp"
#include "catkit/base/file.hpp"
#include "catkit/harness/kernel/pages.hpp"

namespace catkit {
namespace {

volatile std::sig_atomic_t caught_signal = 0;

struct Pulse {
  std::atomic<std::uint64_t> beats{0};
  std::atomic<bool> untimed{false};
  std::atomic<bool> out_of_memory{false};
};
Pulse own_pulse;
Pulse* pulse = &own_pulse;  // in a child, the one that its parent can see

enum class Ending : std::uint64_t { done, failed, refused };

struct MessageHeader {
  std::uint64_t size;
  Ending ending;
};

[[noreturn]] void leave_for_lack_of_memory() {
  pulse->out_of_memory = true;
  ::_exit(1);
}

/// Linux's line that counts the processes it has killed for their memory.
std::string kills_for_memory() {
  const auto text = read_system_file("/proc/vmstat").value_or("");
  const auto start = text.find("oom_kill ");
  return start == std::string::npos ? "" : text.substr(start, text.find('\n', start) - start);
}

[[noreturn]] void serve(const Jobs& jobs, std::size_t first, const Descriptor& pipe) {
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
#if defined(__x86_64__)
  // Linux faults on AMX until a process has asked for its state (ARCH_REQ_XCOMP_PERM, XTILEDATA).
  ::syscall(SYS_arch_prctl, 0x1023, 18);
#endif
  const rlimit no_core{0, 0};
  ::setrlimit(RLIMIT_CORE, &no_core);
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGXFSZ}) std::signal(signal, SIG_DFL);
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_IGN);  // the parent decides
  ::dup2(STDERR_FILENO, STDOUT_FILENO);            // a kernel's writes must not get into the results
  std::set_new_handler(leave_for_lack_of_memory);  // on any thread
  for (auto job = first; job < jobs.count; ++job) {
    std::string text;
    auto ending = Ending::done;
    try {
      text = jobs.work(job);
    } catch (const std::bad_alloc&) {
      leave_for_lack_of_memory();
    } catch (const std::system_error& error) {
      text = fmt::format("the system refuses it a thread or the memory for one: {}", error.what());
      ending = Ending::refused;
    } catch (const std::exception& error) {
      text = error.what();
      ending = dynamic_cast<const Unavailable*>(&error) != nullptr ? Ending::refused : Ending::failed;
    }
    const MessageHeader header{text.size(), ending};
    text.insert(0, reinterpret_cast<const char*>(&header), sizeof header);
    if (!write_all(pipe, text)) break;
  }
  ::_exit(0);
}

/// The limit of this process that ended a child, if one did.
std::string limit_reached(int signal, const rusage& usage) {
  if (signal == SIGXFSZ) return "it met the limit on a file's size (ulimit -f)";
  rlimit limit{};
  ::getrlimit(RLIMIT_CPU, &limit);
  const auto seconds = [](timeval time) {
    return static_cast<double>(time.tv_sec) + 1e-6 * static_cast<double>(time.tv_usec);
  };
  // The hard limit sends SIGKILL. Linux tests it against sampled ticks, which can run ahead of the usage.
  const bool used_up =
      seconds(usage.ru_utime) + seconds(usage.ru_stime) >= 0.5 * static_cast<double>(limit.rlim_max);
  if (limit.rlim_cur == RLIM_INFINITY || (signal != SIGXCPU && (signal != SIGKILL || !used_up))) return "";
  return fmt::format("the process that runs the kernels met its limit of {} s of CPU time (ulimit -t)",
                     signal == SIGXCPU ? limit.rlim_cur : limit.rlim_max);
}

class Worker {
 public:
  Worker(const Jobs& jobs, std::size_t first) {
    std::array<int, 2> ends{-1, -1};
    if (::pipe2(ends.data(), O_CLOEXEC) == 0) process_ = ::fork();
    pipe_ = Descriptor(ends[0]);
    const Descriptor write_end(ends[1]);
    if (process_ < 0 && errno == ENOMEM) throw std::bad_alloc();
    if (process_ < 0) throw Unavailable(fmt::format("cannot start a process: {}", std::strerror(errno)));
    if (process_ == 0) {
      pulse = pulse_;
      serve(jobs, first, write_end);
    }
  }
  ~Worker() { end(); }

  /// The next `size` bytes from the child; nothing if it died or hung, or we were interrupted.
  std::optional<std::string> receive(std::size_t size, std::chrono::duration<double> time_limit) {
    // Counting the waits, not reading a clock, keeps a run that was suspended from looking hung.
    constexpr std::chrono::milliseconds wait{100};
    std::string bytes(size, '\0');
    std::chrono::milliseconds silence{0};
    auto seen = pulse_->beats.load();
    for (std::size_t have = 0; have < size;) {
      pollfd request{pipe_.get(), POLLIN, 0};
      if (interrupted() != 0) return std::nullopt;
      if (::poll(&request, 1, wait.count()) <= 0) {
        const bool timed = !pulse_->untimed;
        const auto before = std::exchange(seen, pulse_->beats.load());
        silence = timed && before == seen ? silence + wait : std::chrono::milliseconds{0};
        hung_ = silence >= time_limit;
        if (hung_) return std::nullopt;
        continue;
      }
      const auto count = ::read(pipe_.get(), bytes.data() + have, size - have);
      if (count <= 0) return std::nullopt;
      have += count;
    }
    return bytes;
  }

  /// Why receive() gave nothing. Throws std::bad_alloc if the child ran out of memory.
  std::pair<Ending, std::string> cause(std::chrono::duration<double> time_limit) {
    const int status = end();
    if (hung_) {
      return {Ending::failed,
              fmt::format("hangs: one run took more than the time limit of {:g} s", time_limit.count())};
    }
    const bool killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    if (pulse_->out_of_memory || (killed && kills_for_memory() != kills_before_)) throw std::bad_alloc();
    if (WIFEXITED(status)) return {Ending::failed, "ends its process"};
    const int signal = WTERMSIG(status);
    if (auto limit = limit_reached(signal, usage_); !limit.empty())
      return {Ending::refused, std::move(limit)};
    return {
        Ending::failed,
        fmt::format(
            "crashes with SIG{} ({}){}", ::sigabbrev_np(signal) != nullptr ? ::sigabbrev_np(signal) : "",
            ::strsignal(signal),
            signal == SIGILL ? "; if this CPU lacks the instruction, name its flag in \"requires\"" : "")};
  }

 private:
  int end() {
    int status = 0;
    if (process_ > 0) ::kill(process_, SIGKILL);
    while (process_ > 0 && ::wait4(process_, &status, 0, &usage_) < 0 && errno == EINTR) {
    }
    process_ = -1;
    return status;
  }

  Pages shared_{sizeof(Pulse), Pages::Sharing::with_children};
  Pulse* pulse_ = new (shared_.data()) Pulse;
  std::string kills_before_ = kills_for_memory();
  Descriptor pipe_;
  pid_t process_ = -1;
  bool hung_ = false;
  rusage usage_{};
};

}  // namespace

void run_isolated(const Jobs& jobs, std::chrono::duration<double> time_limit) {
  std::optional<Worker> worker;
  for (std::size_t job = 0; job < jobs.count && interrupted() == 0; ++job) {
    if (!worker) worker.emplace(jobs, job);
    MessageHeader header{};
    auto text = worker->receive(sizeof header, time_limit);
    if (text) {
      std::memcpy(&header, text->data(), sizeof header);
      text = worker->receive(header.size, time_limit);
    }
    if (!text) {
      if (interrupted() != 0) return;
      std::tie(header.ending, text) = worker->cause(time_limit);
      worker.reset();
    }
    if (header.ending == Ending::done) {
      jobs.done(job, *text);
    } else {
      (header.ending == Ending::refused ? jobs.refused : jobs.failed)(job, *text);
    }
  }
}

std::optional<std::string> run_in_child(const std::function<std::string()>& work,
                                        const std::function<void(const std::string& cause)>& failed,
                                        std::chrono::duration<double> time_limit) {
  std::optional<std::string> result;
  run_isolated(
      {1, [&](std::size_t) { return work(); }, [&](std::size_t, std::string_view text) { result = text; },
       [&](std::size_t, const std::string& cause) { failed(cause); }},
      time_limit);
  return result;
}

void still_alive() { pulse->beats.fetch_add(1, std::memory_order_relaxed); }

Untimed::Untimed() { pulse->untimed = true; }

Untimed::~Untimed() {
  still_alive();
  pulse->untimed = false;
}

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int signal) { caught_signal = signal; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) ::sigaction(signal, &action, nullptr);
}

int interrupted() { return caught_signal; }

}  // namespace catkit
