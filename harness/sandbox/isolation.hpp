// Runs jobs in a child process, so that one that crashes or hangs costs only itself.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "catkit/base/lifetime.hpp"

namespace catkit {

/// Told how far a stage has come. `done` of 0 starts one.
using Progress = std::function<void(std::string_view stage, std::size_t done, std::size_t total)>;

struct Jobs {
  std::size_t count = 0;
  /// Runs in the child, which serves one job after another until one fails. Returns the job's result.
  std::function<std::string(std::size_t)> work;
  /// One of these runs in the parent for each job, in order.
  std::function<void(std::size_t, std::string_view result)> done;
  std::function<void(std::size_t, const std::string& cause)> failed;
  /// For a job that threw Unavailable, or met a limit of the process such as on its CPU time.
  std::function<void(std::size_t, const std::string& cause)> refused = failed;
};

/// A job hangs if it goes for `time_limit` without ending or calling still_alive().
/// Returns early, with the remaining jobs untouched, once interrupted() is true.
void run_isolated(const Jobs& jobs, std::chrono::duration<double> time_limit);

/// The result of a single job. Nothing after an interrupt, or if it fails, for which `failed` is called.
std::optional<std::string> run_in_child(const std::function<std::string()>& work,
                                        const std::function<void(const std::string& cause)>& failed,
                                        std::chrono::duration<double> time_limit);

void still_alive();

/// While one lives, the job cannot count as hung. For the harness's own work, which is slow at worst.
struct Untimed : Immovable {
  Untimed();
  ~Untimed();
};

/// From now on SIGINT and SIGTERM end the jobs instead of the program. A second signal ends the program.
void catch_interrupts();
/// The signal that was caught, or 0.
int interrupted();

}  // namespace catkit
