// The cost of adding to a software-defined counter, beside a bare atomic add and PAPI's libsde, in one run.
//
//   sde-bench [Google Benchmark's options] [PATH/libsde.so]
#include <benchmark/benchmark.h>
#include <dlfcn.h>

#include "catkit/base/installation.hpp"
#include "catkit/engine.hpp"

namespace {

void bare_atomic_add(benchmark::State& state) {
  static std::atomic<std::int64_t> number = 0;
  for (auto _ : state) number.fetch_add(1, std::memory_order_relaxed);
}
BENCHMARK(bare_atomic_add);

void counter_add(benchmark::State& state) {
  catkit::sde::Library library("bench");
  const auto counter = library.counter("n");
  catkit::EventSet set{"sde:::bench::n"};
  set.start();
  for (auto _ : state) counter.add();
  if (set.stop()[0].integer() != state.iterations()) state.SkipWithError("the count is wrong");
}
BENCHMARK(counter_add);

void record_into_a_mean(benchmark::State& state) {
  catkit::sde::Library library("bench");
  const auto recorder = library.recorder("r");
  catkit::EventSet set{"sde:::bench::r:mean"};
  set.start();
  for (auto _ : state) recorder.record(3);
  if (set.stop()[0].number() != 3) state.SkipWithError("the mean is wrong");
}
BENCHMARK(record_into_a_mean);

void increment_through(benchmark::State& state, const std::string& path) {
  void* library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return state.SkipWithError(::dlerror());
  auto* init = reinterpret_cast<void* (*)(const char*)>(::dlsym(library, "papi_sde_init"));
  auto* create =
      reinterpret_cast<int (*)(void*, const char*, int, void**)>(::dlsym(library, "papi_sde_create_counter"));
  auto* increment = reinterpret_cast<int (*)(void*, long long)>(::dlsym(library, "papi_sde_inc_counter"));
  void* counter = nullptr;
  if (init == nullptr || create == nullptr || increment == nullptr ||
      create(init("peer"), "n", 0, &counter) != 0)
    return state.SkipWithError("it has no software-defined counters");
  for (auto _ : state) increment(counter, 1);
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const std::string own = catkit::library_folder() / CATKIT_PAPI;
  benchmark::RegisterBenchmark("papi_sde_inc_counter/catkit", increment_through, own);
  if (argc > 1)
    benchmark::RegisterBenchmark("papi_sde_inc_counter/PAPI", increment_through, std::string(argv[1]));
  benchmark::RunSpecifiedBenchmarks();
}
