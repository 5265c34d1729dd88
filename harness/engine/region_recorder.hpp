// One thread's named regions, which nest, and what each of them counted.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/harness/engine/event_set.hpp"
#include "catkit/harness/engine/other_work.hpp"

namespace catkit {

struct RegionTotals {
  std::string name;
  std::optional<std::size_t> parent;  ///< an earlier region in the same list
  std::uint64_t visits = 0;           ///< those that have ended; the totals cover no others
  bool open = false;
  std::chrono::nanoseconds real_time{};
  std::vector<Value> values;  ///< per event; they include the regions inside
  OtherWork others;           ///< what ran meanwhile, and is not in the values that are counted per thread
};

/// Visits to a name under the same parent add up. One thread begins and ends; any may ask for the totals.
class RegionRecorder {
 public:
  /// Starts the set.
  explicit RegionRecorder(EventSet set);

  /// If it throws std::bad_alloc, no region has begun.
  void begin(std::string_view name);
  /// Throws OutOfOrder unless `name` is the innermost open region.
  void end(std::string_view name);
  /// Frees the counters and keeps the totals. No region may begin or end afterwards.
  void close() {
    set_ = {};
    watch_ = {};
  }

  /// For the same thread to read.
  EventSet& set() { return set_; }
  [[nodiscard]] const std::vector<Event>& events() const { return selection_.events(); }
  /// In order of first visit: `most` of them, from number `first` on.
  std::vector<RegionTotals> totals(std::size_t first = 0, std::size_t most = SIZE_MAX);
  /// Of the finished visits to regions of this name, under any parent.
  [[nodiscard]] VisitTimes visit_times(std::string_view name);

 private:
  struct Node {
    std::string name;
    VisitTimes* name_times = nullptr;
    std::size_t parent = 0;
    std::map<std::string, std::size_t, std::less<>> children;
    std::size_t last_child = 0;  ///< in a loop the next region is usually this one again
    std::uint64_t visits = 0;
    bool watched = false;  ///< this visit began with a look at other threads
    std::chrono::nanoseconds began{};
    std::chrono::nanoseconds time{};
    std::vector<Value> at_begin;
    std::vector<Value> natives;
    OtherWork others;
  };

  std::size_t find_child(std::string_view name);
  std::size_t add_child(std::string_view name);
  template <typename Work>
  void do_uncharged(const Work& work);
  void look_at_others(std::size_t innermost, bool due, bool first_visit) noexcept;

  EventSet set_;
  Selection selection_;
  std::mutex mutex_;         ///< for what totals() reads
  std::vector<Node> nodes_;  ///< the first is the root, which is no region
  std::atomic<std::size_t> current_ = 0;
  std::map<std::string, VisitTimes, std::less<>> names_;
  std::vector<Value> before_own_work_;
  OtherWorkWatch watch_;
};

}  // namespace catkit
