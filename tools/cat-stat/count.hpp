// Counting a workload, in total and at intervals.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "catkit/engine.hpp"

namespace catkit {

struct StatRequest {
  std::vector<std::string> events;  ///< empty for the defaults
  std::vector<std::string> command;
  std::optional<int> pid;
  std::optional<int> cpu;
  bool system = false;
  bool no_children = false;
  Mode mode = Mode::user;
  bool multiplex = false;
  std::optional<double> interval_ms;
  std::optional<double> duration_s;
  bool command_output_to_stderr = false;
};

struct Count {
  Event event;
  Value value;
  std::string reason;    ///< why it has no number or is partial, if that is known
  bool partial = false;  ///< the number may lack some of the work
};

inline constexpr std::string_view partial_status = "partial";

struct Counts {
  double seconds = 0;  ///< from the start to the end of what these cover
  std::vector<Count> counts;
};

struct StatResult {
  Counts total;
  std::optional<int> status;  ///< none if no event could be counted, and so nothing was run
};

/// An event that is unsupported or denied is left out, and keeps its place with that status.
StatResult count_workload(const StatRequest& request, const std::function<void(const Counts&)>& on_interval);

}  // namespace catkit
