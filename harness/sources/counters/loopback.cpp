#include "catkit/harness/sources/counters/loopback.hpp"

#include <algorithm>
#include <thread>

#include "catkit/harness/engine/event_set.hpp"
#include "catkit/harness/sandbox/isolation.hpp"

namespace catkit {
namespace {

constexpr std::string_view loopback_events = "net:::lo:";

/// Steady traffic adds to each run in proportion to its length, so the slope alone would not show it.
bool loopback_is_silent(double nanoseconds) {
  EventSet packets({std::string(loopback_events) + "tx:packets"});
  packets.start();
  std::this_thread::sleep_for(std::chrono::duration<double, std::nano>(nanoseconds));
  still_alive();
  return packets.stop()[0].integer() == 0;
}

}  // namespace

std::vector<Reading> read_undisturbed(std::span<const EventGroup> groups, double run_ns,
                                      const std::function<std::vector<Reading>()>& read) {
  std::vector<std::size_t> shared;
  std::size_t index = 0;
  for (const auto& group : groups) {
    for (const auto& name : group) {
      if (name.starts_with(loopback_events)) shared.push_back(index);
      ++index;
    }
  }
  if (shared.empty()) return read();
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
