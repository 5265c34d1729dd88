// Where a program meets the simulator: trapped system calls, faults, and a few functions of the C library.
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "catkit/tests/pmu/simulator/core/kernels.hpp"
#include "catkit/tests/pmu/simulator/core/memory.hpp"
#include "catkit/tests/pmu/simulator/linux/perf_event.hpp"
#include "catkit/tests/pmu/simulator/linux/thread.hpp"

#define CATKIT_NEXT(name) reinterpret_cast<decltype(&::name)>(::dlsym(RTLD_NEXT, #name))
#define CATKIT_INTERPOSED extern "C" [[gnu::visibility("default")]]

namespace catkit::simulator {
namespace {

constexpr std::array own_signals{SIGSYS, SIGSEGV, SIGILL};
std::array<struct sigaction, NSIG> programs_actions;
bool started = false;

bool is_own(int signal) { return started && std::ranges::count(own_signals, signal) > 0; }

long system_call(int number, const greg_t* registers) {
  const auto [a, b, c, d, e, f] =
      std::array<long, 6>{registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                          registers[REG_R10], registers[REG_R8],  registers[REG_R9]};
  const auto descriptor = static_cast<int>(number == SYS_mmap ? e : a);
  if (number == SYS_read && !is_event(descriptor))
    return read_file(descriptor, reinterpret_cast<void*>(b), c);  // it may wait, so it must not hold the lock
  const MachineLock lock;
  if (number == SYS_mbind) {  // catkit binds memory only to a node that is not its own
    if (auto* region = region_at(a)) region->remote = true;
    return 0;
  }
  this_thread().catch_up(true);
  const long result = number == SYS_read    ? read_event(descriptor, reinterpret_cast<void*>(b), c)
                      : number == SYS_ioctl ? control_event(descriptor, static_cast<unsigned>(b), c)
                      : number == SYS_mmap
                          ? map_event(a, b, c, d, descriptor, f)
                          : open_event(*reinterpret_cast<const perf_event_attr*>(a), static_cast<int>(b),
                                       static_cast<int>(c), static_cast<int>(d), e);
  this_thread().schedule();
  return result;
}

/// The instruction faults, since the process has mapped no real counter.
bool answer_rdpmc(const siginfo_t& info, greg_t* registers) {
  if (info.si_code != SI_KERNEL ||
      std::memcmp(reinterpret_cast<void*>(registers[REG_RIP]), "\x0f\x33", 2) != 0)
    return false;
  const MachineLock lock;
  this_thread().catch_up(false);
  const auto value = this_thread().read_counter(static_cast<std::uint32_t>(registers[REG_RCX]));
  if (!value) return false;
  log_line("rdpmc\n");
  registers[REG_RAX] = static_cast<greg_t>(*value & 0xffffffff);
  registers[REG_RDX] = static_cast<greg_t>(*value >> 32);
  registers[REG_RIP] += 2;
  return true;
}

void on_signal(int signal, siginfo_t* info, void* raw) {
  const int saved_errno = errno;
  auto& context = *static_cast<ucontext_t*>(raw);
  auto* registers = context.uc_mcontext.gregs;
  bool handled = info->si_code > 0;  // not sent by a process
  if (handled && signal == SIGSYS) registers[REG_RAX] = system_call(info->si_syscall, registers);
  if (handled && signal == SIGSEGV) handled = answer_rdpmc(*info, registers);
  if (handled && signal == SIGILL) handled = skip_missing_instruction(context);
  errno = saved_errno;
  const auto& action = programs_actions[signal];
  if (handled) return;
  if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
    return action.sa_sigaction(signal, info, raw);
  CATKIT_NEXT(sigaction)(signal, &action, nullptr);
  ::raise(signal);
}

void catch_up() {
  const MachineLock lock;
  this_thread().catch_up(false);
}

thread_local int forking_thread = 0;

[[gnu::constructor]] void start() {
  struct sigaction action {};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_NODEFER;
  for (const int signal : own_signals) ::sigaction(signal, &action, &programs_actions[signal]);
  started = true;
  ::pthread_atfork([] { forking_thread = ::gettid(); }, nullptr,
                   [] {
                     const MachineLock lock;
                     this_thread().begin(forking_thread, false);
                   });
  const MachineLock lock;
  this_thread().begin(0, false);
  enable_on_exec();
  this_thread().catch_up(true);
}

[[gnu::destructor]] void finish() { catch_up(); }

struct ThreadStart {
  void* (*function)(void*);
  void* argument;
  int parent;
};

void* run_thread(void* raw) {
  const auto start = *static_cast<ThreadStart*>(raw);
  delete static_cast<ThreadStart*>(raw);
  {
    const MachineLock lock;
    this_thread().begin(start.parent, true);
  }
  void* result = start.function(start.argument);
  catch_up();
  return result;
}

/// Linux kills a thread that blocks the signal of a fault or a trapped call.
const sigset_t* without_own_signals(const sigset_t* set, sigset_t& copy) {
  if (set == nullptr) return nullptr;
  copy = *set;
  for (const int signal : own_signals) ::sigdelset(&copy, signal);
  return &copy;
}

}  // namespace
}  // namespace catkit::simulator

