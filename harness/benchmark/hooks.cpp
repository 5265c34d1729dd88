#include "catkit/harness/benchmark/hooks.hpp"

#include <algorithm>
#include <cstring>
#include <ctime>
#include <memory>
#include <numeric>
#include <utility>

#include "catkit/base/lifetime.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/harness/benchmark/counted_run.hpp"
#include "catkit/harness/benchmark/ledger.hpp"
#include "catkit/harness/benchmark/run_function.hpp"

namespace catkit::hooks {
namespace {

/// Google Benchmark makes one run at a time.
struct Current {
  std::mutex mutex;
  std::unique_ptr<CountedRun> run;
  RunShape shape;
  bool past_start = false;  ///< no more threads will join it
  std::vector<int> threads_before;
  std::string users_label;

  // Of the run that ended last.
  std::string note;
  std::map<std::string, double> counters;
  const void* reporter = nullptr;  ///< the State that was given the counters
};

Current& current() { return lasting<Current>(); }

struct ThisThread {
  Loop* loop;
  CountedRun* run;
  const void* benchmark;         ///< the watched one that is running
  const Library* finished_with;  ///< null until that benchmark's loop has ended
  /// A hook has called the library. That may call hooked functions itself, and may be the preloaded hooks.
  bool in_library;
  bool rehearsing;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local ThisThread this_thread{};

struct Choice {
  const void* state = nullptr;
  Request request;
  bool taken = false;
};
thread_local Choice choice;

template <typename... Arguments>
void call_library(void (*function)(Arguments...), std::type_identity_t<Arguments>... arguments) {
  const bool before = std::exchange(this_thread.in_library, true);
  function(arguments...);
  this_thread.in_library = before;
}

Loop* loop_of(const void* state) {
  auto* loop = this_thread.loop;
  return !this_thread.in_library && loop != nullptr && loop->state == state ? loop : nullptr;
}

// Google Benchmark's timer holds two flags, its two starting times, and then the real time that it has run.
bool timer_runs(const Loop& loop) { return loop.timer[1] != std::byte{0}; }
std::uint64_t timer_total(const Loop& loop) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, loop.timer + 3 * sizeof bits, sizeof bits);
  return bits;
}

void add_event(Request& request, std::string event) {
  if (std::ranges::count(request.events, event) == 0) request.events.push_back(std::move(event));
}

Request request_for(const void* state) {
  Request request;
  if (choice.state == state) {
    request = choice.request;
    choice.taken = true;
  }
  for (auto& event : events_in_environment()) add_event(request, std::move(event));
  return request;
}

void retire_run(Current& now) {
  if (now.run) now.threads_before = now.run->threads();
  now.run.reset();
}

/// Joins the run that is gathering at Google Benchmark's barrier, or begins one.
void join_run(const Library& library, void* state, const void* loop) {
  const auto view = library.view(state);
  const auto request = request_for(state);
  auto& now = current();
  const std::lock_guard lock(now.mutex);
  // A loop that is left with `break` after an error never reaches the last hook.
  if (now.past_start) retire_run(now);
  now.past_start = false;
  now.note.clear();
  now.counters.clear();
  if (request.events.empty() || view.skipped) return;
  if (!now.run) now.run = std::make_unique<CountedRun>(request, view.threads, now.threads_before);
  now.shape = {this_thread.benchmark != nullptr ? this_thread.benchmark : loop,
               {view.arguments, view.arguments + view.argument_count},
               view.threads,
               view.max_iterations};
  this_thread.run = now.run.get();
  this_thread.loop = &now.run->join(state, request);
  this_thread.rehearsing = true;
  now.run->rehearse(*this_thread.loop, library);
  this_thread.rehearsing = false;
}

/// Returns whether the loop is counted, in which case it is left paused.
[[gnu::noinline]] bool really_start(const Library& library, void* state, const void* loop) {
  this_thread.loop = nullptr;
  note_hook_fired();
  join_run(library, state, loop);
  call_library(library.start, state);
  if (this_thread.loop == nullptr) return false;
  call_library(library.pause, state);
  this_thread.loop->timer_total = timer_total(*this_thread.loop);
  const std::lock_guard lock(current().mutex);
  current().past_start = true;
  return true;
}

std::string with_note(const std::string& label, const std::string& note) {
  return label.empty() || note.empty() ? label + note : label + " " + note;
}

void fail_row(const Library& library, void* state, const Fault& fault) {
  library.skip_with_error(state, printable("catkit: " + fault.message).c_str());
}

/// The first thread to get here reports for all. Google Benchmark adds up the threads' counters.
void report_run(const Library& library, void* state) {
  auto& now = current();
  const std::lock_guard lock(now.mutex);
  const auto users_label = std::exchange(now.users_label, {});
  if (!now.run || !now.run->complete()) return;
  auto row = now.run->row(library);
  retire_run(now);
  now.shape.iterations = library.view(state).iterations;
  const bool failed = record_run(now.shape, row.fault);
  if (failed && row.fault) return fail_row(library, state, *row.fault);

  now.counters = std::move(row.counters);
  now.reporter = state;
  for (const auto& [name, value] : now.counters) library.set_counter(state, name.c_str(), value);
  if (row.fault) row.notes.push_back("ERROR: " + row.fault->message);
  if (row.notes.empty()) return;
  now.note = printable("[" + join(row.notes, "; ") + "]");
  call_library(library.set_label, state, with_note(users_label, now.note).c_str());
}

/// Puts back the counts that the benchmark has dropped since its loop, and refuses any that it has replaced.
void defend_counters(const Library& library, void* state) {
  auto& now = current();
  const std::lock_guard lock(now.mutex);
  if (library.view(state).skipped) return;
  const bool reports = state == now.reporter;
  for (const auto& [name, value] : now.counters) {
    // Merely reading a count gives the other threads a zero, which changes no sum.
    if (!library.has_counter(state, name.c_str())) {
      if (reports) library.set_counter(state, name.c_str(), value);
    } else if (!library.counter_is(state, name.c_str(), reports ? value : 0)) {
      const auto clash = clash_with_own_counter(name);
      record_fault(clash);
      return fail_row(library, state, clash);
    }
  }
}

void run_watched(void* benchmark, void* state) {
  this_thread.benchmark = benchmark;
  this_thread.finished_with = nullptr;
  replaced_run(benchmark)(benchmark, state);
  this_thread.benchmark = nullptr;
  if (this_thread.finished_with != nullptr) defend_counters(*this_thread.finished_with, state);
}

const char* misuse(const char* message) {
  record_fault({message + std::strlen("catkit: "), 2});
  return message;
}

}  // namespace

