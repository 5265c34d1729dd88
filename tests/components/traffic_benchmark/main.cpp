// An iteration reads 1000 bytes, sends one datagram, and adds 500000 to the number in the file $METER.
#include <benchmark/benchmark.h>

#include <cstdlib>
#include <mutex>
#include <string>

#include "catkit/tests/components/traffic.hpp"

namespace {

void traffic(benchmark::State& state) {
  static std::mutex mutex;
  static long total = 0;
  const char* path = std::getenv("METER");
  const catkit::Descriptor meter(::open(path != nullptr ? path : "/dev/null", O_WRONLY | O_CLOEXEC));
  catkit::test::KnownIo io;
  catkit::test::KnownDatagrams datagram;
  for (auto _ : state) {
    const std::lock_guard lock(mutex);
    const auto text = std::to_string(total += 500'000);
    if (!io() || !datagram() || ::pwrite(meter.get(), text.data(), text.size(), 0) < 0) std::abort();
  }
}
BENCHMARK(traffic)->Iterations(64)->Threads(1)->Threads(4);

}  // namespace

BENCHMARK_MAIN();
