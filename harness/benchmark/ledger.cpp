#include "catkit/harness/benchmark/ledger.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <mutex>
#include <set>
#include <utility>

#include "catkit/base/file.hpp"
#include "catkit/base/lifetime.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/harness/benchmark/hooks.hpp"
#include "catkit/harness/benchmark/modules.hpp"

namespace catkit::hooks {
namespace {

void close_ledger(int status, void*);

struct Ledger {
  Ledger() { ::on_exit(close_ledger, nullptr); }
  std::recursive_mutex mutex;
  int process = ::getpid();
  std::vector<const void*> linked_modules;
  bool fired = false;
  int exit_status = 0;
  std::set<std::string> printed;

  RunShape last;
  bool last_may_be_trial = false;
  std::optional<Fault> held;
};

/// Never destroyed, since it is read last of all.
Ledger& ledger() { return lasting<Ledger>(); }

bool runs_no_benchmark() {
  const auto arguments = read_system_file("/proc/self/cmdline").value_or("");
  // The last is the child with which Google Benchmark tests whether it can switch off address randomisation.
  const std::array flags{"--benchmark_list_tests", "--help", "--benchmark_aslr_test_child"};
  return std::ranges::any_of(flags,
                             [&](const char* flag) { return arguments.find(flag) != std::string::npos; });
}

void require_hooks(const Ledger& book) {
  if (events_in_environment().empty() || runs_no_benchmark()) return;
  if (!book.fired) {
    record_fault(
        {"CATKIT_EVENTS is set, but nothing was counted: either no benchmark's loop ran, or the "
         "linker did not redirect its calls to Google Benchmark"});
  }
  for (const auto& module : modules_without_hooks(book.linked_modules)) {
    record_fault(
        {fmt::format("the benchmarks in {} were not counted; link it to catkit::benchmark too, or use "
                     "cat-stat --benchmark",
                     module)});
  }
}

void close_ledger(int status, void*) {
  auto& book = ledger();
  if (book.process != ::getpid()) return;
  const std::lock_guard lock(book.mutex);
  if (book.held) record_fault(*book.held);
  if (status != 0) return;
  if (!book.linked_modules.empty()) require_hooks(book);
  if (book.exit_status == 0) return;
  std::cout.flush();
  std::fflush(nullptr);
  ::_exit(book.exit_status);
}

/// A cost that is paid once shrinks as the loop grows; this one did not.
bool same_excess(const std::optional<Fault>& shorter, const Fault& longer) {
  return shorter && shorter->excess && longer.excess &&
         std::abs(*shorter->excess - *longer.excess) <= 0.01 * std::abs(*longer.excess);
}

bool same_benchmark(const RunShape& a, const RunShape& b) {
  return a.benchmark == b.benchmark && a.arguments == b.arguments && a.threads == b.threads;
}

/// Google Benchmark makes the run after a trial at most 14 times as long, before rounding.
bool could_follow(const RunShape& trial, const RunShape& next) {
  return same_benchmark(trial, next) && next.max_iterations > trial.max_iterations &&
         next.max_iterations <= 15 * std::max(trial.iterations, trial.max_iterations);
}

}  // namespace

void announce(const void* module) {
  const std::lock_guard lock(ledger().mutex);
  ledger().linked_modules.push_back(module);
}

void note_hook_fired() {
  const std::lock_guard lock(ledger().mutex);
  if (std::exchange(ledger().fired, true)) return;
  if (const char* path = ::secure_getenv(fired_variable)) std::ofstream(path, std::ios::app).flush();
}

bool record_run(const RunShape& shape, const std::optional<Fault>& fault) {
  auto& book = ledger();
  const std::lock_guard lock(book.mutex);
  const auto last = std::exchange(book.last, shape);
  const auto held = std::exchange(book.held, std::nullopt);
  const bool follows_trial = book.last_may_be_trial && could_follow(last, shape);
  if (held && !follows_trial) record_fault(*held);
  book.last_may_be_trial = follows_trial || shape.max_iterations == 1;
  if (!fault) return false;

  if (fault->may_pass_if_longer && book.last_may_be_trial && !(follows_trial && same_excess(held, *fault))) {
    book.held = fault;
    return false;
  }
  book.last_may_be_trial = false;
  // A MemoryManager gets one more run, of 16 iterations, whose counters and errors are thrown away.
  const bool for_memory =
      same_benchmark(shape, last) && shape.max_iterations == 16 && last.max_iterations > 16;
  if (!for_memory || !fault->may_pass_if_longer) record_fault(*fault);
  return true;
}

void record_fault(const Fault& fault) {
  auto& book = ledger();
  const std::lock_guard lock(book.mutex);
  if (book.exit_status == 0) book.exit_status = fault.exit_status;
  if (book.printed.insert(fault.message).second) warn(fault.message);
}

}  // namespace catkit::hooks
