#include "catkit/tools/cat-stat/count.hpp"

#include <algorithm>

#include <fmt/core.h>
#include "catkit/base/descriptor.hpp"
#include "catkit/base/text.hpp"
#include "catkit/components/sde/handover.hpp"
#include "catkit/components/support/viewpoint.hpp"
#include "catkit/harness/engine/selection.hpp"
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

// Helpers such as Python's fork server end a moment after their command.
constexpr std::chrono::milliseconds grace_for_orphans(250);

/// How the event covers a command's processes; nothing if it does not follow them.
std::optional<Coverage> coverage_of(const Event& native) {
  if (native.component->name == "io") return Coverage::io;
  if (native.component->name == "sde") return Coverage::sde;
  const CatalogLock lock;
  if (native.is_perf() && native.component->get().is_per_thread(split_prefix(native.name).name))
    return Coverage::perf;
  return std::nullopt;
}

bool is_io(const Event& native) { return coverage_of(native) == Coverage::io; }

struct KnownCause {
  std::string_view component;
  Status status;
  std::string_view text;
};

constexpr KnownCause known_causes[] = {
    {"perf", Status::denied,
     "the kernel stopped counting the command or a program that it started, as it does for one that is "
     "setuid or setgid, has file capabilities or cannot be read; run cat-stat as the user that the program "
     "becomes"},
    {"io", Status::unsupported,
     "with --no-children, the process waited for a child, and the kernel added the child's I/O to its own; "
     "with --pid alone, it ignores SIGCHLD, or has a child whose I/O is not yet in its own"},
    {"energy", Status::unsupported, "its meter stands still, as it can in a virtual machine"},
    {"sde", Status::unregistered, "no process of the command registered it with catkit"},
    {"sde", Status::unreadable,
     "a process that has software-defined events did not hand this one over. It was killed, forked, left by "
     "exec or _exit, is still running, had no descriptor or disk space left, or uses another version of "
     "catkit; or it exited with a variable on the stack or heap still registered"},
};

/// From the values of the native events that it needs. Empty if the status says all that is known.
std::string why_no_number(const Selection& selection, std::size_t event, std::span<const Value> natives) {
  for (std::size_t i = 0; i < natives.size(); ++i) {
    const auto& native = selection.natives()[i];
    for (const auto& [component, status, text] : known_causes) {
      if (natives[i].status() == status && native.component->name == component &&
          selection.needs(event, native.name))
        return fmt::format("{}: {}", native.name, text);
    }
  }
  return "";
}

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

  /// Replaces the io totals with the family's, and marks the events that the kernel detached as denied.
  std::vector<Value> corrected(std::span<const Value> read) {
    std::vector<Value> natives(read.begin(), read.end());
    const auto& events = set.selection().natives();
    const auto io = family != nullptr && family->adopts() && std::ranges::any_of(events, is_io) ? family->io()
                                                                                                : IoTotals{};
    for (std::size_t i = 0; family != nullptr && i < natives.size(); ++i) {
      if (family->detached() && coverage_of(events[i]) == Coverage::perf)
        natives[i] = Value::missing(Status::denied);
      const auto total = io.find(split_prefix(events[i].name).name);
      if (is_io(events[i]) && total != io.end()) natives[i] = Value::of_integer(total->second);
    }
    return natives;
  }

  Counts counts(const std::vector<Value>& natives, Seconds time) {
    const auto values = set.selection().evaluate(natives);
    Counts result{time.count(), rows_};
    std::size_t next = 0;
    for (auto& row : result.counts) {
      if (!row.reason.empty()) continue;
      row = {set.events()[next], values[next]};
      if (!row.value.has_number()) row.reason = why_no_number(set.selection(), next, natives);
      const auto gap = gap_in(next);
      row.partial = row.value.has_number() && !gap.empty();
      if (row.partial) row.reason = "the count is partial: " + gap;
      if (row.value.status() == Status::unregistered && !gap.empty()) row.reason += ", but " + gap;
      ++next;
    }
    return result;
  }

  EventSet set;
  Family* family = nullptr;

 private:
  [[nodiscard]] std::string gap_in(std::size_t event) {
    for (const auto& native : set.selection().natives()) {
      const auto coverage = coverage_of(native);
      if (family == nullptr || !coverage || !set.selection().needs(event, native.name)) continue;
      if (const auto gap = family->gap(*coverage); !gap.empty()) return std::string(gap);
    }
    return "";
  }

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
  if (lower(join(request.events)).find("sde:::") != std::string::npos) handover.emplace(folder.emplace());
  Workload workload(request.command, request.command_output_to_stderr, request.pid);
  const CountOptions options{
      .scope = scope_of(request, workload), .multiplex = request.multiplex, .watches_orphans = true};
  // Each event takes a descriptor per thread or CPU. The command was forked with the limit as it was.
  allow_many_descriptors();
  Tally tally(request.events.empty() ? default_events(options) : request.events, options);
  if (tally.set.size() == 0) return {tally.counts({}, {})};

  std::vector<Value> earlier(tally.set.selection().natives().size(), Value::of_integer(0));
  const auto& natives = tally.set.selection().natives();
  const bool counts_io = std::ranges::any_of(natives, is_io);
  if (options.scope.follows_tasks() &&
      std::ranges::any_of(natives, [](const Event& native) { return coverage_of(native).has_value(); }))
    tally.family = &workload.follow(options.scope, counts_io);
  const auto start = real_time();
  const auto report_interval = [&] {
    const auto now = tally.corrected(tally.set.read_natives_after(earlier));
    auto change = earlier;
    for (std::size_t i = 0; i < now.size(); ++i) change[i] = now[i] - earlier[i];
    for (std::size_t i = 0; i < now.size(); ++i)
      earlier[i] = is_io(natives[i]) ? now[i] : tally.set.last_natives()[i];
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
    report_interval();
  }
  workload.wait_until(end);
  std::optional<int> status;
  if (tally.family != nullptr && tally.family->adopts()) {
    status = workload.status();
    workload.wait_for_orphans(real_time() + grace_for_orphans);
  }
  tally.set.stop();
  const auto elapsed = real_time() - start;
  if (!status) status = workload.status();
  const auto total = tally.counts(tally.corrected(tally.set.read_natives()), elapsed);
  if (request.interval_ms) report_interval();
  return {total, status};
}

}  // namespace catkit
