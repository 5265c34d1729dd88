#include "catkit/tests/pmu/simulator/linux/thread.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <ctime>
#include <utility>

#include "catkit/tests/pmu/simulator/core/kernels.hpp"
#include "catkit/tests/pmu/simulator/linux/counters.hpp"

namespace catkit::simulator {
namespace {

constexpr double tick_ns = 1e6;
constexpr std::uint64_t counter_bits = (std::uint64_t{1} << 48) - 1;

double thread_cpu_ns() {
  timespec time{};
  ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return 1e9 * static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec);
}

/// Counters are numbered from 1 on the page, and the fixed ones have bit 30 set.
std::uint32_t rdpmc_number(int counter) {
  if (counter >= first_metric_counter) return 1U << 29;
  return counter >= first_fixed_counter ? 1U << 30 | (counter - first_fixed_counter) : counter;
}

/// Linux starts a counter half way below its overflow, so a reader has to extend the sign.
void publish(int slot, std::optional<int> counter) {
  const auto& event = machine().events[slot];
  const auto& group = machine().events[event.first];
  auto& page = machine().page(slot);
  page.lock += 2;
  page.index = counter ? rdpmc_number(*counter) + 1 : 0;
  page.offset =
      static_cast<std::int64_t>(event.count) + static_cast<std::int64_t>(counter ? counter_bits / 2 : 0);
  page.time_enabled = static_cast<std::uint64_t>(group.enabled_ns);
  page.time_running = static_cast<std::uint64_t>(group.running_ns);
}

}  // namespace

Thread& this_thread() {
  // It must outlive the thread's other objects, so it is never freed. The list tells LeakSanitizer so.
  struct Kept {
    Thread thread;
    Kept* earlier = nullptr;
  };
  static std::atomic<Kept*> latest;
  static thread_local Kept* own = nullptr;
  if (own == nullptr) {
    own = new Kept;
    own->earlier = latest.exchange(own);
  }
  return own->thread;
}

void Thread::begin(int parent, bool thread) {
  *this = {};
  tid_ = ::gettid();
  auto& task = machine().task(tid_);
  if (parent != 0 || task.tid != tid_)
    task = {tid_, parent != 0 ? parent : ::getppid(), thread, ++machine().serial};
  std::seed_seq seed{machine().settings.seed, ++machine().serial};
  random_.seed(seed);
  cpu_time_ns_ = thread_cpu_ns();
}

bool Thread::is_counted_by(const Event& group) const {
  if (group.cpu >= 0 && group.cpu != cpu_) return false;
  if (group.tid == -1) return true;
  for (int tid = tid_; tid != group.tid;) {
    const auto& task = machine().task(tid);
    if (group.attr.inherit == 0 || task.tid != tid || task.birth < group.id) return false;
    if (group.attr.inherit_thread != 0 && !task.thread) return false;
    tid = task.parent;
  }
  return true;
}

void Thread::schedule() {
  auto& shared = machine();
  if (tid_ == 0) begin(0, false);
  const int cpu = ::sched_getcpu();
  if (cpu == cpu_ && changes_seen_ == shared.changes) return;
  cpu_ = cpu;
  changes_seen_ = shared.changes;
  groups_.clear();
  for (std::size_t i = 0; i < shared.enabled_count;) {
    const int slot = shared.enabled_groups[i];
    if (!any_open(slot, slot + 1)) {
      shared.enabled_groups[i] = shared.enabled_groups[--shared.enabled_count];
      continue;
    }
    if (is_counted_by(shared.events[slot])) groups_.push_back(slot);
    ++i;
  }
  if (!groups_.empty()) core_ = model().core_of(cpu);
  place_groups();
}

