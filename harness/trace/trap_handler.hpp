// Takes over SIGTRAP for as long as it lives.
#pragma once

#include <csignal>

namespace catkit {

class TrapHandler {
 public:
  explicit TrapHandler(void (*handler)(int, siginfo_t*, void*)) {
    struct sigaction action {};
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO;
    ::sigaction(SIGTRAP, &action, &before_);
  }
  TrapHandler(const TrapHandler&) = delete;
  TrapHandler& operator=(const TrapHandler&) = delete;
  ~TrapHandler() { ::sigaction(SIGTRAP, &before_, nullptr); }

 private:
  struct sigaction before_ {};
};

}  // namespace catkit
