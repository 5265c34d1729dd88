#include "catkit/harness/engine/task_recorder.hpp"

#include <fmt/core.h>

#include "catkit/base/text.hpp"

namespace catkit {

TaskEvents::TaskEvents(EventSet& set)
    : names_(set.names()), scope_(set.options().scope), selection_(set.selection()), refusals_(set.size()) {
  for (const auto& native : selection_.natives()) {
    // A statistic's samples are taken at a period, whichever task runs.
    if (scope_.is_this_thread() && !is_statistic(native.kind) &&
        native.component->get().is_per_thread(split_prefix(native.name).name)) {
      charged_.push_back(zeros_.size());
      zeros_.push_back(Value::of_integer(0));
      continue;
    }
    zeros_.push_back(Value::missing(Status::unsupported));
    for (std::size_t event = 0; event < refusals_.size(); ++event) {
      if (!selection_.needs(event, native.name)) continue;
      refusals_[event] = fmt::format("{} is not counted per thread{}, so no task can be charged for it",
                                     native.name, scope_.is_this_thread() ? "" : " in this scope");
    }
  }
}

void TaskEvents::require_same(const EventSet& set) const {
  const auto& scope = set.options().scope;
  if (set.names() == names_ && scope.mode == scope_.mode && scope.is_this_thread() == scope_.is_this_thread())
    return;
  throw InputError(fmt::format(
      "tasks need the same events and scope on every thread, but this one counts {} and an earlier one {}; "
      "call set_region_events before any region or task",
      join(set.names()), join(names_)));
}

std::vector<TaskCount> TaskEvents::counts(std::vector<Value> natives, std::string_view loss) {
  const bool lost = !loss.empty();
  if (natives.empty() || lost) {
    natives = zeros_;
    for (const auto i : charged_)
      natives[i] = Value::missing(lost ? Status::unreadable : Status::not_scheduled);
  }
  std::vector<TaskCount> counts;
  for (const auto& value : selection_.evaluate(natives)) {
    const auto event = counts.size();
    auto& count = counts.emplace_back(TaskCount{&selection_.events()[event], value, refusals_[event]});
    if (!count.reason.empty()) {
      count.value = Value::missing(Status::unsupported);
    } else if (lost) {
      count.reason = loss;
    }
  }
  return counts;
}

TaskRecorder::TaskRecorder(EventSet& set, const TaskEvents& events)
    : set_(set), events_(events), at_begin_(events.zeros()) {
  if (!set.options().scope.is_this_thread()) return;  // no task is charged for anything
  watch_ = OtherWorkWatch(set);
  watch_.look_at_started(true);  // so that no task gets the time of threads and children that ended before
}

[[gnu::cold]] UncountedWork TaskRecorder::look_at_started() noexcept {
  try {
    return watch_.look_at_started();
  } catch (const std::exception&) {
    return {};  // With no memory for a look, the counts are still worth having.
  }
}

void TaskRecorder::begin_interval() {
  if (watch_.has_started_any()) [[unlikely]]
    look_at_started();  // they are no task's
  const auto now = set_.read_natives();
  for (std::size_t i = 0; i < now.size(); ++i) at_begin_[i] = now[i];
}

void TaskRecorder::charge_innermost(std::span<const Value> now) {
  auto* task = innermost_.load(std::memory_order_relaxed);
  if (task == nullptr) return;
  auto& account = account_of(*task);
  for (const auto i : events_.charged()) {
    task->natives_[i].add_interval(at_begin_[i], now[i]);
    account.natives[i].add_interval(at_begin_[i], now[i]);
  }
  if (watch_.has_started_any()) [[unlikely]] {
    const auto started = look_at_started();
    task->uncounted_ += started;
    account.uncounted += started;
  }
}

void TaskRecorder::resume(Task& task) {
  const bool nested = innermost_.load(std::memory_order_relaxed) != nullptr;
  const auto now = nested ? set_.read_natives() : std::span<const Value>();
  {
    const std::scoped_lock lock(mutex_);
    if (accounts_.size() <= task.type_.number_) accounts_.resize(task.type_.number_ + 1);
    auto& account = account_of(task);
    if (account.natives.empty()) account.natives = events_.zeros();
    auto* runner = task.runner_.load(std::memory_order_acquire);
    if ((runner != nullptr && runner->of_this_process()) ||
        !task.runner_.compare_exchange_strong(runner, this)) {
      throw OutOfOrder(
          fmt::format("a task of type \"{:.80}\" is resumed, but is already running on {} thread",
                      task.type_.name(), runner == this ? "this" : "another"));
    }
    if (task.last_runner_ == nullptr || !task.last_runner_->of_this_process()) {
      try {
        task.natives_ = events_.zeros();
      } catch (const std::bad_alloc&) {
        task.runner_ = nullptr;
        throw;
      }
      task.lost_ = false;
      task.uncounted_ = {};
      ++account.tasks;
    } else if (task.last_runner_ != this) {
      ++account.moves;
    }
    charge_innermost(now);
    ++account.runs;
    ++account.running;
    task.last_runner_ = this;
    task.outer_ = innermost_.load(std::memory_order_relaxed);
    innermost_.store(&task, std::memory_order_relaxed);
  }
  begin_interval();
}

void TaskRecorder::remove(Task& task) {
  auto* inner = innermost_.load(std::memory_order_relaxed);
  if (inner == &task) {
    innermost_.store(task.outer_, std::memory_order_relaxed);
  } else {
    while (inner->outer_ != &task) inner = inner->outer_;
    inner->outer_ = task.outer_;
  }
  --account_of(task).running;
  task.runner_.store(nullptr, std::memory_order_release);
}

void TaskRecorder::suspend(Task& task) {
  const auto now = set_.read_natives();
  {
    const std::scoped_lock lock(mutex_);
    if (const auto* inner = innermost_.load(std::memory_order_relaxed); inner != &task) {
      throw OutOfOrder(fmt::format(
          "a task of type \"{:.80}\" is suspended, but one of type \"{:.80}\" still runs inside it",
          task.type_.name(), inner->type_.name()));
    }
    charge_innermost(now);
    remove(task);
  }
  if (innermost_.load(std::memory_order_relaxed) != nullptr) begin_interval();
}

void TaskRecorder::leave(Task& task) {
  if (innermost_.load(std::memory_order_relaxed) == &task) return suspend(task);
  const std::scoped_lock lock(mutex_);
  // It was charged when the task inside it was resumed.
  if (task.runner_ == this) remove(task);
}

void TaskRecorder::mark_lost(Task& task) {
  task.lost_ = true;
  ++account_of(task).lost;
}

void TaskRecorder::lose(Task& task) {
  const std::scoped_lock lock(mutex_);
  if (task.runner_ != this) return;  // its thread has ended meanwhile
  mark_lost(task);
  // Nobody knows either from when the task outside it has been running again.
  if (innermost_ == &task && task.outer_ != nullptr) mark_lost(*task.outer_);
  remove(task);
}

void TaskRecorder::close() {
  const auto now = set_.read_natives();
  const std::scoped_lock lock(mutex_);
  charge_innermost(now);
  while (auto* task = innermost_.load()) {
    ++account_of(*task).cut_short;
    remove(*task);
  }
  watch_ = {};
}

void TaskRecorder::add_to(TaskAccount& sum, const TaskType& type) {
  const std::scoped_lock lock(mutex_);
  if (type.number_ >= accounts_.size()) return;
  const auto& account = accounts_[type.number_];
  for (const auto field : {&TaskTally::tasks, &TaskTally::runs, &TaskTally::moves, &TaskTally::running,
                           &TaskTally::cut_short, &TaskTally::lost})
    sum.*field += account.*field;
  sum.uncounted += account.uncounted;
  if (account.runs == 0) return;
  if (sum.natives.empty()) sum.natives = events_.zeros();
  for (const auto i : events_.charged()) sum.natives[i] += account.natives[i];
}

}  // namespace catkit
