// One run of a benchmark, on all of its threads: the counters that it holds open, and their totals.
#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "catkit/harness/benchmark/hooks.hpp"
#include "catkit/harness/benchmark/other_threads.hpp"
#include "catkit/harness/benchmark/row.hpp"
#include "catkit/harness/benchmark/tally.hpp"

namespace catkit::hooks {

/// One thread's part in a run. Each has its own cache lines.
struct alignas(128) Loop {
  void* state = nullptr;
  int thread = 0;
  std::optional<Tally> tally;
  std::list<Tally> workers;  ///< of the processes that were forked before the loop
  bool timing = false;
  bool finished = false;

  /// Google Benchmark's timer, and its total when the hooks last paused it.
  const std::byte* timer = nullptr;
  std::uint64_t timer_total = 0;
  bool missed_a_call = false;
};

/// begin() and end() are for the loop's own thread. The caller makes the other calls one at a time.
class CountedRun {
 public:
  /// Whatever goes wrong here or later becomes the fault of row().
  CountedRun(Request request, int threads, std::vector<int> threads_before);

  /// Opens the counters of the calling thread.
  Loop& join(void* state, const Request& request);
  /// Runs empty intervals on the loop, which the hooks must already know. They bring in the hooks' pages and,
  /// on the first thread, measure their cost.
  void rehearse(Loop& loop, const Library& library);

  void begin(Loop& loop);
  void end(Loop& loop);

  /// Whether every thread ran its loop to the end.
  [[nodiscard]] bool complete() const;
  Row row(const Library& library);
  [[nodiscard]] std::vector<int> threads() const;

 private:
  /// Some of the selection's native events.
  struct Part {
    std::vector<std::size_t> natives;
    std::vector<std::string> names;
  };

  /// For each native event, the cost of an empty loop and of an empty pause.
  struct Costs {
    std::vector<IntervalCost> loop;
    std::vector<IntervalCost> pause;
  };

  void attempt(const auto& action);
  void follow_others(Loop& loop);
  [[nodiscard]] bool missed_work() const;
  void find_costs(Loop& loop, const Library& library);
  std::vector<IntervalCost> measure_cost(Loop& loop, void (*empty_interval)(void*));
  void add_up(const Tally& tally, const Part& part, Totals& totals) const;

  Request request_;
  std::size_t threads_;
  std::vector<int> threads_before_;
  Selection selection_;
  Part per_thread_;
  /// Clocks, energy, uncore and the like are the same for every thread, so they are counted once, while any
  /// thread's timer runs.
  Part shared_;
  Costs costs_;
  std::list<Loop> loops_;
  OtherThreads others_;
  bool counts_io_ = false;  ///< some of `shared_` cover the process, and none of its children
  std::vector<int> children_before_;

  std::mutex mutex_;  ///< guards what follows
  std::optional<Tally> shared_tally_;
  int timing_ = 0;
  std::optional<Fault> fault_;
};

}  // namespace catkit::hooks
