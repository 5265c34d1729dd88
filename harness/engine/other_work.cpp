#include "catkit/harness/engine/other_work.hpp"

#include <sys/resource.h>
#include <sys/wait.h>

#include <csignal>

#include "catkit/components/io/processes.hpp"
#include "catkit/components/perf/grouping.hpp"
#include "catkit/components/perf/lineage.hpp"
#include "catkit/components/support/poller.hpp"
#include "catkit/harness/engine/timers.hpp"

namespace catkit {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

/// Looks may take 0.2% of a thread's time, which is below the noise of a timing.
constexpr int pause_per_cost = 500;
/// For the two reads of the event set around a look, which can cost more than the look.
constexpr nanoseconds least_pause = 5ms;
/// How much pause may be saved up: enough for 1,000 first visits, and for 25 later ones.
constexpr nanoseconds saved_for_first_visits = 10s;
constexpr nanoseconds saved_for_later_visits = 250ms;

void note_cpu_time(CpuTimes& times, int id, bool is_thread) {
  if (timespec time{}; ::clock_gettime(cpu_clock_of(id, is_thread), &time) == 0)
    times[id] = std::chrono::seconds(time.tv_sec) + nanoseconds(time.tv_nsec);
}

void add_ids(CpuTimes& times, const CpuTimes& from) {
  for (const auto& [id, time] : from) times.try_emplace(id);
}

/// `total_growth` also has the time of those that have ended.
CpuTimes growth_of(const CpuTimes& before, const CpuTimes& now, nanoseconds total_growth) {
  CpuTimes growth;
  for (const auto& [id, time] : now) {
    const auto earlier = before.find(id);
    const auto grown = earlier != before.end() ? time - earlier->second : time;
    if (grown <= 0ns) continue;
    growth[id] = grown;
    total_growth -= grown;
  }
  if (total_growth <= 0ns) return growth;
  std::vector<int> ended;
  for (const auto& [id, time] : before) {
    if (!now.contains(id)) ended.push_back(id);
  }
  if (ended.empty()) ended.push_back(0);
  for (const int id : ended) growth[id] = total_growth / std::ssize(ended);
  return growth;
}

}  // namespace

UncountedWork& UncountedWork::operator+=(const UncountedWork& more) {
  threads += more.threads;
  processes += more.processes;
  cpu_time += more.cpu_time;
  return *this;
}

nanoseconds VisitTimes::during(const VisitTimes& other) const {
  return std::clamp(std::min(last_end, other.last_end) - std::max(first_begin, other.first_begin), 0ns,
                    total);
}

void OtherWork::add(const OtherWork& found, nanoseconds length) {
  for (const auto& [id, time] : found.threads) threads[id] += id != 0 ? std::min(time, length) : time;
  for (const auto& [id, time] : found.children) children[id] += time;
}

UncountedWork OtherWork::uncounted(const std::function<nanoseconds(int thread)>& time_inside) const {
  UncountedWork work{.processes = children.size()};
  for (const auto& [id, time] : children) work.cpu_time += time;
  for (const auto& [id, time] : threads) {
    const auto inside = time_inside ? time_inside(id) : 0ns;
    if (time - inside >= inside) work += {.threads = 1, .cpu_time = time - inside};
  }
  return work;
}

OtherWorkWatch::OtherWorkWatch(EventSet& set) : scope_(set.options().scope) {
  const CatalogLock lock;
  const auto is_threads_own = [](const Event& native) {
    return native.component->name != "time" && native.kind == EventKind::counter &&
           native.component->get().is_per_thread(split_prefix(native.name).name);
  };
  const int own_id = scope_.target == Target::thread ? ::gettid() : ::getpid();
  if (!scope_.follows_tasks() || (scope_.id != 0 && scope_.id != own_id) ||
      std::ranges::none_of(set.selection().natives(), is_threads_own))
    return;
  next_first_ = next_later_ = next_alone_ = -saved_for_first_visits;
  forks_ = ForkLog::of_this_thread();
  if (!scope_.inherit) return;
  measure({}, true, true);
  older_ = seen_;
  older_.threads.erase(poller_);
}

CpuTimes OtherWorkWatch::look_at_threads() {
  if (__libc_single_threaded != 0) return {};
  std::vector<int> threads;
  try {
    threads = threads_of(0);
  } catch (const Unavailable&) {  // with no descriptor or no /proc, new threads show in the total only
    for (const auto& [id, time] : seen_.threads) threads.push_back(id);
  }
  std::erase(threads, ::gettid());
  const int earlier_poller = std::exchange(poller_, poll_thread_id());
  if (poller_ != 0) threads.push_back(poller_);
  CpuTimes now;
  for (const int thread : threads) note_cpu_time(now, thread, true);

  // Each thread's time is taken on both sides of the total, so that none of it passes for an unknown one's.
  const auto own_before = thread_time();
  const auto total = process_time();
  const auto own_after = thread_time();
  auto later = now;
  nanoseconds meanwhile{};
  for (const auto& [thread, time] : now) {
    note_cpu_time(later, thread, true);
    meanwhile += later[thread] - time;
  }
  auto growth = growth_of(seen_.threads, now, total - own_after - meanwhile - threads_total_);
  for (const int poller : {earlier_poller, poller_}) {
    if (poller != 0) growth.erase(poller);
  }
  seen_.threads = std::move(now);
  threads_total_ = total - own_before;
  return growth;
}

