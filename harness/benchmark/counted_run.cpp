#include "catkit/harness/benchmark/counted_run.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include "catkit/base/text.hpp"
#include "catkit/components/io/orphans.hpp"
#include "catkit/components/io/processes.hpp"

namespace catkit::hooks {
namespace {

/// Made at load, since any code that runs before a loop can leave a worker behind.
const auto* const orphan_search = new OrphanSearch(0);

bool follows_a_thread(const Event& native) {
  const CatalogLock lock;
  return !is_statistic(native.kind) && native.component->get().is_per_thread(split_prefix(native.name).name);
}

const std::byte* timer_of(const StateView& view) {
  const std::byte* timer = nullptr;
  std::memcpy(static_cast<void*>(&timer), view.timer, sizeof timer);
  return timer;
}

/// A State that can be paused and resumed without adding to the benchmark's time: it has a timer of its own.
class SpareState {
 public:
  SpareState(const Library& library, void* original)
      : state_(library.state_size / sizeof(std::max_align_t) + 1), timer_(256) {
    std::memcpy(state_.data(), original, library.state_size);
    timer_[0] = *timer_of(library.view(original));  // which CPU clock it reads
    const auto view = library.view(get());
    const std::byte* timer = timer_.data();
    *view.started = true;
    std::memcpy(view.timer, static_cast<const void*>(&timer), sizeof timer);
    std::memset(view.libpfm_counters, 0, sizeof(void*));
  }
  void* get() { return state_.data(); }

