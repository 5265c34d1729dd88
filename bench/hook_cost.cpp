// Whether counters change the times that Google Benchmark reports. Each loop runs with counters off, off
// again to show the noise, and on; the runs are interleaved and their median CPU times compared.
#include <fmt/core.h>

#include <catkit/benchmark.hpp>
#include <map>

#include "catkit/harness/engine/trial.hpp"

namespace {

/// Three dependent additions: about a nanosecond.
[[gnu::always_inline]] inline void step(std::uint64_t& sum) {
  for (int i = 0; i < 3; ++i) {
    sum += sum;
    asm volatile("" : "+r"(sum));
  }
}

void short_loop(benchmark::State& state) {
  std::uint64_t sum = 1;
  for (auto _ : state) step(sum);
}

void pausing_loop(benchmark::State& state) {
  std::uint64_t sum = 1;
  for (auto _ : state) {
    state.PauseTiming();
    state.ResumeTiming();
    step(sum);
  }
}

struct Medians : benchmark::BenchmarkReporter {
  bool ReportContext(const Context&) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const auto& run : runs) {
      if (run.aggregate_name == "median") times[run.run_name.function_name] = run.GetAdjustedCPUTime();
    }
  }
  std::map<std::string, double> times;
};

}  // namespace

int main(int, char** argv) {
  std::string events;
  for (const auto& event : catkit::default_events()) events += (events.empty() ? "" : ",") + event;
  const std::map<std::string, void (*)(benchmark::State&)> loops{{"short", short_loop},
                                                                 {"pausing", pausing_loop}};
  for (const auto& [name, loop] : loops) {
    for (const std::string variant : {" off", " again", " on"}) {
      const auto run = [loop = loop, chosen = variant == " on" ? events : ""](benchmark::State& state) {
        const catkit::BenchmarkCounters counters(state, chosen);
        loop(state);
      };
      benchmark::RegisterBenchmark((name + variant).c_str(), run)->MinTime(0.01)->Repetitions(41);
    }
  }
  std::string interleave = "--benchmark_enable_random_interleaving";
  std::vector<char*> arguments{argv[0], interleave.data()};
  int count = 2;
  benchmark::Initialize(&count, arguments.data());
  ::unsetenv("CATKIT_EVENTS");
  Medians medians;
  benchmark::RunSpecifiedBenchmarks(&medians);

  fmt::print("events: {}\n{:8} {:>10} {:>10} {:>8} {:>10}\n", events, "loop", "off, ns", "on, ns", "on/off",
             "off/off");
  for (const auto& [name, loop] : loops) {
    const auto off = medians.times[name + " off"];
    const auto on = medians.times[name + " on"];
    fmt::print("{:8} {:10.3f} {:10.3f} {:8.3f} {:10.3f}\n", name, off, on, on / off,
               medians.times[name + " again"] / off);
  }
}
