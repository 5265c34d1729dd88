#include "catkit/components/perf/counters.hpp"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <list>

#include "catkit/base/text.hpp"
#include "catkit/components/perf/grouping.hpp"
#include "catkit/components/perf/lineage.hpp"
#include "catkit/components/perf/overflow.hpp"
#include "catkit/components/perf/user_read.hpp"

namespace catkit {
namespace {

/// The usual case, kept short: one group whose counts are the values. A `Size` of 0 is any size.
template <std::size_t Size>
class OneGroup : public Counters {
 public:
  explicit OneGroup(PerfGroup group) : group_(std::move(group)) {}

  void start() override {
    group_.verify();
    group_.zero();
    group_.enable();
  }
  void stop() override {
    group_.verify();
    group_.disable();
  }
  void zero() override { group_.zero(); }
  void read(std::span<Value> values) override {
    group_.read(values.data(), Size != 0 ? Size : values.size());
  }
  void read_verified(std::span<Value> values) override {
    group_.verify();
    OneGroup::read(values);
  }

 protected:
  PerfGroup group_;
};

/// A user-space read has the times of the last system call, and callers add and subtract values as they like.
/// So a group gives such reads or estimates, whichever comes first, and never both.
template <std::size_t Size>
class UserReadGroup final : public OneGroup<Size> {
 public:
  UserReadGroup(PerfGroup group, std::vector<CounterPage> pages)
      : OneGroup<Size>(std::move(group)), pages_(std::move(pages)) {}

  void read(std::span<Value> values) override {
    if (!read_counters(values)) [[unlikely]]
      read_again(values, false);
  }
  void read_verified(std::span<Value> values) override {
    if (!read_counters(values)) [[unlikely]]
      read_again(values, true);
  }

  [[nodiscard]] bool reads_in_user_space() const override {
    return may_use_pages() && pages_.front().readable(missed_at_zero());
  }

 private:
  using OneGroup<Size>::group_;

  [[nodiscard]] bool may_use_pages() const { return __builtin_thread_pointer() == owner_ && !gave_estimate_; }

  [[nodiscard]] std::uint64_t missed_at_zero() const {
    return group_.zero_words()[1] - group_.zero_words()[2];
  }

  [[gnu::always_inline]] bool read_counters(std::span<Value> values) {
    // On any other thread the instruction would read that CPU's counter, whoever owns it.
    if (__builtin_thread_pointer() != owner_) return false;
    const auto* pages = pages_.data();
    if (!pages->unchanged()) return false;
    auto* last = group_.last();
    const auto* zero = group_.zero_words();
    // The times are stale, but the event has missed none since its zero.
    const auto time = static_cast<std::int64_t>(last[1] - zero[1]);
    const auto size = Size != 0 ? Size : values.size();
#pragma GCC unroll 4
    for (std::size_t i = 0; i < size; ++i) {
      const auto count = pages[i].count();
      if (!pages[i].unchanged()) [[unlikely]]
        return false;
      last[PerfGroup::header_words + i] = count;
      values[i] =
          Value::of_count(static_cast<std::int64_t>(count - zero[PerfGroup::header_words + i]), {time, time});
    }
    return true;
  }

  /// An event that has missed time since its zero needs fresh times to be scaled, so the kernel reads it.
  [[gnu::noinline]] void read_again(std::span<Value> values, bool verify) {
    const auto refresh = [missed = missed_at_zero()](CounterPage& page) { return page.refresh(missed); };
    if (may_use_pages() && std::ranges::all_of(pages_, refresh) && read_counters(values)) {
      gave_stale_times_ = true;
      return;
    }
    pages_.front().forget();
    if (verify) group_.verify();
    OneGroup<Size>::read(values);
    const auto times = values.front().times();
    if (times.running == times.enabled) return;
    if (gave_stale_times_) {
      std::ranges::fill(values, Value::missing(Status::not_scheduled));
    } else {
      gave_estimate_ = true;
    }
  }

  std::vector<CounterPage> pages_;
  void* owner_ = __builtin_thread_pointer();
  bool gave_stale_times_ = false;
  bool gave_estimate_ = false;
};

struct OpenGroup {
  std::size_t plan;
  PerfGroup group;
  bool waits_for_exec = false;
  bool from_exec = waits_for_exec;
};

/// Any number of groups, each on any number of tasks or CPUs, whose counts add up.
class ManyGroups final : public Counters {
 public:
  ManyGroups(std::vector<GroupPlan> plans, std::vector<OpenGroup> groups,
             std::span<const EventRequest> events, const Scope& scope)
      : plans_(std::move(plans)), groups_(std::move(groups)), follows_tasks_(scope.follows_tasks()) {
    for (auto& [plan, group, waits, from_exec] : groups_) {
      scratch_.resize(std::max(scratch_.size(), group.size()));
      for (std::size_t i = 0; i < group.size(); ++i) {
        const auto& member = plans_[plan][i];
        if (member.threshold != 0 && member.slot)
          routes_.emplace_back(group.descriptor(i), member.threshold, events[*member.slot].callback);
      }
    }
  }

