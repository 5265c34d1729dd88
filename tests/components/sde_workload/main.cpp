// Programs whose libraries have software-defined events with known values, one per first argument.
#include <benchmark/benchmark.h>
#include <sde_lib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "catkit/components/sde/library.hpp"

namespace {

using catkit::EventKind;
using catkit::sde::Library;

/// Each step adds 3 to `steps` and 0.5 to `work`, and records 2, 4 and 9. `depth` is 7.
struct Solver {
  void step() const {
    steps.add(3);
    work.add(0.5);
    for (const int size : {2, 4, 9}) sizes.record(size);
  }

  Library library{"solver"};
  catkit::sde::Counter<> steps = library.counter("steps");
  catkit::sde::Counter<double> work = library.counter<double>("work");
  catkit::sde::Recorder sizes = library.recorder("sizes");
  catkit::sde::Recorder unused = library.recorder("unused");
  bool has_depth = (library.callback(
                        "depth", [] { return 7; }, EventKind::gauge),
                    true);
};

/// It registers at its first use, and lasts until static objects are destroyed.
const Solver& solver() {
  static const Solver made;
  return made;
}

void solve(benchmark::State& state) {
  for (auto _ : state) solver().step();
}
BENCHMARK(solve)->Iterations(8)->Threads(1)->Threads(4);

long long in_static_memory = 100;

/// Never unregisters, as most users of PAPI's calls do not.
[[gnu::noinline]] int register_through_papi(bool shuts_down) {
  long long on_stack = 0;
  void* samples = nullptr;
  auto* library = papi_sde_init("old");
  papi_sde_register_counter(library, "static", PAPI_SDE_DELTA, PAPI_SDE_long_long, &in_static_memory);
  papi_sde_register_counter(library, "stack", PAPI_SDE_DELTA, PAPI_SDE_long_long, &on_stack);
  papi_sde_register_counter_cb(
      library, "twice", PAPI_SDE_DELTA, PAPI_SDE_long_long, [](void*) { return 2 * in_static_memory; },
      nullptr);
  papi_sde_add_counter_to_group(library, "static", "both", PAPI_SDE_SUM);
  papi_sde_add_counter_to_group(library, "twice", "both", PAPI_SDE_SUM);
  papi_sde_create_recorder(library, "samples", sizeof(double), papi_sde_compare_double, &samples);
  for (const double sample : {8.5, 1.5, 2.0}) papi_sde_record(samples, sizeof sample, &sample);
  in_static_memory += 5;
  on_stack += 6;
  return shuts_down ? papi_sde_shutdown(library) : 0;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view job = argc > 1 ? argv[1] : "";
  if (job.starts_with("--benchmark")) {
    benchmark::Initialize(&argc, argv);
    benchmark::RunSpecifiedBenchmarks();
    return 0;
  }
  if (job.starts_with("papi")) return register_through_papi(job == "papi-shutdown");
  if (job == "clears-environment") ::clearenv();
  if (job == "changes-user" && ::setuid(65534) != 0) return 1;
  for (int i = 0; i < 10; ++i) solver().step();
  if (job == "slow") std::this_thread::sleep_for(std::chrono::milliseconds(50));
  if (job == "killed") std::raise(SIGKILL);
  if (job == "forks" && ::fork() == 0) {
    solver().step();
    ::_exit(0);
  }
  ::wait(nullptr);
  return 0;
}
