// What the user asked for, and what one run will measure.
#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "catkit/components/perf/probe.hpp"
#include "catkit/harness/kernel/suite.hpp"
#include "catkit/harness/sandbox/isolation.hpp"

namespace catkit {

struct RunOptions {
  std::optional<SourceName> source;  ///< unset: the PMU, or a stand-in where there is none
  std::vector<GivenEvent> events;    ///< the only candidates, if any; all of them are recorded
  int group_size = 32;               ///< at most; the PMU usually allows fewer
  std::optional<int> cpu;
  std::optional<int> gpu;  ///< as CUDA numbers them
  std::string assembler = "as";
  std::chrono::duration<double> time_limit{5};  ///< for one run of one kernel
  int trace_steps = 50'000;                     ///< for one kernel
  double raw_seconds = 60;                      ///< for the search among raw codes
  bool raw = false;                             ///< search them even where the PMU's events have names
  std::vector<Recording> earlier;               ///< interrupted runs, whose readings are kept
  Progress progress = [](auto...) {};
};

/// What to measure with what, and where.
struct RunPlan {
  std::vector<SuiteFile> suites;
  SourceName source = SourceName::hardware;
  std::string why_stand_in;  ///< why the PMU is not the source, if it should have been
  int cpu = 0;
  std::vector<GivenEvent> events;      ///< the only candidates, if any were named
  PmuProbe probe;                      ///< of that CPU
  std::shared_ptr<Counters> open_pmu;  ///< see keep_pmu_open
};

}  // namespace catkit
