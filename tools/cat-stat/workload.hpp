// What cat-stat waits for: a command that it starts, a running process, a length of time, or an interrupt.
#pragma once

#include <chrono>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "catkit/base/descriptor.hpp"
#include "catkit/base/error.hpp"
#include "catkit/tools/cat-stat/family.hpp"

namespace catkit {

/// The command could not be run. Its status is the one that a shell would give.
class CannotRun : public Error {
 public:
  CannotRun(const std::string& message, int exit_status) : Error(message), status(exit_status) {}
  int status;
};

class Workload {
 public:
  /// Forks the command, if there is one, and holds it just before its exec. `watched` is a process whose
  /// end also ends the wait.
  Workload(std::vector<std::string> command, bool output_to_stderr, std::optional<int> watched);
  /// A command that was never released does not run.
  ~Workload();

  /// The command's process, or 0.
  [[nodiscard]] int pid() const { return pid_; }
  /// Keeps a Family of the counted process up to date while waiting. Call it before release().
  Family& follow(const Scope& scope, bool counts_io);
  /// Lets the command run. Throws CannotRun.
  void release();
  /// True once it has ended. The command stays a zombie until status(), so that /proc still has its totals.
  bool wait_until(std::optional<std::chrono::nanoseconds> deadline);
  /// The command's exit status, or 128 plus its signal; 0 if there is no command.
  int status();
  /// After status(): waits for the processes that the command left behind.
  void wait_for_orphans(std::chrono::nanoseconds deadline);

 private:
  /// Deals with the next signal or other news. False once the deadline has passed.
  bool attend(std::optional<std::chrono::nanoseconds> deadline);

  std::vector<std::string> command_;
  int pid_ = 0;
  bool ended_ = false;
  std::vector<int> strangers_;  ///< children from before cat-stat's own exec, such as a shell's >(tee)
  std::optional<Family> family_;
  sigset_t mask_before_{};
  Descriptor signals_;
  Descriptor process_;
  Descriptor link_;  ///< a byte sent releases the command; what comes back is the errno of a failed exec
};

}  // namespace catkit
