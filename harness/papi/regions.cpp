// The PAPI_hl calls. PAPI reports every visit on its own, where the engine's regions add them up.
#include <fmt/core.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <thread>

#include "catkit/base/descriptor.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/engine/exit_report.hpp"
#include "catkit/harness/engine/per_thread.hpp"
#include "catkit/harness/engine/timers.hpp"
#include "catkit/harness/papi/codes.hpp"
#include "catkit/harness/papi/components.hpp"
#include "catkit/harness/papi/report.hpp"
#include "catkit/harness/papi/sets.hpp"

namespace catkit::papi {
namespace {

Set set_for_regions() {
  Set set;
  if (setting("PAPI_MULTIPLEX") == "1") set.events.set_options({.multiplex = true});
  return set;
}

/// Contended only at exit, so that it need not cost a mutex's fifty instructions in every region.
class LogLock {
 public:
  void lock() {
    while (held_.test_and_set(std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() { held_.clear(std::memory_order_release); }

 private:
  std::atomic_flag held_;
};

class ThreadRegions {
 public:
  explicit ThreadRegions(std::span<const ReportedEvent> events) : events_(events) {}

  [[nodiscard]] bool counting() const { return set_.events.running(); }

  void start() {
    auto set = set_for_regions();
    for (const auto& event : events_) set.add(event.code);
    for (auto& member : set.members) member.form.software_defined = false;  // a report holds plain numbers
    set_ = std::move(set);
    const auto natives = set_.events.selection().natives().size();
    growth_.resize(natives);
    values_.resize(events_.size());
    levels_.resize(events_.size());
    all_native_ = natives == events_.size();
    for (std::size_t i = 0; i < events_.size(); ++i)
      all_native_ = all_native_ && set_.events.selection().native_of(i) == i && !events_[i].instant;
    has_extremes_ = std::ranges::any_of(set_.events.selection().natives(), is_extreme, &Event::kind);
    counts_.resize(events_.size());
    before_own_work_.resize(natives);
    watch_ = OtherWorkWatch(set_.events);
    set_.events.start();
  }

  /// Regions that are open cannot be ended afterwards.
  void close() {
    set_ = {};
    watch_ = {};
    depth_ = 0;
  }

  [[gnu::flatten]] void begin(const char* name) {
    if (depth_ == open_.size()) [[unlikely]]
      add_level();
    auto& region = open_[depth_];
    if (region.name == nullptr || !is_named(region, name)) look_up(region, name);
    region.visit = visits_.load(std::memory_order_relaxed);
    visits_.store(region.visit + 1, std::memory_order_relaxed);
    region.time = real_time();
    region.watched = watch_.due_at_begin(region.time, !region.name->second.has_ended);
    if (region.watched || watch_.has_started_any()) [[unlikely]] {
      look_at_others(depth_, region.watched, !region.name->second.has_ended);
      region.time = real_time();
    }
    ++depth_;
    region.ticks = real_ticks();
    std::ranges::copy(set_.events.read_natives(), region.natives.begin());
  }

  [[gnu::flatten]] int read(const char* name, bool at_end) {
    auto now = set_.events.read_natives();
    const auto ticks = real_ticks();
    const auto time = real_time();
    auto level = depth_;
    while (level > 0 && !is_named(open_[level - 1], name)) --level;
    require(level > 0 && (level == depth_ || !at_end), depth_ == 0 ? PAPI_EMISC : PAPI_EINVAL,
            "that is not this thread's innermost open region");
    const auto& region = open_[level - 1];
    if (has_extremes_) [[unlikely]]
      now = set_.events.read_natives_after(region.natives);
    for (std::size_t i = 0; i < now.size(); ++i) {
      growth_[i] = Value::of_count(0, {});
      growth_[i].add_interval(region.natives[i], now[i]);
    }
    const int status = set_.store(all_native_ ? growth_ : evaluate(), counts_.data());

    if (at_end) {
      --depth_;
      const bool first_visit = !std::exchange(region.name->second.has_ended, true);
      const bool due = region.watched || watch_.due_at_end(region.time, time);
      if (due || watch_.has_started_any()) [[unlikely]]
        look_at_others(level, due, first_visit);
    }

    const std::scoped_lock lock(log_lock_);
    if (room_ == 0) [[unlikely]]
      make_room(at_end);
    --room_;
    if (at_end) region.name->second.totals.times.add(region.time, time);
    for (const auto count : counts_) *next_count_++ = count;
    *next_reading_++ = {.name = &region.name->first,
                        .visit = region.visit,
                        .parent = level > 1 ? static_cast<long>(open_[level - 2].visit) : -1,
                        .at_end = at_end,
                        .complete = status == PAPI_OK,
                        .ticks = static_cast<long long>(ticks - region.ticks),
                        .nanoseconds = (time - region.time).count()};
    return status;
  }

  /// The thread may still be running.
  ThreadLog take_log() {
    const std::scoped_lock lock(log_lock_);
    log_.thread = thread_;
    log_.visits = visits_;
    log_.readings.resize(log_.readings.size() - std::exchange(room_, 0));
    for (auto& [name, facts] : names_) log_.names[name] = std::exchange(facts.totals, {});
    return std::exchange(log_, {});
  }

 private:
  struct NameFacts {
    NamedRegions totals;  ///< under the log's lock
    bool has_ended = false;
  };
  using Names = std::map<std::string, NameFacts, std::less<>>;

  struct OpenRegion {
    Names::value_type* name = nullptr;
    std::size_t visit = 0;
    bool watched = false;  ///< it began with a look at other threads
    std::chrono::nanoseconds time{};
    std::uint64_t ticks = 0;
    std::vector<Value> natives;
  };

  static bool is_named(const OpenRegion& region, const char* name) {
    return std::strcmp(region.name->first.c_str(), name) == 0;
  }

  /// Allocations can fault, so their counts are kept out of the regions that are open.
  template <typename Work>
  void do_uncharged(const Work& work) {
    if (depth_ == 0) return work();
    std::ranges::copy(set_.events.read_natives(), before_own_work_.begin());
    work();
    const auto after = set_.events.read_natives();
    for (auto& region : std::span(open_).first(depth_))
      leave_out_own_work(set_.events.selection(), before_own_work_, after, region.natives);
  }

  [[gnu::noinline]] void add_level() {
    do_uncharged([&] { open_.push_back({.natives = growth_}); });
  }

  [[gnu::noinline]] void look_up(OpenRegion& region, const char* name) {
    auto found = names_.find(std::string_view(name));
    if (found == names_.end()) {
      do_uncharged([&] {
        const std::scoped_lock lock(log_lock_);
        found = names_.try_emplace(name).first;
      });
    }
    region.name = &*found;
  }

  /// The log grows by many readings at a time, so that filling them faults in no page. Hold its lock.
  [[gnu::noinline]] void make_room(bool at_end) {
    constexpr std::ptrdiff_t step = 256;
    const auto logged = std::ssize(log_.readings);
    try {
      do_uncharged([&] {
        log_.counts.resize((logged + step) * counts_.size());
        log_.readings.resize(logged + step);
      });
    } catch (const std::bad_alloc&) {
      if (at_end) ++log_.lost_visits;
      throw;
    }
    next_count_ = log_.counts.begin() + logged * std::ssize(counts_);
    next_reading_ = log_.readings.begin() + logged;
    room_ = step;
  }

  /// The outermost `levels` regions were open since the last look.
  [[gnu::noinline]] void look_at_others(std::size_t levels, bool due, bool first_visit) {
    const auto now = real_time();
    try {
      do_uncharged([&] {
        const auto work = watch_.look(due, first_visit);
        const std::scoped_lock lock(log_lock_);
        for (const auto& region : std::span(open_).first(levels))
          region.name->second.totals.others.add(work, now - region.time);
      });
    } catch (const std::bad_alloc&) {
      // With no memory for a look, the counts are still worth having.
    }
  }

  const std::vector<Value>& evaluate() {
    set_.events.selection().evaluate(growth_, values_);
    set_.events.selection().evaluate(set_.events.last_natives(), levels_);
    for (std::size_t i = 0; i < events_.size(); ++i) {
      if (events_[i].instant) values_[i] = levels_[i];
    }
    return values_;
  }

  std::span<const ReportedEvent> events_;
  Set set_;
  bool has_extremes_ = false;
  bool all_native_ = false;       ///< each event is the growth of the native event at its position
  std::vector<OpenRegion> open_;  ///< those from depth_ on are kept for their memory
  std::size_t depth_ = 0;
  std::atomic<std::size_t> visits_ = 0;
  std::vector<Value> growth_, values_, levels_, before_own_work_;
  std::vector<long long> counts_;
  int thread_ = ::gettid();
  OtherWorkWatch watch_;
  Names names_;  ///< the log points to these, which never move
  LogLock log_lock_;
  ThreadLog log_;
  std::size_t room_ = 0;  ///< the readings at the log's end that are not filled in yet
  std::deque<RegionReading>::iterator next_reading_;
  std::deque<long long>::iterator next_count_;
};

/// Under the CatalogLock.
struct RegionsOfProcess {
  std::vector<ReportedEvent> events;
  std::filesystem::path folder;
};
std::atomic<RegionsOfProcess*> process_regions =
    nullptr;  // never freed: other threads may be in a region at exit

using RegionThreads = PerThread<ThreadRegions>;

void add_reported_event(Set& trial, std::string_view entry, std::vector<ReportedEvent>& events) {
  const auto equals = entry.rfind('=');
  const auto type = equals != std::string_view::npos ? lower(trim(entry.substr(equals + 1))) : "";
  const auto name = trim(type == "instant" || type == "delta" ? entry.substr(0, equals) : entry);
  const int code = code_of(name);
  if (trial.position_of(code) < trial.members.size()) return;
  trial.add(code);
  const auto& event = trial.events.events().back();
  events.push_back({event.component != nullptr ? std::string(name) : event.name, code, component_of(event),
                    type == "instant" || event.kind == EventKind::gauge});
}

std::vector<ReportedEvent> choose_events() {
  auto names = split_event_list(setting("PAPI_EVENTS"));
  const bool asked = !names.empty();
  if (!asked) names = {"perf::TASK-CLOCK", "PAPI_TOT_INS", "PAPI_TOT_CYC", "PAPI_FP_INS", "PAPI_FP_OPS"};
  std::vector<ReportedEvent> events;
  if (equal_ignoring_case(names.front(), "NONE")) return events;
  auto trial = set_for_regions();
  for (const auto& name : names) {
    try {
      add_reported_event(trial, name, events);
    } catch (const OutOfDescriptors&) {
      throw;  // the next region may find some
    } catch (const Error& error) {
      if (asked) warn(fmt::format("PAPI_EVENTS: {:.80} is left out: {}", name, error.what()));
    }
  }
  if (events.empty()) warn("regions are not counted, since none of their events can be");
  return events;
}

/// It runs after the exit handlers and static destructors of the program and of every library that links this
/// one.
[[gnu::destructor]] void report_at_exit() {
  if (process_regions == nullptr) return;
  try {
    const CatalogLock lock;
    release_report_reserve();
    std::vector<ThreadLog> logs;
    logs.reserve(RegionThreads::all().size());  // growing would copy the deques
    for (auto& thread : RegionThreads::all()) logs.push_back(thread.take_log());
    if (!logs.empty()) write_report(process_regions.load()->folder, process_regions.load()->events, logs);
  } catch (const std::bad_alloc&) {
    std::fputs("catkit: out of memory for the report on regions\n", stderr);
  } catch (const std::exception& error) {
    warn(error.what());
  }
}

[[gnu::noinline]] ThreadRegions& start_regions() {
  const CatalogLock lock;
  initialise_for_this_thread();
  if (process_regions == nullptr) {
    auto events = choose_events();
    auto folder = events.empty() ? std::filesystem::path() : claim_report_folder();
    process_regions = new RegionsOfProcess{std::move(events), std::move(folder)};
  }
  const auto& events = process_regions.load()->events;
  require(!events.empty(), PAPI_EMISC, "regions have no events to count");
  reserve_for_report();
  auto* const own = RegionThreads::own();
  auto& regions = own != nullptr ? *own : RegionThreads::add(events);
  regions.start();
  return regions;
}

ThreadRegions* counting_regions() {
  auto* const regions = RegionThreads::own();
  return regions != nullptr && regions->counting() ? regions : nullptr;
}

int read_region(const char* region, bool at_end) {
  return guarded([&] {
    require_pointers(region);
    auto* const regions = RegionThreads::own();  // a closed one has no region open, and says so
    require(regions != nullptr, PAPI_EMISC, "no region is open on this thread");
    return regions->read(region, at_end);
  });
}

}  // namespace

extern "C" {

int PAPI_hl_region_begin(const char* region) {
  return guarded([&] {
    require_pointers(region);
    auto* const regions = counting_regions();
    (regions != nullptr ? *regions : start_regions()).begin(region);
  });
}

int PAPI_hl_read(const char* region) { return read_region(region, false); }
int PAPI_hl_region_end(const char* region) { return read_region(region, true); }

int PAPI_hl_stop() {
  return guarded([] {
    auto* const regions = counting_regions();
    require(regions != nullptr, PAPI_ENOEVNT, "this thread's regions are not counting");
    regions->close();
  });
}
}

}  // namespace catkit::papi
