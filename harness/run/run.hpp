// One run: suites measured by one source on one core, and the recording that comes of it.
#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "catkit/components/perf/probe.hpp"
#include "catkit/harness/kernel/suite.hpp"
#include "catkit/harness/recording/recording.hpp"
#include "catkit/harness/run/slope.hpp"

namespace catkit {

struct RunOptions {
  std::string source;              ///< empty: the PMU, or a stand-in where there is none
  std::vector<GivenEvent> events;  ///< the only candidates, if any; all of them are recorded
  int group_size = 32;             ///< at most; the PMU usually allows fewer
  std::optional<int> cpu;
  std::optional<int> gpu;  ///< as CUDA numbers them
  std::string assembler = "as";
  std::chrono::duration<double> time_limit{5};  ///< for one run of one kernel
  int trace_steps = 50'000;                     ///< for one kernel
  double raw_seconds = 60;                      ///< for the search among raw codes
  bool raw = false;                             ///< search them even where the PMU's events have names
  std::vector<Recording> earlier;               ///< interrupted runs, whose readings are kept
  std::function<void(std::string_view stage, std::size_t done, std::size_t total)> progress = [](auto...) {};
};

/// What to measure with what, and where.
struct RunPlan {
  std::vector<SuiteFile> suites;
  std::string source;
  std::string why_stand_in;  ///< why the PMU is not the source, if it should have been
  int cpu = 0;
  std::vector<GivenEvent> events;      ///< the only candidates, if any were named
  PmuProbe probe;                      ///< of that CPU
  std::shared_ptr<Counters> open_pmu;  ///< see keep_pmu_open
};

/// A kernel that has assembled and run.
struct Runnable {
  std::size_t index = 0;  ///< in the suite, and in the recording
  std::string code;
  Lengths lengths{};
};

/// What the source "gpu" keeps between its stages.
struct GpuRun {
  int device = 0;
  int capability = 0;
  std::chrono::duration<double> start_up{};  ///< how long a process takes to get a context
  std::vector<std::string> named;            ///< events that are recorded even if silent
  std::string cubin;
};

struct Run {
  RunPlan plan;
  RunOptions options;
  Suite suite;
  std::vector<Runnable> runnable;
  Recording recording;
  std::vector<int> other_cpus;   ///< where a kernel for all cores runs its copies
  bool private_network = false;  ///< kernels run in a network namespace of their own
  GpuRun gpu;
  std::vector<std::string> spare;  ///< events that every group must leave room for
};

/// One plan for each source that the suites need, and on a hybrid CPU for each core type.
/// Throws Unavailable if a source cannot count here.
std::vector<RunPlan> plan_runs(std::span<const std::string> suites, const RunOptions& options);

/// Reads the plan's suites into the run. Surveys the caches, and returns them, if a kernel's size needs that.
std::optional<Hierarchy> read_run_suite(Run& run, const MachineValues& values);

/// Measures. After an interrupt, the recording holds what was measured until then.
Run run_suite(const RunPlan& plan, const RunOptions& options);

}  // namespace catkit
