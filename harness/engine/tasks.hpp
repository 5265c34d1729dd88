// Counts that follow a task from thread to thread, and add up per type of task.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "catkit/harness/engine/event_set.hpp"
#include "catkit/harness/engine/other_work.hpp"

namespace catkit {

class TaskRecorder;

struct TaskCount {
  const Event* event = nullptr;  ///< lasts as long as the process
  Value value;
  std::string reason;  ///< why tasks cannot be charged for it, or why the count was lost
};

/// A run lasts from a resume to the next suspend.
struct TaskTally {
  std::uint64_t tasks = 0;      ///< that have been resumed at least once
  std::uint64_t runs = 0;       ///< that have begun
  std::uint64_t moves = 0;      ///< runs on another thread than the task's last
  std::uint64_t running = 0;    ///< runs that have not ended, and whose latest work is not in the counts
  std::uint64_t cut_short = 0;  ///< runs that lasted until their thread ended; they are charged up to there
  std::uint64_t lost = 0;       ///< runs whose count is unknown; one leaves the counts with no number
  UncountedWork uncounted;  ///< the threads and processes that runs started, whose work is not in the counts
};

struct TaskTotals : TaskTally {
  std::string type;
  std::vector<TaskCount> counts;  ///< one per event; none until some task has run
};

/// A name under which tasks add up. Types of one name are the same type.
class TaskType {
 public:
  explicit TaskType(std::string_view name);

  [[nodiscard]] const std::string& name() const { return *name_; }
  /// Over all threads, so far.
  [[nodiscard]] TaskTotals totals() const;

 private:
  friend class Task;
  friend class TaskRecorder;
  const std::string* name_;
  std::atomic<std::uint64_t>* unrecorded_runs_;  ///< those for which there were no descriptors or no memory
  std::size_t number_;
};

/// It is charged for what its thread does between resume() and suspend(), less the tasks resumed meanwhile.
/// The events are those of regions. In a forked child a task is suspended, and counts from zero.
class Task {
 public:
  explicit Task(const TaskType& type) : type_(type) {}
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task() { leave(); }

  /// Throws OutOfOrder if the task is running. A thread's first opens its events, and throws as EventSet
  /// does, or InputError if they are not those of the other threads. With no descriptors or memory for it,
  /// the run is lost.
  void resume();
  /// Throws OutOfOrder unless this is the innermost task that runs on this thread.
  void suspend();
  /// Suspends the task if it runs on this thread. If it runs on another, that run is lost.
  void leave() noexcept;

  /// `co_await task.across(x)` is `co_await x`, with the task suspended while the coroutine is.
  template <typename Awaitable>
  auto across(Awaitable&& awaitable);

  /// This task's own, as in TaskTotals. Throws OutOfOrder while it is running.
  [[nodiscard]] std::vector<TaskCount> counts() const;
  /// The threads and processes that it started. Throws OutOfOrder while it is running.
  [[nodiscard]] UncountedWork uncounted() const;

 private:
  friend class TaskRecorder;
  [[nodiscard]] TaskRecorder* runner() const;
  /// In this process. Throws OutOfOrder while it is running.
  [[nodiscard]] bool has_run() const;

  TaskType type_;
  std::atomic<TaskRecorder*> runner_ = nullptr;
  std::atomic<bool> runs_unrecorded_ = false;
  std::atomic<std::uint32_t> unrecorded_in_ = 0;  ///< the fork_generation of its last such run
  // The rest belongs to the runner, under its mutex.
  const TaskRecorder* last_runner_ = nullptr;
  Task* outer_ = nullptr;  ///< the task that waits for this one on its thread
  bool lost_ = false;
  UncountedWork uncounted_;
  std::vector<Value> natives_;
};

/// A task that runs until the object ends.
class RunningTask {
 public:
  explicit RunningTask(Task& task) : task_(task) { task_.resume(); }
  /// A new task of this type.
  explicit RunningTask(const TaskType& type) : own_(type), task_(own_.value()) { task_.resume(); }
  RunningTask(const RunningTask&) = delete;
  RunningTask& operator=(const RunningTask&) = delete;
  ~RunningTask() { task_.leave(); }

  template <typename Awaitable>
  auto across(Awaitable&& awaitable) {
    return task_.across(std::forward<Awaitable>(awaitable));
  }

 private:
  std::optional<Task> own_;
  Task& task_;
};

/// What Task::across returns. It refers to an awaitable that is an lvalue, and owns any other.
template <typename Awaitable>
class [[nodiscard]] TaskAwaiter {
  static decltype(auto) awaiter_of(Awaitable&& awaitable) {
    if constexpr (requires { std::forward<Awaitable>(awaitable).operator co_await(); }) {
      return std::forward<Awaitable>(awaitable).operator co_await();
    } else if constexpr (requires { operator co_await(std::forward<Awaitable>(awaitable)); }) {
      return operator co_await(std::forward<Awaitable>(awaitable));
    } else {
      return static_cast<Awaitable&>(awaitable);
    }
  }

 public:
  TaskAwaiter(Task& task, Awaitable&& awaitable)
      : task_(task),
        awaitable_(std::forward<Awaitable>(awaitable)),
        awaiter_(awaiter_of(std::forward<Awaitable>(awaitable_))) {}
  TaskAwaiter(const TaskAwaiter&) = delete;
  TaskAwaiter& operator=(const TaskAwaiter&) = delete;

  bool await_ready() { return static_cast<bool>(awaiter_.await_ready()); }

  /// The task is suspended first, since another thread may resume the coroutine as soon as it has the handle.
  template <typename Handle>
  auto await_suspend(Handle coroutine) {
    task_.suspend();
    suspended_ = true;
    try {
      return awaiter_.await_suspend(coroutine);
    } catch (...) {
      task_.resume();  // the coroutine goes on, with no await_resume
      throw;
    }
  }

  decltype(auto) await_resume() {
    if (std::exchange(suspended_, false)) task_.resume();
    return awaiter_.await_resume();
  }

 private:
  Task& task_;
  bool suspended_ = false;
  Awaitable awaitable_;
  decltype(awaiter_of(std::declval<Awaitable>())) awaiter_;
};

template <typename Awaitable>
auto Task::across(Awaitable&& awaitable) {
  return TaskAwaiter<Awaitable>(*this, std::forward<Awaitable>(awaitable));
}

/// Of every type, in the order in which they were made. region_report() has the same.
std::vector<TaskTotals> task_totals();

}  // namespace catkit
