#include "catkit/harness/engine/tasks.hpp"

#include <fmt/core.h>

#include <list>
#include <map>

#include "catkit/harness/engine/regions.hpp"
#include "catkit/harness/engine/task_recorder.hpp"

namespace catkit {
namespace {

struct ProcessTasks {
  explicit ProcessTasks(EventSet& set) : events(set) {}

  std::uint32_t generation = fork_generation;
  TaskEvents events;
  std::list<TaskRecorder> threads;
};

/// Under the CatalogLock.
struct TaskRegistry {
  std::map<std::string, std::size_t, std::less<>> numbers;
  std::vector<TaskType> types;
  std::list<ProcessTasks> processes;  ///< tasks from before a fork still point into the parent's

  /// Null until a task has been resumed.
  ProcessTasks* this_process() {
    return !processes.empty() && processes.back().generation == fork_generation ? &processes.back() : nullptr;
  }
};

TaskRegistry& task_registry() {
  static auto* const registry = new TaskRegistry;  // other threads may be in a task at exit
  return *registry;
}

[[gnu::tls_model("initial-exec")]] thread_local TaskRecorder* this_thread_tasks = nullptr;

struct EndRunsAtThreadExit {
  ~EndRunsAtThreadExit() {
    auto* recorder = std::exchange(this_thread_tasks, nullptr);
    if (recorder != nullptr && recorder->of_this_process()) recorder->close();
  }
};

[[gnu::noinline]] void open_thread_tasks() {
  const CatalogLock lock;
  auto& set = thread_event_set();
  auto& registry = task_registry();
  if (registry.this_process() == nullptr) registry.processes.emplace_back(set);
  auto& process = registry.processes.back();
  process.events.require_same(set);
  // Made after the set was opened, so that it ends before the set is closed.
  thread_local const EndRunsAtThreadExit ender;
  this_thread_tasks = &process.threads.emplace_back(set, process.events);
}

}  // namespace

TaskType::TaskType(std::string_view name) {
  const CatalogLock lock;
  auto& registry = task_registry();
  const auto [entry, added] = registry.numbers.emplace(name, registry.types.size());
  name_ = &entry->first;
  number_ = entry->second;
  if (added) registry.types.push_back(*this);
}

TaskTotals TaskType::totals() const {
  const CatalogLock lock;
  auto* process = task_registry().this_process();
  if (process == nullptr) return {{}, name()};
  TaskAccount sum;
  for (auto& thread : process->threads) thread.add_to(sum, *this);
  // As with a region that is still open, work that has not been read yet is no zero.
  if (sum.running == sum.runs) sum.natives.clear();
  return {static_cast<const TaskTally&>(sum), name(), process->events.counts(sum.natives, sum.lost > 0)};
}

std::vector<TaskTotals> task_totals() {
  const CatalogLock lock;
  std::vector<TaskTotals> totals;
  for (const auto& type : task_registry().types) totals.push_back(type.totals());
  return totals;
}

TaskRecorder* Task::runner() const {
  auto* recorder = runner_.load(std::memory_order_acquire);
  return recorder != nullptr && recorder->of_this_process() ? recorder : nullptr;
}

void Task::resume() {
  if (this_thread_tasks == nullptr || !this_thread_tasks->of_this_process()) open_thread_tasks();
  this_thread_tasks->resume(*this);
}

void Task::suspend() {
  auto* recorder = runner();
  if (recorder != nullptr && recorder == this_thread_tasks) return recorder->suspend(*this);
  if (auto* parents = runner_.load(); parents != nullptr && !parents->of_this_process()) {
    runner_ = nullptr;  // it was running at the fork
    return;
  }
  throw OutOfOrder(fmt::format("a task of type \"{:.80}\" is suspended, but is {}", type_.name(),
                               recorder == nullptr ? "not running" : "running on another thread"));
}

void Task::leave() noexcept {
  auto* recorder = runner();
  if (recorder == nullptr) return;
  return recorder == this_thread_tasks ? recorder->leave(*this) : recorder->lose(*this);
}

std::vector<TaskCount> Task::counts() const {
  if (runner() != nullptr)
    throw OutOfOrder(
        fmt::format("suspend a task of type \"{:.80}\" before reading its counts", type_.name()));
  const CatalogLock lock;
  auto* process = task_registry().this_process();
  if (process == nullptr) return {};
  const bool ran = last_runner_ != nullptr && last_runner_->of_this_process();
  return ran ? process->events.counts(natives_, lost_) : process->events.counts({}, false);
}

}  // namespace catkit