using namespace catkit::simulator;

CATKIT_INTERPOSED int sigaction(int signal, const struct sigaction* action,
                                struct sigaction* before) noexcept {
  static const auto next = CATKIT_NEXT(sigaction);
  if (!is_own(signal)) return next(signal, action, before);
  if (before != nullptr) *before = programs_actions[signal];
  if (action != nullptr) programs_actions[signal] = *action;
  return 0;
}

CATKIT_INTERPOSED sighandler_t signal(int signal, sighandler_t handler) noexcept {
  if (!is_own(signal)) return CATKIT_NEXT(signal)(signal, handler);
  return std::exchange(programs_actions[signal].sa_handler, handler);
}

CATKIT_INTERPOSED int pthread_sigmask(int how, const sigset_t* set, sigset_t* before) noexcept {
  static const auto next = CATKIT_NEXT(pthread_sigmask);
  sigset_t copy;
  return next(how, without_own_signals(set, copy), before);
}

CATKIT_INTERPOSED int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                     void* (*function)(void*), void* argument) noexcept {
  auto* start = new (std::nothrow) ThreadStart{function, argument, ::gettid()};
  return start == nullptr ? EAGAIN : CATKIT_NEXT(pthread_create)(thread, attributes, run_thread, start);
}

CATKIT_INTERPOSED void _exit(int status) {
  if (this_thread().tid() == ::gettid()) catch_up();  // a child of vfork has its parent's state
  for (;;) ::syscall(SYS_exit_group, status);
}

CATKIT_INTERPOSED int mprotect(void* start, std::size_t size, int protection) noexcept {
  if (started && protection == (PROT_READ | PROT_EXEC) &&
      ::syscall(SYS_mprotect, start, size, PROT_READ | PROT_WRITE) == 0)
    note_code(start, size);
  return static_cast<int>(::syscall(SYS_mprotect, start, size, protection));
}

CATKIT_INTERPOSED int madvise(void* start, std::size_t size, int advice) noexcept {
  if (started && advice >= MADV_HUGEPAGE) note_advice(start, size, advice);
  return static_cast<int>(::syscall(SYS_madvise, start, size, advice));
}

CATKIT_INTERPOSED int munmap(void* start, std::size_t size) noexcept {
  if (started) note_unmapping(start, size);
  return static_cast<int>(::syscall(SYS_munmap, start, size));
}

CATKIT_INTERPOSED int clock_gettime(clockid_t clock, timespec* time) noexcept {
  static const auto next = CATKIT_NEXT(clock_gettime);
  const int result = next(clock, time);
  if (result != 0 || clock != CLOCK_MONOTONIC) return result;
  const long nanoseconds = time->tv_sec * 1'000'000'000 + time->tv_nsec + clock_correction();
  *time = {nanoseconds / 1'000'000'000, nanoseconds % 1'000'000'000};
  return 0;
}

/// The work so far belongs to the core type that the thread leaves.
CATKIT_INTERPOSED int sched_setaffinity(pid_t pid, std::size_t size, const cpu_set_t* set) noexcept {
  catch_up();
  const auto result = static_cast<int>(::syscall(SYS_sched_setaffinity, pid, size, set));
  const int saved_errno = errno;
  catch_up();
  errno = saved_errno;
  return result;
}
