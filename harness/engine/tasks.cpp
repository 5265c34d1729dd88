#include "catkit/harness/engine/tasks.hpp"

#include <fmt/core.h>

#include <map>

#include "catkit/harness/engine/regions.hpp"
#include "catkit/harness/engine/thread_recorders.hpp"

namespace catkit {
namespace {

/// Under the CatalogLock. A forked child keeps them.
struct TaskRegistry {
  std::map<std::string, std::size_t, std::less<>> numbers;
  std::vector<TaskType> types;
};

TaskRegistry& task_registry() {
  static auto* const registry = new TaskRegistry;  // outlives the report at exit
  return *registry;
}

/// None until a task has been resumed in this process.
std::optional<TaskEvents>& task_events() { return per_process<std::optional<TaskEvents>>(); }

TaskRecorder* this_thread_tasks() {
  auto* own = RecordingThreads::own();
  return own != nullptr && own->tasks ? &*own->tasks : nullptr;
}

[[gnu::noinline]] TaskRecorder& start_thread_tasks() {
  const CatalogLock lock;
  auto& set = thread_event_set();
  auto& events = task_events();
  if (!events) events.emplace(set);
  events->require_same(set);
  return RecordingThreads::own()->tasks.emplace(set, *events);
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
  auto& events = task_events();
  if (!events) return {{}, name()};
  TaskAccount sum;
  for (auto& thread : RecordingThreads::all()) {
    if (thread.tasks) thread.tasks->add_to(sum, *this);
  }
  // As with a region that is still open, work that has not been read yet is no zero.
  if (sum.running == sum.runs) sum.natives.clear();
  return {static_cast<const TaskTally&>(sum), name(), events->counts(sum.natives, sum.lost > 0)};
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
  auto* own = this_thread_tasks();
  (own != nullptr ? *own : start_thread_tasks()).resume(*this);
}

void Task::suspend() {
  if (auto* own = this_thread_tasks(); own != nullptr && own == runner_) return own->suspend(*this);
  if (auto* parents = runner_.load(); parents != nullptr && !parents->of_this_process()) {
    runner_ = nullptr;  // it was running at the fork
    return;
  }
  throw OutOfOrder(fmt::format("a task of type \"{:.80}\" is suspended, but is {}", type_.name(),
                               runner() == nullptr ? "not running" : "running on another thread"));
}

void Task::leave() noexcept {
  auto* recorder = runner();
  if (recorder == nullptr) return;
  return recorder == this_thread_tasks() ? recorder->leave(*this) : recorder->lose(*this);
}

std::vector<TaskCount> Task::counts() const {
  if (runner() != nullptr)
    throw OutOfOrder(
        fmt::format("suspend a task of type \"{:.80}\" before reading its counts", type_.name()));
  const CatalogLock lock;
  auto& events = task_events();
  if (!events) return {};
  const bool ran = last_runner_ != nullptr && last_runner_->of_this_process();
  return ran ? events->counts(natives_, lost_) : events->counts({}, false);
}

}  // namespace catkit