// Counters are read only while the timer is stopped, so that reading them adds nothing to the reported time.
// What lies between two reads with no benchmark in it is measured and taken out.
void resume(const Library& library, void* state) {
  auto* loop = loop_of(state);
  if (loop != nullptr && !std::exchange(loop->timing, true)) {
    this_thread.run->begin(*loop);
    // The timer's own system call runs slower straight after a different one, by 7% of a pause on Zen 3.
    timespec unused;
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &unused);
  }
  // A tail call: the timer starts with a system call, and each return after one is slow on some CPUs.
  library.resume(state);
}

void pause(const Library& library, void* state) {
  auto* loop = loop_of(state);
  if (loop == nullptr) return library.pause(state);
  const bool as_left = loop->timing && loop->timer_total == timer_total(*loop);
  call_library(library.pause, state);
  if (std::exchange(loop->timing, false)) this_thread.run->end(*loop);
  loop->timer_total = timer_total(*loop);
  if (!as_left && !this_thread.rehearsing) loop->missed_a_call = true;
}

void start(const Library& library, void* state, const void* loop) {
  if (this_thread.in_library) return library.start(state);
  if (this_thread.rehearsing || really_start(library, state, loop)) resume(library, state);
}

void finish(const Library& library, void* state) {
  if (this_thread.in_library) return library.finish(state);
  auto* loop = loop_of(state);
  if (loop != nullptr && !library.view(state).skipped) {
    if (loop->timing) {
      pause(library, state);
    } else if (timer_runs(*loop) || loop->timer_total != timer_total(*loop)) {
      loop->missed_a_call = true;
    }
    if (this_thread.rehearsing) return;
    loop->finished = true;
    call_library(library.resume, state);
  }
  this_thread.loop = nullptr;
  call_library(library.finish, state);
  report_run(library, state);
  this_thread.finished_with = &library;
}

void* watch(void* benchmark) {
  const std::lock_guard lock(current().mutex);
  replace_run(benchmark, run_watched);
  return benchmark;
}

void set_label(const Library& library, void* state, const char* label) {
  if (this_thread.in_library) return library.set_label(state, label);
  auto& now = current();
  const std::lock_guard lock(now.mutex);
  const auto view = library.view(state);
  const bool after_loop = *view.started && this_thread.loop == nullptr;
  if (!after_loop) now.users_label = label;
  call_library(library.set_label, state, after_loop ? with_note(label, now.note).c_str() : label);
}

double variation(const double* values, std::size_t count) {
  const std::span all(values, count);
  const double mean = std::accumulate(all.begin(), all.end(), 0.0) / static_cast<double>(count);
  if (count < 2 || mean == 0) return 0;
  double squares = 0;
  for (const double value : all) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / static_cast<double>(count - 1)) / mean;
}

const char* choose(const void* state, const char* events) {
  if (choice.state != state) choice = {state};
  if (choice.taken) return misuse("catkit: events and expected counts must be given before the loop");
  for (auto& event : split_event_list(events)) add_event(choice.request, std::move(event));
  return nullptr;
}

const char* expect(const void* state, const char* event, double per_iteration, double tolerance) {
  if (const char* error = choose(state, "")) return error;
  if (!std::isfinite(per_iteration) || !std::isfinite(tolerance) || tolerance < 0)
    return misuse("catkit: an expected count must be finite, and so must its tolerance, which is 0 or more");
  const std::string name(trim(event));
  add_event(choice.request, name);
  choice.request.expectations.push_back({name, per_iteration, tolerance});
  return nullptr;
}

const char* release(const void* state, bool skipped) {
  if (choice.state != state || std::exchange(choice, {}).taken || skipped) return nullptr;
  return misuse(
      "catkit: BenchmarkCounters saw no loop; make it a named variable before the loop, and link "
      "catkit::benchmark");
}

}  // namespace catkit::hooks