 private:
  std::vector<std::max_align_t> state_;
  std::vector<std::byte> timer_;
};

IntervalCost typical_cost(std::vector<double> samples) {
  if (samples.empty()) return {};
  std::ranges::sort(samples);
  const auto quartile = [&](std::size_t which) { return samples[samples.size() * which / 4]; };
  return {quartile(2), quartile(1) != quartile(3)};
}

}  // namespace

/// No exception may pass through the benchmark, which may be compiled without them.
void CountedRun::attempt(const auto& action) {
  const auto fail = [&](const char* message, int status) {
    const std::lock_guard lock(mutex_);
    if (!fault_) fault_ = {message, status};
  };
  try {
    action();
  } catch (const InputError& error) {
    fail(error.what(), 2);
  } catch (const std::bad_alloc&) {
    fail("out of memory", 2);
  } catch (const std::exception& error) {
    fail(error.what(), 3);
  }
}

CountedRun::CountedRun(Request request, int threads, std::vector<int> threads_before)
    : request_(std::move(request)), threads_(threads), threads_before_(std::move(threads_before)) {
  attempt([&] {
    selection_ = Selection(request_.events);
    const auto& natives = selection_.natives();
    for (std::size_t i = 0; i < natives.size(); ++i) {
      const bool of_threads = follows_a_thread(natives[i]);
      counts_io_ = counts_io_ || (of_threads && !natives[i].is_perf());
      auto& part = of_threads && natives[i].is_perf() ? per_thread_ : shared_;
      part.natives.push_back(i);
      part.names.push_back(natives[i].name);
    }
    if (!shared_.names.empty())
      shared_tally_.emplace(shared_.names, Scope{.target = Target::process}, Tally::Between::stop);
  });
}

Loop& CountedRun::join(void* state, const Request& request) {
  auto& loop = loops_.emplace_back();
  loop.state = state;
  loop.thread = ::gettid();
  attempt([&] {
    if (request.events != request_.events) throw InputError("the benchmark's threads chose different events");
    if (fault_) return;
    // With one timer, the whole process can be counted while it runs. With several, a pool's work belongs to
    // none of them.
    const Scope scope{.target = threads_ == 1 ? Target::process : Target::thread, .inherit = true};
    loop.tally.emplace(per_thread_.names, scope, Tally::Between::keep_running);
    if (loops_.size() == threads_ && (counts_io_ || !per_thread_.names.empty())) follow_others(loop);
  });
  return loop;
}

/// Counts the threads and processes that the loops' own counters miss, or else watches them.
void CountedRun::follow_others(Loop& loop) {
  if (threads_ > 1 && !per_thread_.names.empty()) others_.watch_threads(threads(), threads_before_);
  children_before_ = own_descendants();
  auto [workers, possible_workers] = orphan_search->find();
  for (const int process : possible_workers) others_.watch_process(process);
  std::erase_if(workers, [&](int orphan) { return std::ranges::count(children_before_, orphan) > 0; });
  std::ranges::copy(children_before_, std::back_inserter(workers));
  for (const int child : workers) {
    if (const auto stat = process_stat(child); !stat || stat->ended) continue;
    if (threads_ > 1 || counts_io_) others_.watch_process(child);
    if (threads_ > 1) continue;
    try {
      loop.workers.emplace_back(per_thread_.names,
                                Scope{.target = Target::process, .id = child, .inherit = true},
                                Tally::Between::keep_running);
    } catch (const Error&) {
      others_.watch_process(child);
    }
  }
}

bool CountedRun::missed_work() const {
  return others_.worked() ||
         (counts_io_ && (discards_own_children() || !own_descendants(children_before_).empty()));
}

void CountedRun::rehearse(Loop& loop, const Library& library) {
  void* const state = loop.state;
  SpareState spare(library, state);
  const auto use = [&](void* which) {
    loop.state = which;
    loop.timer = timer_of(library.view(which));
  };
  if (loop.tally) {
    use(spare.get());
    library.start_then_finish(loop.state);
    library.resume_then_pause(loop.state);
    if (loops_.size() == 1) attempt([&] { find_costs(loop, library); });
    loop.tally->clear();
    for (auto& worker : loop.workers) worker.clear();
    if (shared_tally_) shared_tally_->clear();
  }
  use(state);
}

void CountedRun::find_costs(Loop& loop, const Library& library) {
  // Multiplexed events take several scheduler ticks to measure, so their costs are kept for later runs.
  using Setting = std::tuple<std::vector<std::string>, bool, const Library*>;
  static auto* const kept = new std::map<Setting, Costs>;
  const Setting setting{request_.events, threads_ == 1, &library};
  if (const auto found = kept->find(setting); found != kept->end()) {
    costs_ = found->second;
    return;
  }
  costs_ = {measure_cost(loop, library.start_then_finish), measure_cost(loop, library.resume_then_pause)};
  if (loop.tally && loop.tally->multiplexed() && !fault_) kept->emplace(setting, costs_);
}

std::vector<IntervalCost> CountedRun::measure_cost(Loop& loop, void (*empty_interval)(void*)) {
  constexpr std::size_t enough = 15;
  std::vector<std::vector<double>> samples(selection_.natives().size());
  const std::string* waiting = nullptr;
  const auto take = [&](std::optional<Tally>& tally, const Part& part) {
    if (!tally) return;
    for (std::size_t i = 0; i < part.natives.size(); ++i) {
      const auto& value = tally->totals()[i];
      auto& taken = samples[part.natives[i]];
      if (value.kind() != EventKind::counter || taken.size() == enough) continue;
      if (value.status() == Status::counted) taken.push_back(value.number().value_or(0));
      // A multiplexed event has to wait for its turn.
      if (value.extrapolates() && taken.size() < enough) waiting = &part.names[i];
    }
  };
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(5);
  for (std::size_t round = 0; !fault_ && (round < enough || waiting != nullptr); ++round) {
    if (round >= enough && std::chrono::steady_clock::now() > limit)
      throw Unavailable(*waiting + " never reached a counter; another program may hold them all");
    waiting = nullptr;
    for (auto* tally : {&loop.tally, &shared_tally_}) {
      if (*tally) (*tally)->clear();
    }
    empty_interval(loop.state);
    take(loop.tally, per_thread_);
    take(shared_tally_, shared_);
  }
  return transformed(samples, typical_cost);
}

void CountedRun::begin(Loop& loop) {
  if (!loop.tally) return;
  attempt([&] {
    if (shared_tally_) {
      const std::lock_guard lock(mutex_);
      if (timing_++ == 0) shared_tally_->begin();
    }
    for (auto& worker : loop.workers) worker.begin();
    loop.tally->begin();
  });
}

void CountedRun::end(Loop& loop) {
  if (!loop.tally) return;
  attempt([&] {
    loop.tally->end();
    for (auto& worker : loop.workers) worker.end();
    if (shared_tally_) {
      const std::lock_guard lock(mutex_);
      if (--timing_ == 0) shared_tally_->end();
    }
  });
}

bool CountedRun::complete() const {
  return loops_.size() == threads_ && std::ranges::all_of(loops_, &Loop::finished);
}

std::vector<int> CountedRun::threads() const { return transformed(loops_, &Loop::thread); }

void CountedRun::add_up(const Tally& tally, const Part& part, Totals& totals) const {
  totals.multiplexed = totals.multiplexed || tally.multiplexed();
  for (std::size_t i = 0; i < part.natives.size(); ++i) {
    const auto ends = costs_.loop[part.natives[i]];
    const auto pause = costs_.pause[part.natives[i]];
    const double removed = ends.count + pause.count * static_cast<double>(tally.intervals() - 1);
    auto& total = totals.natives[part.natives[i]];
    total.net += without_cost(tally.totals()[i], removed);
    total.cost_removed += removed;
    total.cost_of_ends += ends.count;
    total.cost_varies = ends.varies || pause.varies;
  }
}

Row CountedRun::row(const Library& library) {
  bool missed = false;
  attempt([&] { missed = missed_work(); });
  if (fault_) return {.fault = fault_};
  if (std::ranges::any_of(loops_, &Loop::missed_a_call)) {
    return {.fault =
                Fault{"the timer was paused or resumed by a call that catkit did not see: one on another "
                      "thread, in a shared library that is not linked to catkit::benchmark, or inlined "
                      "from a static Google Benchmark that was built with link-time optimisation"}};
  }
  Totals totals{.natives = std::vector<NativeTotal>(costs_.loop.size()), .other_threads_worked = missed};
  for (const auto& loop : loops_) {
    totals.iterations += library.view(loop.state).iterations;
    if (loop.tally) add_up(*loop.tally, per_thread_, totals);
    // The hooks cost a worker nothing.
    for (const auto& worker : loop.workers) {
      for (std::size_t i = 0; i < worker.totals().size(); ++i)
        totals.natives[per_thread_.natives[i]].net += without_cost(worker.totals()[i], 0);
    }
  }
  if (shared_tally_) add_up(*shared_tally_, shared_, totals);
  auto row = make_row(request_, selection_, totals);
  for (const auto& counter : row.counters) {
    const auto has_it = [&](const Loop& loop) {
      return library.has_counter(loop.state, counter.first.c_str());
    };
    if (std::ranges::any_of(loops_, has_it)) return {.fault = clash_with_own_counter(counter.first)};
  }
  return row;
}

}  // namespace catkit::hooks
