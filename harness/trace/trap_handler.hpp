// Takes over SIGTRAP for as long as it lives.
#pragma once

#include <csignal>

#include "catkit/base/lifetime.hpp"

namespace catkit {

/// In RFLAGS: trap after each instruction.
inline constexpr long long trap_flag = 0x100;

class TrapHandler : Immovable {
 public:
  explicit TrapHandler(void (*handler)(int, siginfo_t*, void*)) {
    struct sigaction action {};
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO;
    ::sigaction(SIGTRAP, &action, &before_);
    // A mask is inherited across exec, and a trap that is blocked kills the process.
    sigset_t trap;
    ::sigemptyset(&trap);
    ::sigaddset(&trap, SIGTRAP);
    ::pthread_sigmask(SIG_UNBLOCK, &trap, &mask_before_);
  }
  ~TrapHandler() {
    ::pthread_sigmask(SIG_SETMASK, &mask_before_, nullptr);
    ::sigaction(SIGTRAP, &before_, nullptr);
  }

 private:
  struct sigaction before_ {};
  sigset_t mask_before_{};
};

}  // namespace catkit
