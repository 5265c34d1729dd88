#include "catkit/components/perf/overflow.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <ucontext.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>

#include "catkit/components/support/fork.hpp"

namespace catkit {
namespace {

/// A signal handler can take no lock, so routes live in a fixed table of atomics.
struct RouteSlot {
  std::atomic<const OverflowRoute*> route;
  std::atomic<int> descriptor;
  std::atomic<int> calls;
};
std::array<RouteSlot, 4096> route_slots;
std::atomic<std::size_t> route_slots_used;

void on_overflow_signal(int, siginfo_t* signal, void* context) {
  const int saved_errno = errno;
  const auto& machine = static_cast<ucontext_t*>(context)->uc_mcontext;
#if defined(__x86_64__)
  const Overflow overflow{static_cast<std::uintptr_t>(machine.gregs[REG_RIP]), context};
#else
  const Overflow overflow{machine.pc, context};
#endif
  for (auto& slot : std::span(route_slots).first(route_slots_used)) {
    if (signal->si_code <= 0 || slot.descriptor != signal->si_fd) continue;
    ++slot.calls;
    if (const auto* route = slot.route.load(); route != nullptr && slot.descriptor == signal->si_fd)
      route->deliver(signal->si_fd, overflow);
    --slot.calls;
  }
  errno = saved_errno;
}

/// A child's copy would keep the event alive, and signalling its parent, after the parent has closed it or,
/// before Linux 5.13, called exec.
[[gnu::constructor]] void close_routes_in_children() {
  ::pthread_atfork(nullptr, nullptr, [] {
    for (auto& slot : std::span(route_slots).first(route_slots_used)) {
      if (slot.descriptor.exchange(-1) >= 0 && slot.route != nullptr) slot.route.load()->close_descriptor();
    }
  });
}

void take_overflow_signal() {
  struct sigaction action {};
  ::sigaction(overflow_signal(), nullptr, &action);
  if (action.sa_sigaction == on_overflow_signal) return;
  if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
    throw Unavailable(
        fmt::format("overflows need signal {}, which this program already handles", overflow_signal()));
  action = {};
  action.sa_sigaction = on_overflow_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  ::sigaction(overflow_signal(), &action, nullptr);

  // When the queue of real-time signals is full the kernel sends SIGIO, which by default ends the process.
  ::sigaction(SIGIO, nullptr, &action);
  if (action.sa_handler != SIG_DFL) return;
  action.sa_handler = [](int) {};
  action.sa_flags = SA_RESTART;
  ::sigaction(SIGIO, &action, nullptr);
}

}  // namespace

int overflow_signal() { return SIGRTMIN + 2; }

OverflowRoute::OverflowRoute(KeptDescriptor& descriptor, std::uint64_t threshold, OverflowCallback callback)
    : descriptor_(descriptor),
      threshold_(threshold),
      callback_(std::move(callback)),
      generation_(fork_generation) {
  const CatalogLock lock;
  take_overflow_signal();
  while (slot_ < route_slots.size() && route_slots[slot_].route != nullptr) ++slot_;
  if (slot_ == route_slots.size())
    throw Unavailable(fmt::format("no more than {} events can signal overflows at once", route_slots.size()));
  const f_owner_ex owner{F_OWNER_TID, ::gettid()};
  const int number = descriptor.get();
  if (::fcntl(number, F_SETOWN_EX, &owner) != 0 || ::fcntl(number, F_SETSIG, overflow_signal()) != 0 ||
      ::fcntl(number, F_SETFL, O_ASYNC) != 0)
    throw Unavailable(fmt::format("cannot ask for overflow signals: {}", std::strerror(errno)));
  route_slots[slot_].descriptor = number;
  route_slots[slot_].route = this;
  if (slot_ == route_slots_used) ++route_slots_used;
}

OverflowRoute::~OverflowRoute() {
  auto& slot = route_slots[slot_];
  slot.descriptor = -1;
  if (generation_ == fork_generation) {
    // A child that was made with no fork handlers can keep the event alive, and it must then stay quiet.
    if (descriptor_.verify()) ::fcntl(descriptor_.get(), F_SETFL, 0);
    while (slot.calls != 0) ::sched_yield();
  }
  slot.calls = 0;
  slot.route = nullptr;
}

void OverflowRoute::rewind() const {
  if (descriptor_.verify()) ::ioctl(descriptor_.get(), PERF_EVENT_IOC_PERIOD, &threshold_);
}

}  // namespace catkit
