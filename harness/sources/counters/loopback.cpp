#include "catkit/harness/sources/counters/loopback.hpp"

#include <fmt/core.h>
#include <net/if.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <thread>

#include "catkit/base/descriptor.hpp"
#include "catkit/harness/engine/event_set.hpp"
#include "catkit/harness/sandbox/isolation.hpp"

namespace catkit {
namespace {

constexpr std::string_view loopback_events = "net:::lo:";

bool uses_loopback(const Suite& suite) {
  return std::ranges::count(suite.kernels, Channel::loopback, &Kernel::channel) > 0;
}

/// Steady traffic adds to each run in proportion to its length, so the slope alone would not show it.
bool loopback_is_silent(double nanoseconds) {
  EventSet packets({std::string(loopback_events) + "tx:packets"});
  packets.start();
  std::this_thread::sleep_for(std::chrono::duration<double, std::nano>(nanoseconds));
  still_alive();
  return packets.stop()[0].integer() == 0;
}

}  // namespace

void enter_private_network() {
  static bool entered = false;
  if (entered) return;
  const bool moved = ::unshare(CLONE_NEWNET) == 0 || ::unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0;
  const Descriptor socket(moved ? ::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1);
  ifreq loopback{};
  std::memcpy(loopback.ifr_name, "lo", 3);
  loopback.ifr_flags = IFF_UP;
  if (!socket || ::ioctl(socket.get(), SIOCSIFFLAGS, &loopback) != 0)
    throw Unavailable(fmt::format("no private network namespace is allowed ({})", std::strerror(errno)));
  entered = true;
}

void choose_network(Run& run) {
  if (!uses_loopback(run.suite)) return;
  // A user namespace would cost the child the capabilities that hardware events can need.
  std::string why_shared = "hardware events rule out a private network namespace";
  if (run.plan.source != "hardware") {
    run_isolated({.count = 1,
                  .work =
                      [](std::size_t) {
                        enter_private_network();
                        return std::string();
                      },
                  .done = [&](std::size_t, std::string_view) { run.private_network = true; },
                  .failed = [&](std::size_t, const std::string& cause) { why_shared = cause; }},
                 run.options.time_limit);
  }
  auto& facts = run.recording.machine.facts;
  facts["network"] = run.private_network ? "private" : "shared";
  if (!run.private_network)
    facts["note_network"] = why_shared + ", so loopback was counted only while other programs left it alone";
}

std::vector<Reading> read_undisturbed(const Run& run, std::span<const EventGroup> groups, double run_ns,
                                      const std::function<std::vector<Reading>()>& read) {
  std::vector<std::size_t> shared;
  std::size_t index = 0;
  for (const auto& group : groups) {
    for (const auto& name : group) {
      if (name.starts_with(loopback_events)) shared.push_back(index);
      ++index;
    }
  }
  if (shared.empty() || run.private_network || !uses_loopback(run.suite)) return read();
  const double silence = std::max(2 * run_ns, 2e6);
  for (int attempt = 0; attempt < 20; ++attempt) {
    if (!loopback_is_silent(silence)) continue;
    auto readings = read();
    const auto repeats = [&](std::size_t event) { return readings[event].spread == 0; };
    if (loopback_is_silent(silence) && std::ranges::all_of(shared, repeats)) return readings;
  }
  throw Unavailable("other programs keep loopback busy");
}

}  // namespace catkit
