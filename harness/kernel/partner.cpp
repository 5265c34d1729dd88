#include "catkit/harness/kernel/partner.hpp"

#include <fmt/core.h>

#include <future>

#include "catkit/base/affinity.hpp"
#include "catkit/base/error.hpp"

namespace catkit {

Partner::Partner(int cpu, std::function<void()> work) {
  std::promise<bool> moved;
  auto arrived = moved.get_future();
  const auto serve = [this, cpu, work = std::move(work)](const std::stop_token& stop,
                                                         std::promise<bool> done) {
    done.set_value(confine_thread_to({&cpu, 1}));
    while (!stop.stop_requested()) {
      if (!its_turn_) continue;
      work();
      its_turn_ = false;
    }
  };
  thread_ = std::jthread(serve, std::move(moved));
  if (!arrived.get()) throw Unavailable(fmt::format("its partner may not run on CPU {}", cpu));
}

void Partner::take_turn() {
  its_turn_ = true;
  while (its_turn_) continue;
}

}  // namespace catkit
