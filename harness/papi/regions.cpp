// The PAPI_hl calls. PAPI reports every visit on its own, where the engine's regions add them up.
#include <fmt/core.h>

#include <atomic>
#include <cstring>
#include <mutex>
#include <set>
#include <thread>

#include "catkit/base/text.hpp"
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
    set_.events.start();
  }

  /// Regions that are open cannot be ended afterwards.
  void close() {
    set_ = {};
    depth_ = 0;
  }

  [[gnu::flatten]] void begin(const char* name) {
    if (depth_ == open_.size()) open_.push_back({.natives = growth_});
    auto& region = open_[depth_];
    if (region.name == nullptr || !is_named(region, name)) region.name = &*names_.emplace(name).first;
    region.visit = visits_.load(std::memory_order_relaxed);
    visits_.store(region.visit + 1, std::memory_order_relaxed);
    ++depth_;
    region.time = real_time();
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

    const std::scoped_lock lock(log_lock_);
    for (const auto count : counts_) log_.counts.push_back(count);
    log_.readings.push_back(
        {region.name, region.visit, level > 1 ? static_cast<long>(open_[level - 2].visit) : -1, at_end,
         status == PAPI_OK, static_cast<long long>(ticks - region.ticks), (time - region.time).count()});
    if (at_end) --depth_;
    return status;
  }

  /// The thread may still be running.
  ThreadLog take_log() {
    const std::scoped_lock lock(log_lock_);
    log_.visits = visits_;
    return std::exchange(log_, {});
  }

 private:
  struct OpenRegion {
    const std::string* name = nullptr;
    std::size_t visit = 0;
    std::chrono::nanoseconds time{};
    std::uint64_t ticks = 0;
    std::vector<Value> natives;
  };

  static bool is_named(const OpenRegion& region, const char* name) {
    return std::strcmp(region.name->c_str(), name) == 0;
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
  std::vector<Value> growth_, values_, levels_;
  std::vector<long long> counts_;
  std::set<std::string> names_;  ///< the log points to these, which never move
  LogLock log_lock_;
  ThreadLog log_;
};

/// Under the CatalogLock.
struct RegionsOfProcess {
  std::vector<ReportedEvent> events;
  std::filesystem::path folder;
};
RegionsOfProcess* process_regions = nullptr;  // never freed: other threads may be in a region at exit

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
    } catch (const Error& error) {
      if (asked) warn(fmt::format("PAPI_EVENTS: {:.80} is left out: {}", name, error.what()));
    }
  }
  if (events.empty()) warn("regions are not counted, since none of their events can be");
  return events;
}

void report_at_exit() {
  try {
    const CatalogLock lock;
    std::vector<ThreadLog> logs;
    logs.reserve(RegionThreads::all().size());  // growing would copy the deques
    for (auto& thread : RegionThreads::all()) logs.push_back(thread.take_log());
    if (!logs.empty()) write_report(process_regions->folder, process_regions->events, logs);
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
    std::atexit(report_at_exit);
  }
  require(!process_regions->events.empty(), PAPI_EMISC, "regions have no events to count");
  auto* const own = RegionThreads::own();
  auto& regions = own != nullptr ? *own : RegionThreads::add(process_regions->events);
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
