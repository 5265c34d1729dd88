#include "catkit/harness/engine/other_work.hpp"

#include <sys/resource.h>
#include <sys/wait.h>

#include <algorithm>

#include "catkit/components/perf/grouping.hpp"
#include "catkit/components/perf/lineage.hpp"
#include "catkit/components/poller.hpp"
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
  const auto time = time_on_clock(cpu_clock_of(id, is_thread));
  if (time > 0ns) times[id] = time;
}

/// `total_growth` also has the time of those that have ended. It can be too high by `slack` for each that
/// runs.
CpuTimes growth_of(const CpuTimes& before, const CpuTimes& now, nanoseconds total_growth, nanoseconds slack) {
  CpuTimes growth;
  for (const auto& [id, time] : now) {
    const auto earlier = before.find(id);
    const auto grown = earlier != before.end() ? time - earlier->second : time;
    if (grown <= 0ns) continue;
    growth[id] = grown;
    total_growth -= grown;
  }
  if (total_growth <= slack * std::ssize(growth)) return growth;
  std::vector<int> ended;
  for (const auto& [id, time] : before) {
    if (!now.contains(id)) ended.push_back(id);
  }
  if (ended.empty()) ended.push_back(0);
  for (const int id : ended) growth[id] = total_growth / std::ssize(ended);
  return growth;
}

}  // namespace

OtherWork& OtherWork::operator+=(const OtherWork& later) {
  for (const auto& [id, time] : later.threads) threads[id] += time;
  for (const auto& [id, time] : later.children) children[id] += time;
  return *this;
}

UncountedWork OtherWork::uncounted(const std::function<bool(int thread)>& counts_itself) const {
  UncountedWork work{.processes = children.size()};
  for (const auto& [id, time] : children) work.cpu_time += time;
  for (const auto& [id, time] : threads) {
    if (counts_itself(id)) continue;
    ++work.threads;
    work.cpu_time += time;
  }
  return work;
}

OtherWorkWatch::OtherWorkWatch(EventSet& set) {
  const CatalogLock lock;
  const auto is_threads_own = [](const Event& native) {
    return native.component->name != "time" && native.kind == EventKind::counter &&
           native.component->get().is_per_thread(split_prefix(native.name).name);
  };
  if (set.options().scope.is_this_thread() && std::ranges::any_of(set.selection().natives(), is_threads_own))
    next_first_ = next_later_ = next_alone_ = -saved_for_first_visits;
}

CpuTimes OtherWorkWatch::look_at_threads() {
  if (__libc_single_threaded != 0) return {};
  const auto began = real_time();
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

  // This thread's time is taken on both sides of the total, so that none of it passes for another's.
  const auto own_before = thread_time();
  const auto total = process_time();
  const auto own_after = thread_time();
  const auto length = real_time() - began;
  auto growth = growth_of(seen_.threads, now, total - own_after - threads_total_, look_length_ + length);
  for (const int poller : {earlier_poller, poller_}) {
    if (poller != 0) growth.erase(poller);
  }
  seen_.threads = std::move(now);
  threads_total_ = total - own_before;
  look_length_ = length;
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
  auto growth = growth_of(seen_.children, now, total - std::exchange(children_total_, total), 0ns);
  seen_.children = std::move(now);
  return growth;
}

OtherWork OtherWorkWatch::look(bool first_visit) {
  const int saved_errno = errno;  // a region may end between the program's call and its look at errno
  const auto began = thread_time();
  OtherWork work{look_at_threads(), look_at_children()};
  const auto pause = std::max((thread_time() - began) * pause_per_cost, least_pause);
  const auto now = real_time();
  auto& next = first_visit ? next_first_ : next_later_;
  next = std::max(next, now - (first_visit ? saved_for_first_visits : saved_for_later_visits)) + pause;
  next_alone_ = now + std::max(pause, pause_alone);
  errno = saved_errno;
  return work;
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