/// As merge_sched_in does: pinned groups first, and no further group once one does not fit.
void Thread::place_groups() {
  auto& events = machine().events;
  const auto& settings = machine().settings;
  for (const auto& placement : std::exchange(placements_, {})) publish(placement.slot, std::nullopt);
  running_groups_.clear();
  first_to_rotate_.reset();
  if (groups_.empty()) return;
  std::ranges::sort(groups_, {}, [&](int slot) {
    return std::tuple(events[slot].attr.pinned == 0, events[slot].tid != -1, events[slot].turn);
  });
  std::vector<Encoding> encodings;
  if (settings.watchdog) encodings.push_back({core().named_events.at("cpu-cycles")});
  std::vector<int> placed(encodings.size(), -1);
  std::vector<int> counters;
  std::optional<int> first_flexible;
  for (const int slot : groups_) {
    auto& group = events[slot];
    if (group.core != core_ || group.failed) continue;
    if (!first_flexible && group.attr.pinned == 0) first_flexible = slot;
    for (const int member : std::span(group.members).first(group.size)) {
      if (member == Event::software_member || (member != slot && !events[member].enabled)) continue;
      placed.push_back(member);
      encodings.push_back(events[member].encoding);
    }
    if (auto assigned = assign_counters(core(), encodings)) {
      counters = std::move(*assigned);
      running_groups_.push_back(slot);
      continue;
    }
    group.failed = group.attr.pinned != 0;
    first_to_rotate_ = first_flexible;
    break;
  }
  for (std::size_t i = 0; i < counters.size(); ++i) {
    if (placed[i] < 0) continue;
    const int last = counters[i] + (takes_pair(core(), encodings[i]) ? 1 : 0);
    placements_.push_back(
        {placed[i], counters[i], settings.host_holds_counter && last == core().counters - 1});
    publish(placed[i], counters[i]);
  }
}

void Thread::count(Profile& profile, double nanoseconds) {
  auto& events = machine().events;
  for (const int slot : groups_) events[slot].enabled_ns += nanoseconds;
  for (const int slot : running_groups_) events[slot].running_ns += nanoseconds;
  const bool noisy = machine().settings.seed != 0;
  for (const auto& placement : placements_) {
    auto& event = events[placement.slot];
    if (placement.dead) continue;
    const auto& [rate, noise] = profile.rate(event.encoding);
    // The simulator sees nothing of what Linux executes.
    double counts = event.attr.exclude_user != 0 ? 0 : rate * nanoseconds / profile.nanoseconds();
    if (const double relative = noise.relative + event.disturbance; noisy && relative * counts > 0)
      counts *= std::max(0.0, std::normal_distribution(1.0, relative)(random_));
    if (noisy && noise.stray > 0)
      counts +=
          static_cast<double>(std::poisson_distribution<long>(noise.stray * nanoseconds / 1e6)(random_));
    event.count += counts;
  }
}

void Thread::run(Profile& profile, double iterations) {
  for (double rest = iterations * profile.nanoseconds(); rest > 0;) {
    const double slice = first_to_rotate_ ? std::min(rest, until_tick_ns_) : rest;
    if (slice > 0) count(profile, slice);
    rest -= slice;
    if ((until_tick_ns_ -= slice) > 0) continue;
    until_tick_ns_ = tick_ns;
    if (first_to_rotate_) machine().events[*first_to_rotate_].turn = ++machine().serial;
    place_groups();  // with nothing to rotate, this is what a context switch does to the pages
  }
}

void Thread::catch_up(bool trapped) {
  // Traps and a busy host add milliseconds that are not the program's, so short gaps have a fixed length.
  constexpr double short_gap_ns = 1e7;
  constexpr double iterations_per_call = 8;
  const double gap = tid_ == 0 ? 0 : thread_cpu_ns() - cpu_time_ns_;
  schedule();
  if (is_counted()) {
    auto& profile = ordinary_code(core());
    run(profile, (trapped ? iterations_per_call : 1) +
                     std::floor(std::max(0.0, gap - short_gap_ns) / profile.nanoseconds()));
  }
  cpu_time_ns_ = thread_cpu_ns();  // the simulator's own time is no work of the program's
}

void Thread::run_kernel(Profile& profile, double iterations) {
  run(profile, iterations);
  cpu_time_ns_ = thread_cpu_ns();
}

std::optional<std::uint64_t> Thread::read_counter(std::uint32_t number) const {
  for (const auto& [slot, counter, dead] : placements_) {
    if (rdpmc_number(counter) != number) continue;
    return (std::llround(machine().events[slot].count) - machine().page(slot).offset) & counter_bits;
  }
  return number < static_cast<std::uint32_t>(core().counters) ? std::optional<std::uint64_t>(0)
                                                              : std::nullopt;
}

}  // namespace catkit::simulator
