// Follows a counted process and its descendants, to count or else report the work that Linux leaves out.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/tools/cat-stat/task_records.hpp"

namespace catkit {

/// By the names in /proc/PID/io.
using IoTotals = std::map<std::string, std::int64_t, std::less<>>;

/// The kinds of event that cover a family, each of which can miss work in its own way.
enum class Coverage : std::uint8_t { perf, io, sde };

class Family {
 public:
  /// `scope` is a process's. If it is a command with its children, this process adopts their orphans.
  /// `strangers` are the descendants that this process had before.
  Family(const Scope& scope, bool counts_io, std::vector<int> strangers);

  /// Call update() when this is readable, and when a child ends.
  [[nodiscard]] int descriptor() const { return records_.descriptor(); }
  void update();
  /// Waits for a child of this process, and returns waitpid's status.
  int wait_for(int child);

  [[nodiscard]] bool adopts() const { return scope_.from_exec && scope_.inherit; }
  /// Whether the process has ended, and others of the family have not.
  [[nodiscard]] bool outlived() const;
  /// The kernel detaches perf events from a program that gains privileges at its exec.
  [[nodiscard]] bool detached() const { return detached_; }
  /// If it adopts: the I/O of the whole family so far.
  const IoTotals& io();
  /// Why such events may lack some of its work; empty if they do not.
  [[nodiscard]] std::string_view gap(Coverage coverage) const;

 private:
  void note(const TaskRecord& record);

  Scope scope_;
  bool counts_io_;
  std::vector<int> strangers_;
  TaskRecords records_;
  std::set<int> running_;
  std::set<int> in_exec_;    ///< they have begun an exec, and have not yet mapped the new program
  std::set<int> unwaited_;   ///< no process of the family will wait for them, and this one has not
  std::set<int> in_catkit_;  ///< they have loaded catkit since their last exec
  std::size_t catkit_loads_ = 0;
  bool ended_ = false;
  bool detached_ = false;
  bool ignores_children_ = false;  ///< one that this process waited for did
  std::uint64_t faults_waited_for_ = 0;
  IoTotals io_waited_for_;
  IoTotals io_;
};

}  // namespace catkit