  void start() override {
    // The trial at opening used part of a threshold. Later parts carry over, or short intervals would never
    // signal.
    if (!std::exchange(has_started_, true)) std::ranges::for_each(routes_, &OverflowRoute::rewind);
    verify();
    zero();
    for (auto& open : groups_) {
      if (!std::exchange(open.waits_for_exec, false)) open.group.enable();
    }
  }
  void stop() override {
    verify();
    for (auto& open : groups_) open.group.disable();
  }
  void zero() override {
    for (auto& open : groups_) open.group.zero();
  }

  void read(std::span<Value> values) override {
    std::ranges::fill(values, Value::of_integer(0));
    bool began = false;
    for (auto& [plan, group, waits, from_exec] : groups_) {
      const bool fetched = group.fetch();
      began = began || (from_exec && group.last()[1] != 0);
      group.values(scratch_.data(), group.size());
      for (std::size_t i = 0; i < group.size(); ++i) {
        const auto& member = plans_[plan][i];
        if (!member.slot) continue;
        auto value = fetched ? scratch_[i] : Value::missing(group.failure());
        // Time spent on the other core type is not time to make up for.
        if (member.event.one_core_type && follows_tasks_) value = value.covering(value.times());
        if (fetched && member.event.info.kind == EventKind::gauge)
          value = Value::of_integer(static_cast<std::int64_t>(group.last()[PerfGroup::header_words + i]));
        values[*member.slot] += value;
      }
    }
    if (!began) withhold_before_exec(values);
    for (const auto& plan : plans_) {
      for (const auto& [event, threshold, slot] : plan) {
        if (!slot) continue;
        auto& value = values[*slot];
        if (event.scale != 1) value = value.times_factor(event.scale);
        if (event.info.kind == EventKind::gauge && value.has_number())
          value = Value::of_real(value.number().value_or(0), EventKind::gauge);
      }
    }
  }

  void read_verified(std::span<Value> values) override {
    verify();
    read(values);
  }

 private:
  void verify() {
    for (auto& open : groups_) open.group.verify();
  }

  /// Until one of the target's threads calls exec, nothing is switched on, and zero is not a count.
  void withhold_before_exec(std::span<Value> values) const {
    for (const auto& open : groups_) {
      if (!open.from_exec) continue;
      for (const auto& member : plans_[open.plan]) {
        if (member.slot) values[*member.slot] = Value::missing(Status::not_scheduled);
      }
    }
  }

