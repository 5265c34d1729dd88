// A set of events that are counted together: name them, start, stop, read.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/components/support/fork.hpp"
#include "catkit/harness/engine/selection.hpp"

namespace catkit {

/// A call that the set's state forbids, such as stop() before start().
class OutOfOrder : public InputError {
 public:
  using InputError::InputError;
};

/// Different threads may use different sets at once; one set needs one user at a time. By default it counts
/// the thread that opened it. In a forked child it is not running, and start() opens it anew for the child.
///
/// A returned span has a value per event, and holds until the next call on the set.
class EventSet {
 public:
  EventSet() = default;
  /// Opens the events. Throws UnknownEvent or InputError for a name, Refused for events that are
  /// unsupported, denied or do not fit together, and Unavailable when descriptors run out.
  explicit EventSet(std::vector<std::string> names, const CountOptions& options = {});
  EventSet(std::initializer_list<std::string> names, const CountOptions& options = {})
      : EventSet(std::vector(names), options) {}
  EventSet(EventSet&& other) noexcept { swap(other); }
  EventSet& operator=(EventSet&& other) noexcept {
    EventSet(std::move(other)).swap(*this);
    return *this;
  }
  ~EventSet();

  /// These open the set anew, so it must be stopped. If one throws, the set keeps its events. An inheriting
  /// set keeps its threads and processes, or throws Unavailable where it cannot tell which they are.
  void add(const std::string& name);
  /// If the rest no longer open, as when their task has ended, it is start() that throws.
  void remove(std::string_view name);
  void set_options(const CountOptions& options);
  /// Calls back each time that an event has counted `threshold` more; 0 ends that. Signals can be lost, so
  /// take totals from the values.
  void on_overflow(std::size_t event, std::uint64_t threshold, OverflowCallback callback);

  /// Counts from zero.
  void start();
  std::span<const Value> stop();
  /// The values so far; of a stopped set, its last ones. Allocates nothing. Unlike the other calls, it does
  /// not first check that the program has left the set's descriptors open.
  std::span<const Value> read() {
    if (direct_generation_ == fork_generation) [[likely]] {
      direct_->read(direct_values_);
      return direct_values_;
    }
    return evaluate(fetch_natives(&Counters::read));
  }
  /// The values so far, after which counting goes on from zero with nothing lost.
  std::span<const Value> lap();
  void reset();
  /// Adds lap() to totals that began as Value::of_integer(0). Ratios do not add up: see read_natives().
  void accumulate(std::span<Value> totals);
  /// Counting goes on from these values.
  void write(std::span<const Value> values);

  /// The native events' values so far. Subtract and add these freely, then have selection() evaluate them.
  std::span<const Value> read_natives() {
    if (direct_generation_ != fork_generation) return fetch_natives(&Counters::read_verified);
    direct_->read_verified(direct_values_);
    return direct_values_;
  }
  /// The same, for subtracting `earlier` from: two minima or maxima alone seldom tell that of the time
  /// between.
  std::span<const Value> read_natives_after(std::span<const Value> earlier) {
    return direct_generation_ == fork_generation ? read_natives() : fetch_natives_after(earlier);
  }
  /// What read_natives() would have returned in place of the last read_natives_after(), to begin the next
  /// interval.
  [[nodiscard]] std::span<const Value> last_natives() const { return natives_; }
  [[nodiscard]] Selection& selection() { return selection_; }

  [[nodiscard]] const std::vector<std::string>& names() const { return settings_.names; }
  /// Each event's name, unit, description and, for a preset, evidence.
  [[nodiscard]] const std::vector<Event>& events() const { return selection_.events(); }
  [[nodiscard]] std::size_t size() const { return names().size(); }
  [[nodiscard]] const CountOptions& options() const { return settings_.options; }
  [[nodiscard]] bool running() const { return running_ && generation_ == fork_generation; }
  /// Whether a read now, on this thread, would make no system call.
  [[nodiscard]] bool reads_in_user_space() const;

 private:
  struct Settings {
    std::vector<std::string> names;
    CountOptions options;
    std::map<std::size_t, EventRequest> overflows;  ///< by event
    std::shared_ptr<const Lineage> lineage;         ///< from the first open of inheriting perf events
  };
  /// One component's share of the native events.
  struct Part {
    std::unique_ptr<Counters> counters;
    std::vector<std::size_t> natives;
    std::vector<Value> values;
    std::vector<Value> earlier;  ///< empty unless the events are statistics
  };

  /// A set that stays closed tries again at start().
  enum class IfUnavailable : std::uint8_t { undo, stay_closed };

  void swap(EventSet& other) noexcept;
  void open();
  void open_part(const RegisteredComponent& component, bool statistics, std::span<EventRequest> requests,
                 const CountOptions& options);
  void change(Settings settings, IfUnavailable otherwise = IfUnavailable::undo);
  void require_running(std::string_view action) const;
  std::span<const Value> fetch_natives(void (Counters::*read_part)(std::span<Value>));
  std::span<const Value> fetch_natives_after(std::span<const Value> earlier);
  std::span<const Value> evaluate(std::span<const Value> natives);

  /// Equal to fork_generation while a read is one call that fills direct_values_.
  std::uint32_t direct_generation_ = 0;
  Counters* direct_ = nullptr;
  std::span<Value> direct_values_;

  std::uint32_t generation_ = 0;  ///< in which the parts were opened; 0 if they are not
  bool running_ = false;
  Settings settings_;
  Selection selection_;
  std::vector<Part> parts_;
  std::vector<Value> natives_;
  std::vector<Value> narrowed_;  ///< as large as natives_ if any is a minimum or maximum, or else empty
  std::vector<Value> values_;
  std::vector<Value> written_;  ///< added to the values; empty unless write() was called
};

}  // namespace catkit
