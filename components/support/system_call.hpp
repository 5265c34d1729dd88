// A system call with no wrapper, for the paths that fetch counts.
#pragma once

namespace catkit {

/// Returns a negative errno on failure. libc's wrappers add a check for cancellation and a store to errno,
/// and the CPU mispredicts each return that follows a system call.
[[gnu::always_inline]] inline long system_call(long number, long first, long second, long third,
                                               long fourth = 0) {
#if defined(__x86_64__)
  register long r10 asm("r10") = fourth;
  asm volatile("syscall"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third), "r"(r10)
               : "rcx", "r11", "memory");
  return number;
#else
  register long x8 asm("x8") = number;
  register long x0 asm("x0") = first;
  register long x1 asm("x1") = second;
  register long x2 asm("x2") = third;
  register long x3 asm("x3") = fourth;
  asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
#endif
}

}  // namespace catkit
