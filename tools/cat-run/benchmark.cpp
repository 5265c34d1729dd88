#include "catkit/tools/cat-run/benchmark.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <catkit/benchmark.hpp>
#include <sstream>

#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/harness/benchmark/request.hpp"
#include "catkit/harness/benchmark/strict_json.hpp"
#include "catkit/harness/caches/levels.hpp"
#include "catkit/harness/run/machine.hpp"
#include "catkit/harness/run/runner.hpp"
#include "catkit/harness/sandbox/pinning.hpp"
#include "catkit/tools/command/command.hpp"

namespace catkit {
namespace {

/// Checks and loads a kernel only when the filter reaches it, and holds one kernel's memory at a time.
class KernelBenchmarks {
 public:
  KernelBenchmarks(const KernelRunner& runner, Recording rows, std::string events)
      : runner_(&runner), rows_(std::move(rows)), events_(std::move(events)) {}

  void register_all() {
    for (std::size_t i = 0; i < runner_->suite().kernels.size(); ++i) {
      const auto& kernel = runner_->suite().kernels[i];
      if (rows_.kernels[i].status == KernelStatus::skipped) continue;
      if (kernel.all_cores || kernel.partner) {
        print_message(fmt::format("cat-run: left out {}, which needs other cores", kernel.name));
        continue;
      }
      // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): Google Benchmark owns it
      benchmark::RegisterBenchmark(printable(kernel.name).c_str(),
                                   [this, i](benchmark::State& state) { measure(state, i); });
    }
  }

  [[nodiscard]] bool any_failed() const { return any_failed_; }

 private:
  void load(std::size_t index) {
    if (loaded_ == index) return;
    loaded_ = index;
    program_.reset();
    const auto& row = rows_.kernels[index];
    const auto kernel = runner_->working(rows_, [&](const RecordedKernel& each) { return &each == &row; });
    // A kernel that crashes, hangs or belies its declaration is found out in a child process.
    if (!kernel.empty() && !row.nanoseconds) runner_->time_and_trace(kernel, rows_);
    if (row.status != KernelStatus::ok) return;
    program_.emplace(*kernel[0].kernel, kernel[0].code, kernel[0].placement);
    program_->warm();
    program_->run(1);
  }

  void measure(benchmark::State& state, std::size_t index) {
    load(index);
    const auto& row = rows_.kernels[index];
    if (!program_) {
      any_failed_ = true;
      return state.SkipWithError(printable(row.reason).c_str());
    }
    const BenchmarkCounters counters(state, events_);
    while (state.KeepRunningBatch(state.max_iterations)) program_->run(state.max_iterations);
    // Kernels declare different quantities, and a CSV report allows only the same counters in every row.
    std::vector<std::string> declared;
    for (const auto& [quantity, count] : row.expect) {
      if (count != 0) declared.push_back(fmt::format("{}={}", quantity, count));
    }
    state.SetLabel(printable("declared: " + join(declared, " ")));
  }

  const KernelRunner* runner_;
  Recording rows_;
  std::string events_;
  std::optional<std::size_t> loaded_;
  std::optional<Program> program_;
  bool any_failed_ = false;
};

void hand_over(std::vector<std::string>& flags) {
  static std::string program = "cat-run";  // Google Benchmark keeps the pointer
  std::vector<char*> arguments{program.data()};
  for (auto& flag : flags) arguments.push_back(flag.data());
  auto count = static_cast<int>(arguments.size());
  arguments.push_back(nullptr);
  benchmark::Initialize(&count, arguments.data());
  if (count > 1) throw InputError(fmt::format("Google Benchmark does not accept {}", arguments[1]));
}

std::size_t run_for_json() {
  std::ostringstream report;
  benchmark::JSONReporter reporter;
  reporter.SetOutputStream(&report);
  const auto matched = benchmark::RunSpecifiedBenchmarks(&reporter);
  print_text(matched > 0 ? hooks::strict_json(report.view()) : "{\"benchmarks\": []}\n");
  return matched;
}

}  // namespace

BenchmarkSettings take_benchmark_settings(int& argc, char** argv) {
  const auto is_own = [](std::string_view argument) { return !argument.starts_with("--benchmark_"); };
  auto* const end = argv + argc;
  auto* const flags = std::stable_partition(argv + 1, end, is_own);
  argc = static_cast<int>(flags - argv);
  BenchmarkSettings settings{{flags, end}, hooks::events_in_environment()};
  // Left set, it would fail any cat-run that counted no benchmark.
  ::unsetenv(hooks::events_variable);
  return settings;
}

int run_as_benchmarks(std::span<const std::string> suites, const RunOptions& options,
                      BenchmarkSettings settings) {
  hand_over(settings.flags);
  auto& events = settings.events;
  if (!options.events.empty()) events = texts_of(options.events, &GivenEvent::name);
  for (const auto& event : events) describe_event(event);

  const int cpu = options.cpu ? *options.cpu : choose_cpu(allowed_cpus());
  const auto other_cpus = other_cores(cpu);
  const auto processor = host_cpu(cpu);
  const Pinning pinning(cpu);
  std::optional<Hierarchy> caches;
  auto suite = read_suites(list_suites(suites), machine_values(), [&]() -> const Hierarchy& {
    return caches ? *caches
                  : caches.emplace(hierarchy_of(scan_latencies(cpu, options.assembler, options.progress),
                                                other_cpus.size() + 1));
  });
  Recording rows{.kernels = kernel_rows(suite, processor)};
  const KernelRunner runner(std::move(suite), processor, cpu, other_cpus, options, rows);
  KernelBenchmarks benchmarks(runner, std::move(rows), join(events, ","));
  benchmarks.register_all();
  const auto matched = settings.json ? run_for_json() : benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  if (benchmarks.any_failed()) return exit_wrong;
  return matched > 0 ? exit_ok : exit_undecided;
}

}  // namespace catkit
