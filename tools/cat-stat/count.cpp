#include "catkit/tools/cat-stat/count.hpp"

#include <sys/resource.h>

#include <algorithm>

#include "catkit/base/text.hpp"
#include "catkit/components/sde/handover.hpp"
#include "catkit/components/viewpoint.hpp"
#include "catkit/tools/cat-stat/reasons.hpp"
#include "catkit/tools/cat-stat/swept_folder.hpp"
#include "catkit/tools/cat-stat/workload.hpp"

namespace catkit {
namespace {

using Seconds = std::chrono::duration<double>;

Scope scope_of(const StatRequest& request, const Workload& workload) {
  const int targets = (request.pid ? 1 : 0) + (request.cpu ? 1 : 0) + (request.system ? 1 : 0);
  if (targets > 1) throw InputError("give only one of --pid, --cpu and --all-cpus");
  if (request.system) return {.target = Target::system, .mode = request.mode};
  if (request.cpu) return {.target = Target::cpu, .id = *request.cpu, .mode = request.mode};
  if (!request.pid && request.command.empty())
    throw InputError("nothing to count: give a command after --, or --pid, --cpu or --all-cpus");
  return {.target = Target::process,
          .id = request.pid.value_or(workload.pid()),
          .mode = request.mode,
          .inherit = !request.no_children,
          .from_exec = !request.pid};
}

/// Each event takes a descriptor per thread or CPU. The command was forked with the limit as it was.
void allow_many_descriptors() {
  rlimit limit{};
  ::getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &limit);
}

/// The kernel detaches perf events from a program that gains privileges at its exec, and says nothing.
class ExecWitness {
 public:
  ExecWitness(const Selection& selection, const Scope& scope) {
    if (!scope.from_exec || std::ranges::none_of(selection.natives(), &Event::is_perf)) return;
    seen_ = EventSet({"page-faults:u", "task-clock"}, {.scope = scope});
    seen_.start();
  }
  /// Any program that runs takes a page fault.
  bool saw_it_run() { return seen_.size() == 0 || seen_.read()[0].integer().value_or(0) > 0; }
  /// The task clock covers user and system time, so it exceeds the user time unless a program was lost.
  bool saw_all_of(Seconds user_time) {
    constexpr std::chrono::milliseconds before_exec(10);
    if (seen_.size() == 0 || !seen_.options().scope.inherit) return true;
    return user_time <= 1.01 * std::chrono::nanoseconds(seen_.read()[1].integer().value_or(0)) + before_exec;
  }

 private:
  EventSet seen_;
};

bool names_sde(std::string_view text) { return lower(text).find("sde:::") != std::string::npos; }

/// The set of those events that can be counted, and a row for every event.
class Tally {
 public:
  Tally(const std::vector<std::string>& names, const CountOptions& options) : rows_(names.size()) {
    try {
      set = EventSet(names, options);
      return;
    } catch (const Refused&) {
      // Which events are at fault is found one by one.
    }
    const Viewpoint viewpoint(options.scope);
    std::vector<std::string> countable;
    for (std::size_t i = 0; i < names.size(); ++i) {
      auto& row = rows_[i];
      row.event.name = names[i];
      try {
        row.event = describe_event(names[i]);
        const EventSet alone({names[i]}, options);
        countable.push_back(names[i]);
      } catch (const Refused& refusal) {
        row.value = Value::missing(refusal.status());
        row.reason = refusal.what();
      }
    }
    set = EventSet(countable, options);
  }

  Counts counts(std::vector<Value> natives, Seconds time) {
    for (std::size_t i = 0; detached && i < natives.size(); ++i) {
      if (set.selection().natives()[i].is_perf()) natives[i] = Value::missing(Status::denied);
    }
    const auto values = set.selection().evaluate(natives);
    Counts result{time.count(), rows_};
    std::size_t next = 0;
    for (auto& row : result.counts) {
      if (!row.reason.empty()) continue;
      row = {set.events()[next], values[next]};
      if (!row.value.has_number()) row.reason = why_no_number(set.selection(), next, natives);
      ++next;
    }
    return result;
  }

  EventSet set;
  bool detached = false;  ///< the kernel took the perf events off the command

 private:
  std::vector<Count> rows_;
};

std::optional<std::chrono::nanoseconds> after(std::chrono::nanoseconds start, std::optional<double> seconds) {
  if (!seconds) return std::nullopt;
  return start + std::chrono::duration_cast<std::chrono::nanoseconds>(Seconds(*seconds));
}

}  // namespace

StatResult count_workload(const StatRequest& request, const std::function<void(const Counts&)>& on_interval) {
  if (request.duration_s && !request.command.empty())
    throw InputError("give --duration or a command, not both");
  std::optional<SweptFolder> folder;
  std::optional<sde::Handover> handover;
  if (names_sde(join(request.events))) handover.emplace(folder.emplace());
  Workload workload(request.command, request.command_output_to_stderr, request.pid);
  const CountOptions options{.scope = scope_of(request, workload), .multiplex = request.multiplex};
  allow_many_descriptors();
  Tally tally(request.events.empty() ? default_events(options) : request.events, options);
  if (tally.set.size() == 0) return {tally.counts({}, {})};

  std::vector<Value> earlier(tally.set.selection().natives().size(), Value::of_integer(0));
  ExecWitness witness(tally.set.selection(), options.scope);
  const auto start = real_time();
  const auto report_interval = [&] {
    const auto now = tally.set.read_natives_after(earlier);
    auto change = earlier;
    for (std::size_t i = 0; i < now.size(); ++i) change[i] = now[i] - earlier[i];
    std::ranges::copy(tally.set.last_natives(), earlier.begin());
    on_interval(tally.counts(change, real_time() - start));
  };

  tally.set.start();
  workload.release();
  const auto end = after(start, request.duration_s);
  while (request.interval_ms) {
    // Ticks that were missed, as when cat-stat is stopped, are not made up for.
    const double period = *request.interval_ms / 1000;
    const auto tick = after(start, (std::floor(Seconds(real_time() - start).count() / period) + 1) * period);
    if ((end && tick >= end) || workload.wait_until(tick)) break;
    if (witness.saw_it_run()) report_interval();
  }
  workload.wait_until(end);
  tally.set.stop();
  const auto elapsed = real_time() - start;
  const int status = workload.status();
  tally.detached = !witness.saw_it_run() || !witness.saw_all_of(workload.user_time());
  const auto natives = tally.set.read_natives();
  const auto total = tally.counts({natives.begin(), natives.end()}, elapsed);
  if (request.interval_ms) report_interval();
  return {total, status};
}

}  // namespace catkit
