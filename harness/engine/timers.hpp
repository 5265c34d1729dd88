// Real and virtual time. Only differences mean anything.
#pragma once

#include <chrono>
#include <cstdint>
#include <ctime>

namespace catkit {

inline std::chrono::nanoseconds time_on_clock(clockid_t clock) {
  timespec now{};
  ::clock_gettime(clock, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

/// The wall clock, which is never set back.
inline std::chrono::nanoseconds real_time() { return time_on_clock(CLOCK_MONOTONIC); }
/// Virtual time: how long this thread, or all of this process, has run in user and kernel mode.
inline std::chrono::nanoseconds thread_time() { return time_on_clock(CLOCK_THREAD_CPUTIME_ID); }
inline std::chrono::nanoseconds process_time() { return time_on_clock(CLOCK_PROCESS_CPUTIME_ID); }

/// The clock of the virtual time of any process, or of a thread of this one. pthread_getcpuclockid needs a
/// pthread_t, so this is Linux's own encoding.
inline clockid_t cpu_clock_of(int task, bool is_thread) {
  return static_cast<clockid_t>(~static_cast<unsigned>(task) << 3 | (is_thread ? 6 : 2));
}

/// The CPU's constant-rate counter: the time-stamp counter, or Arm's virtual counter. These are not core
/// cycles.
inline std::uint64_t real_ticks() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#else
  std::uint64_t ticks = 0;
  asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
  return ticks;
#endif
}

}  // namespace catkit