  std::vector<GroupPlan> plans_;
  std::vector<OpenGroup> groups_;
  std::list<OverflowRoute> routes_;  ///< after the groups, so that a route ends before its descriptor
  std::vector<Value> scratch_;
  bool follows_tasks_;
  bool has_started_ = false;
};

bool needs_counters(const GroupMember& member) { return member.event.core; }

/// Refuses a group that opened and does not run.
void require_scheduling(PerfGroup& group, const GroupPlan& plan, const Scope& scope, Place place) {
  if (std::ranges::none_of(plan, needs_counters)) return;
  const auto& leader = plan.front().event;
  const auto elsewhere = [&] {
    return place.cpu < 0 && leader.one_core_type && !leader.pmu->covers(::sched_getcpu());
  };
  // Another task may be asleep, so this thread stands in for it.
  const bool stand_in = place.pid > 0 || scope.from_exec;
  const auto schedules = [&] {
    return stand_in ? PerfGroup(plan, {.mode = scope.mode}, {}, false).schedules() : group.schedules();
  };
  if (elsewhere() || schedules() || elsewhere() || schedules()) return;
  std::vector<std::string> names;
  for (const auto& member : plan) {
    if (needs_counters(member)) names.push_back(member.event.info.name);
  }
  throw Refused(
      Status::not_scheduled, names,
      fmt::format("{}: too few counters are free to count {}; another event set, another program or the NMI "
                  "watchdog may hold some. Drop an event, or multiplex",
                  join(names), names.size() == 1 ? "it" : "these together"));
}

std::vector<OpenGroup> open_groups(const std::vector<GroupPlan>& plans, const CountOptions& options,
                                   bool user_reads, const std::filesystem::path& root,
                                   std::span<const int> heirs = {}) {
  const auto& scope = options.scope;
  std::vector<OpenGroup> groups;
  for (std::size_t plan = 0; plan < plans.size(); ++plan) {
    const auto before = groups.size();
    auto places = places_of(plans[plan], scope, root);
    if (!places.empty() && places.front().pid >= 0) {
      for (const int heir : heirs) places.push_back({heir, -1});
    }
    for (const auto place : places) {
      try {
        groups.push_back(
            {plan, PerfGroup(plans[plan], scope, place, user_reads), scope.from_exec && place.pid >= 0});
      } catch (const TaskGone&) {
        if (scope.target != Target::process && place.pid == scope.id) throw;
        continue;
      }
      if (!options.multiplex && groups.size() == before + 1)
        require_scheduling(groups.back().group, plans[plan], scope, place);
    }
    if (groups.size() > before) continue;
    if (scope.target == Target::process) throw TaskGone(fmt::format("process {} has ended", scope.id));
    // On a CPU of the other core type nothing is opened, and the count is a true zero.
    const auto& event = plans[plan].front().event;
    if (!event.one_core_type)
      throw Refused(Status::unsupported, {event.info.name}, event.info.name + ": no online CPU counts it");
  }
  return groups;
}

/// A thread that starts meanwhile may have inherited all, some or none of the events, so start again.
std::vector<OpenGroup> open_on_tasks(const std::vector<GroupPlan>& plans, const CountOptions& options,
                                     const std::filesystem::path& root) {
  const auto own_threads = [&] {
    return options.scope.target == Target::process ? threads_of(options.scope.id) : std::vector<int>();
  };
  const auto heirs = [&] {
    return options.lineage != nullptr ? options.lineage->heirs() : std::vector<int>();
  };
  for (int attempt = 0; attempt < 100; ++attempt) {
    const auto threads_before = own_threads();
    const auto heirs_before = heirs();
    auto groups = open_groups(plans, options, false, root, heirs_before);
    if (std::ranges::includes(threads_before, own_threads()) && std::ranges::includes(heirs_before, heirs()))
      return groups;
  }
  throw Unavailable(
      fmt::format("process {} starts threads too fast to attach to all of them", options.scope.id));
}

/// Up to four events, the read is unrolled.
template <std::size_t Size = 4>
std::unique_ptr<Counters> one_group(PerfGroup group, bool user_reads) {
  if constexpr (Size > 0) {
    if (group.size() != Size) return one_group<Size - 1>(std::move(group), user_reads);
  }
  std::vector<CounterPage> pages;
  for (std::size_t i = 0; user_reads && i < group.size(); ++i)
    user_reads = pages.emplace_back(group.descriptor(i).get()).allows_reads();
  if (user_reads) return std::make_unique<UserReadGroup<Size>>(std::move(group), std::move(pages));
  return std::make_unique<OneGroup<Size>>(std::move(group));
}

}  // namespace

std::unique_ptr<Counters> open_perf_counters(PerfCatalog& catalog, std::span<const EventRequest> events,
                                             const CountOptions& options) {
  const auto& scope = options.scope;
  std::vector<GroupMember> members;
  for (const auto& request : events) {
    auto event = catalog.find(request.name);
    if (!event) throw UnknownEvent(fmt::format("no event is named \"{:.80}\"", request.name));
    if (request.threshold != 0 && (!scope.is_this_thread() || scope.from_exec || event->is_uncore()))
      throw Refused(Status::unsupported, {request.name},
                    request.name + ": only the calling thread's own events can signal an overflow");
    // The kernel's times do not tell waiting for a turn from running on the other core type.
    if (options.multiplex && event->one_core_type && scope.follows_tasks())
      throw Refused(Status::unsupported, {request.name},
                    request.name +
                        ": on a hybrid CPU a thread's events cannot be multiplexed; count fewer events at a "
                        "time, or whole CPUs");
    members.push_back({std::move(*event), request.threshold, members.size()});
  }
  // Topdown metrics must never be read both ways, and rdpmc can fault after a move to another core type:
  // neither is plain.
  const bool plain = std::ranges::all_of(members, [](const GroupMember& member) {
    const auto& event = member.event;
    return member.threshold == 0 && event.scale == 1 && event.info.kind == EventKind::counter &&
           !event.one_core_type && !is_topdown_metric(event) && !is_topdown_slots(event);
  });
  const bool user_reads = options.user_reads && plain && scope.is_this_thread() && !scope.from_exec &&
                          !options.multiplex && std::ranges::all_of(members, needs_counters);

  auto plans = plan_perf_groups(std::move(members), options.multiplex);
  const bool many_tasks = scope.target == Target::process || options.lineage != nullptr;
  auto groups = many_tasks ? open_on_tasks(plans, options, catalog.root())
                           : open_groups(plans, options, user_reads, catalog.root());
  if (plain && groups.size() == 1 && !scope.from_exec)
    return one_group(std::move(groups.front().group), user_reads);
  return std::make_unique<ManyGroups>(std::move(plans), std::move(groups), events, scope);
}

}  // namespace catkit