CpuTimes OtherWorkWatch::look_at_children() {
  rusage waited_for{};
  ::getrusage(RUSAGE_CHILDREN, &waited_for);
  nanoseconds total{};
  for (const auto time : {waited_for.ru_utime, waited_for.ru_stime})
    total += std::chrono::seconds(time.tv_sec) + std::chrono::microseconds(time.tv_usec);

  std::vector<int> children;
  try {
    // It fails if there is no child, and reaps none.
    if (siginfo_t child{}; ::waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) == 0) {
      children = children_of(0, ::gettid());
      for (const auto& [thread, time] : seen_.threads)
        std::ranges::copy(children_of(0, thread), std::back_inserter(children));
    }
  } catch (const Unavailable&) {
    for (const auto& [id, time] : seen_.children) children.push_back(id);
  }
  CpuTimes now;
  for (const int child : children) note_cpu_time(now, child, false);
  for (const auto& [id, time] : now) total += time;
  auto growth = growth_of(seen_.children, now, total - std::exchange(children_total_, total));
  // Linux then reaps each child as it ends, and adds its time to no total.
  if (!seen_.children.empty() && discards_own_children()) {
    for (const auto& [id, time] : seen_.children) {
      if (!now.contains(id)) growth.try_emplace(id);
    }
  }
  seen_.children = std::move(now);
  return growth;
}

OtherWork OtherWorkWatch::take_started() {
  OtherWork started;
  for (const auto [id, is_thread] : forks_.take()) {
    if (id == poll_thread_id()) continue;
    (is_thread ? started.threads : started.children).try_emplace(id);
    if (scope_.inherit) heirs_.insert(id);
  }
  add_ids(seen_.threads, started.threads);
  add_ids(seen_.children, started.children);
  return started;
}

OtherWork OtherWorkWatch::measure(OtherWork started, bool due, bool first_visit) {
  // With one thread, a look costs less than the fork that calls for it.
  const bool rationed = due || __libc_single_threaded == 0;
  if (!due && rationed && real_time() < next_later_) return started;
  const int saved_errno = errno;  // a region may end between the program's call and its look at errno
  const auto began = thread_time();
  OtherWork work{look_at_threads(), look_at_children()};
  const auto pause = std::max((thread_time() - began) * pause_per_cost, least_pause);
  const auto now = real_time();
  auto& next = first_visit ? next_first_ : next_later_;
  if (rationed)
    next = std::max(next, now - (first_visit ? saved_for_first_visits : saved_for_later_visits)) + pause;
  next_alone_ = now + std::max(pause, pause_alone);
  errno = saved_errno;
  work.threads.merge(started.threads);
  work.children.merge(started.children);
  return work;
}

void OtherWorkWatch::leave_out_counted(OtherWork& work) {
  const bool whole_process = scope_.target == Target::process;
  if (whole_process) work.threads.clear();
  if (!scope_.inherit) return;
  // Linux does not say which thread started a newcomer, so beside an older thread only this one's own count.
  const bool all_inherit = whole_process || older_.threads.empty();
  const auto is_counted = [&](const CpuTimes::value_type& entry) {
    const int id = entry.first;
    return heirs_.contains(id) || (all_inherit && !older_.children.contains(id));
  };
  std::erase_if(work.threads, is_counted);
  std::erase_if(work.children, is_counted);
  std::erase_if(heirs_, [&](int id) { return !seen_.threads.contains(id) && !seen_.children.contains(id); });
}

OtherWork OtherWorkWatch::look(bool due, bool first_visit) {
  auto work = measure(take_started(), due, due && first_visit);
  leave_out_counted(work);
  return work;
}

UncountedWork OtherWorkWatch::look_at_started(bool due) {
  const auto started = take_started();
  auto work = measure(started, due, due);
  std::erase_if(work.threads, [&](const auto& entry) { return !started.threads.contains(entry.first); });
  std::erase_if(work.children, [&](const auto& entry) { return !started.children.contains(entry.first); });
  return work.uncounted();
}

void leave_out_own_work(const Selection& selection, std::span<const Value> before,
                        std::span<const Value> after, std::span<Value> at_begin) {
  for (std::size_t i = 0; i < after.size(); ++i) {
    // What other events count meanwhile, such as traffic, is the work of other threads.
    const auto& native = selection.natives()[i];
    if (!is_statistic(native.kind) && (native.is_perf() || native.component->name == "time"))
      at_begin[i] += after[i] - before[i];
  }
}

}  // namespace catkit
