// One thread's running tasks, and what that thread has charged to each type.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "catkit/harness/engine/tasks.hpp"

namespace catkit {

/// The events of a process's tasks, and which of them a task can be charged for. Under the CatalogLock.
class TaskEvents {
 public:
  explicit TaskEvents(EventSet& set);

  /// Throws InputError unless this set counts the same.
  void require_same(const EventSet& set) const;
  /// The natives that a task is charged for. They never change, so these two need no lock.
  [[nodiscard]] const std::vector<std::size_t>& charged() const { return charged_; }
  /// What a sum of natives starts from.
  [[nodiscard]] const std::vector<Value>& zeros() const { return zeros_; }
  /// From a sum of natives, which is empty if nothing was charged. `loss` is empty unless a run was lost.
  std::vector<TaskCount> counts(std::vector<Value> natives, std::string_view loss);

 private:
  std::vector<std::string> names_;
  Scope scope_;
  Selection selection_;
  std::vector<std::size_t> charged_;
  std::vector<Value> zeros_;
  std::vector<std::string> refusals_;  ///< per event
};

/// A type's tally and its sum of natives.
struct TaskAccount : TaskTally {
  std::vector<Value> natives;
};

/// Its own work lies between one task's last read and the next one's first, so no task is charged for it.
/// Only lose() and add_to() are for other threads.
class TaskRecorder {
 public:
  /// The set is the thread's, and is running.
  TaskRecorder(EventSet& set, const TaskEvents& events);

  /// False for the recorders that a forked child has from its parent.
  [[nodiscard]] bool of_this_process() const { return generation_ == fork_generation; }

  /// If it throws, the task does not run.
  void resume(Task& task);
  void suspend(Task& task);
  /// Ends the run of a task of this thread, innermost or not.
  void leave(Task& task);
  /// The same from another thread, which cannot read this one's counters.
  void lose(Task& task);
  /// Ends every run, as the thread ends.
  void close();

  void add_to(TaskAccount& sum, const TaskType& type);

 private:
  void begin_interval();
  UncountedWork look_at_started() noexcept;
  // These need the mutex.
  void charge_innermost(std::span<const Value> now);
  void remove(Task& task);
  void mark_lost(Task& task);
  TaskAccount& account_of(const Task& task) { return accounts_[task.type_.number_]; }

  EventSet& set_;
  const TaskEvents& events_;
  std::uint32_t generation_ = fork_generation;
  std::vector<Value> at_begin_;
  OtherWorkWatch watch_;
  std::mutex mutex_;
  std::atomic<Task*> innermost_ = nullptr;  ///< changes under the mutex
  std::vector<TaskAccount> accounts_;       ///< by type
};

}  // namespace catkit
