// Which faults count against the program, and its exit status. Google Benchmark exits 0 after an error, and
// tells no one whether a run will be reported or is only a trial to choose the number of iterations.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "catkit/harness/benchmark/row.hpp"

namespace catkit::hooks {

struct RunShape {
  const void* benchmark = nullptr;
  std::vector<std::int64_t> arguments;
  int threads = 0;
  std::int64_t max_iterations = 0;
  std::int64_t iterations = 0;  ///< on one thread; a batch can take it past max_iterations
};

/// Says that a hook has fired, also to cat-stat.
void note_hook_fired();

/// Records a finished run, and returns whether it must end in an error. A fault in what may be a trial is
/// held back: it is dropped if the next trial of the same benchmark follows, and otherwise fails the program.
bool record_run(const RunShape& shape, const std::optional<Fault>& fault);

/// Prints the fault and makes the program's exit status show it.
void record_fault(const Fault& fault);

}  // namespace catkit::hooks
