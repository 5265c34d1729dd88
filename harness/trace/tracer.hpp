// Checks that a kernel executes what it declares.
#pragma once

#include <map>
#include <span>
#include <string>

#include "catkit/harness/kernel/program.hpp"
#include "catkit/harness/recording/recording.hpp"
#include "catkit/harness/trace/decoder.hpp"

namespace catkit {

struct Trace {
  enum class Outcome { confirmed, unconfirmed, contradicted };

  Outcome outcome = Outcome::unconfirmed;
  std::string reason;
  std::map<std::string, Reading> counts;  ///< per iteration, for each quantity that could be told
  bool needs_more_steps = false;          ///< it is unconfirmed only because too few iterations were seen
};

/// Compares the kernel's declared counts with `iterations` of it, of which the first is left out as a
/// warm-up.
Trace judge_trace(const Kernel& kernel, std::span<const Iteration> iterations,
                  std::span<const Quantity> quantities);

/// Steps through the kernel in this process, for at most about `budget` steps. That can take seconds, so
/// `on_step`, which must be safe in a signal handler, shows that it is not hung. If iterations could
/// differ, their counts must also hold in runs of `longest_run` iterations.
Trace trace(const Kernel& kernel, Program& program, std::span<const Quantity> quantities, std::size_t budget,
            std::uint64_t longest_run, void (*on_step)());

}  // namespace catkit
