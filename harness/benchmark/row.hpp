// From the native events' totals to what a benchmark's row shows.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catkit/harness/benchmark/request.hpp"
#include "catkit/harness/engine/selection.hpp"

namespace catkit::hooks {

/// One native event, over all threads.
struct NativeTotal {
  Value net = Value::of_integer(0);
  double cost_removed = 0;
  double cost_of_ends = 0;  ///< the part of that which is not due to pauses
  bool cost_varies = false;
};

struct Totals {
  std::vector<NativeTotal> natives;
  std::int64_t iterations = 0;
  bool multiplexed = false;
  bool other_threads_worked = false;
};

struct Fault {
  std::string message;
  int exit_status = 3;
  bool may_pass_if_longer = false;
  std::optional<double> excess;  ///< per iteration, over what was expected
};

struct Row {
  std::map<std::string, double> counters;
  std::vector<std::string> notes;
  std::optional<Fault> fault;
};

Fault clash_with_own_counter(const std::string& name);

Row make_row(const Request& request, Selection& selection, const Totals& totals);

}  // namespace catkit::hooks
