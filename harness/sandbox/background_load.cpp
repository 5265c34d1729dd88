#include "catkit/harness/sandbox/background_load.hpp"

#include <future>

#include "catkit/harness/kernel/program.hpp"
#include "catkit/harness/sandbox/pinning.hpp"

namespace catkit {

BackgroundLoad::BackgroundLoad(const Kernel& kernel, std::string_view code, std::span<const int> cpus) {
  if (!kernel.all_cores) return;
  const auto copy = [&kernel, code](const std::stop_token& stop, int cpu, std::promise<void> ready) {
    try {
      move_thread_to(cpu);
      Program program(kernel, code);
      ready.set_value();
      while (!stop.stop_requested()) program.run(kernel.iterations_for(10'000));
    } catch (const Error&) {
      ready.set_exception(std::current_exception());
    }
  };
  std::vector<std::future<void>> started;
  for (const int cpu : cpus) {
    std::promise<void> ready;
    started.push_back(ready.get_future());
    copies_.emplace_back(copy, cpu, std::move(ready));
  }
  for (auto& each : started) each.get();
}

}  // namespace catkit
