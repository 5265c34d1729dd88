#include "catkit/harness/engine/tasks.hpp"

#include <fmt/core.h>

#include <map>

#include "catkit/base/descriptor.hpp"
#include "catkit/base/lifetime.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/engine/regions.hpp"
#include "catkit/harness/engine/thread_recorders.hpp"

namespace catkit {
namespace {

/// Under the CatalogLock. A forked child keeps them.
struct TaskRegistry {
  struct Entry {
    std::size_t number = 0;
    std::atomic<std::uint64_t> unrecorded_runs = 0;
  };
  std::map<std::string, Entry, std::less<>> entries;
  std::vector<TaskType> types;

  TaskRegistry() {
    ::pthread_atfork(nullptr, nullptr, [] {
      for (auto& [name, entry] : lasting<TaskRegistry>().entries) entry.unrecorded_runs = 0;
    });
  }
};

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

std::string_view why_lost(bool unrecorded, bool ended_elsewhere) {
  if (unrecorded) return "a task ran on a thread that had no file descriptors or no memory left to count it";
  return ended_elsewhere ? "a task ended on one thread while it was still running on another" : "";
}

}  // namespace

TaskType::TaskType(std::string_view name) {
  const CatalogLock lock;
  auto& registry = lasting<TaskRegistry>();
  const auto [entry, added] = registry.entries.try_emplace(std::string(name));
  if (added) entry->second.number = registry.entries.size() - 1;
  name_ = &entry->first;
  unrecorded_runs_ = &entry->second.unrecorded_runs;
  number_ = entry->second.number;
  if (added) registry.types.push_back(*this);
}

TaskTotals TaskType::totals() const {
  const CatalogLock lock;
  auto& events = task_events();
  TaskAccount sum;
  const bool unrecorded = (sum.runs = sum.lost = *unrecorded_runs_) > 0;
  if (!events) return {static_cast<const TaskTally&>(sum), name()};
  for (auto& thread : RecordingThreads::all()) {
    if (thread.tasks) thread.tasks->add_to(sum, *this);
  }
  // As with a region that is still open, work that has not been read yet is no zero.
  if (sum.running == sum.runs) sum.natives.clear();
  return {static_cast<const TaskTally&>(sum), name(),
          events->counts(sum.natives, why_lost(unrecorded, sum.lost > 0))};
}

std::vector<TaskTotals> task_totals() {
  const CatalogLock lock;
  return transformed(lasting<TaskRegistry>().types, &TaskType::totals);
}

TaskRecorder* Task::runner() const {
  auto* recorder = runner_.load(std::memory_order_acquire);
  return recorder != nullptr && recorder->of_this_process() ? recorder : nullptr;
}

void Task::resume() {
  auto* own = this_thread_tasks();
  try {
    return (own != nullptr ? *own : start_thread_tasks()).resume(*this);
  } catch (const OutOfDescriptors&) {
    // A lack of either must not end the program.
  } catch (const std::bad_alloc&) {
  }
  runs_unrecorded_ = true;
  unrecorded_in_ = fork_generation;
  ++*type_.unrecorded_runs_;
}

void Task::suspend() {
  if (auto* own = this_thread_tasks(); own != nullptr && own == runner_) return own->suspend(*this);
  if (runs_unrecorded_.exchange(false)) return;
  if (auto* parents = runner_.load(); parents != nullptr && !parents->of_this_process()) {
    runner_ = nullptr;  // it was running at the fork
    return;
  }
  throw OutOfOrder(fmt::format("a task of type \"{:.80}\" is suspended, but is {}", type_.name(),
                               runner() == nullptr ? "not running" : "running on another thread"));
}

void Task::leave() noexcept {
  auto* recorder = runner();
  if (recorder == nullptr) return runs_unrecorded_.store(false, std::memory_order_relaxed);
  return recorder == this_thread_tasks() ? recorder->leave(*this) : recorder->lose(*this);
}

bool Task::has_run() const {
  if (runner() != nullptr)
    throw OutOfOrder(
        fmt::format("suspend a task of type \"{:.80}\" before reading its counts", type_.name()));
  return last_runner_ != nullptr && last_runner_->of_this_process();
}

UncountedWork Task::uncounted() const { return has_run() ? uncounted_ : UncountedWork(); }

std::vector<TaskCount> Task::counts() const {
  const bool ran = has_run();
  const CatalogLock lock;
  auto& events = task_events();
  if (!events) return {};
  return events->counts(ran ? natives_ : std::vector<Value>(),
                        why_lost(unrecorded_in_ == fork_generation, ran && lost_));
}

}  // namespace catkit
