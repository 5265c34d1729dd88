// Benchmarks that choose their own events, and expect counts. They are linked with loops.cpp.
#include <catkit/benchmark.hpp>

#include "loops.hpp"

namespace {

__attribute__((noinline)) void work_through(benchmark::State& state) {
  Work work(state.max_iterations);
  for (auto _ : state) work();
}

void scoped(benchmark::State& state) {
  const catkit::BenchmarkCounters counters(state, {"page-faults", "mem:0x20000000/8:w"});
  work_through(state);
}
BENCHMARK(scoped)->ON_1_2_8_THREADS;

void expects(benchmark::State& state) {
  catkit::BenchmarkCounters counters(state);
  counters.expect("mem:0x20000000/8:w", static_cast<double>(state.range(0)),
                  static_cast<double>(state.range(1)) / 100);
  work_through(state);
}
BENCHMARK(expects)->Name("expects_rightly")->Args({3, 0})->Args({4, 25})->MinTime(0.002)->Threads(2);
BENCHMARK(expects)->Name("expects_wrongly")->Args({4, 20})->MinTime(0.02);
BENCHMARK(expects)->Name("expects_wrongly_fixed")->Args({2, 0})->Iterations(20);
BENCHMARK(expects)->Name("expects_wrongly_once")->Args({2, 0})->Iterations(1);
BENCHMARK(expects)->Name("expects_next_argument")->Args({3, 0})->Iterations(10);

// Only the first of these is wrong, and the second is as long as the run after a trial.
void expects_stores(benchmark::State& state, int stores) {
  catkit::BenchmarkCounters counters(state);
  counters.expect("mem:0x20000000/8:w", stores);
  work_through(state);
}
BENCHMARK_CAPTURE(expects_stores, wrongly, 2)->Iterations(1);
BENCHMARK_CAPTURE(expects_stores, rightly, 3)->Iterations(10);

// Only the first trial run, which is not reported, stores.
void expects_once_warm(benchmark::State& state) {
  static bool cold = true;
  catkit::BenchmarkCounters counters(state);
  counters.expect("mem:0x20000000/8:w", 0);
  const Work work(0);
  for (auto _ : state) {
    if (cold) store_three_times();
    cold = false;
    benchmark::ClobberMemory();
  }
}
BENCHMARK(expects_once_warm)->MinTime(0.002);

// Only the extra run for a MemoryManager, which is not reported, stores.
struct Memory : benchmark::MemoryManager {
  void Start() override { measuring = true; }
  void Stop(Result&) override { measuring = false; }
  void Stop(Result*) {}  // NOLINT(modernize-use-override): release 1.7 alone has it
  bool measuring = false;
};
void expects_until_memory_is_measured(benchmark::State& state) {
  static Memory memory;
  benchmark::RegisterMemoryManager(&memory);
  catkit::BenchmarkCounters counters(state);
  counters.expect("mem:0x20000000/8:w", 0);
  const Work work(0);
  for (auto _ : state) {
    if (memory.measuring) store_three_times();
  }
}
BENCHMARK(expects_until_memory_is_measured)->Iterations(20);

void expects_too_late(benchmark::State& state) {
  catkit::BenchmarkCounters counters(state, "page-faults");
  work_through(state);
  counters.expect("page-faults", 2);
}
BENCHMARK(expects_too_late)->Iterations(20);

void odd_scope(benchmark::State& state) {
  work_through(state);
  const catkit::BenchmarkCounters counters(state, "page-faults");
}
BENCHMARK(odd_scope)->Iterations(20);

}  // namespace
