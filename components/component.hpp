// The interface behind which every source of live counts stands.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/base/error.hpp"
#include "catkit/components/scope.hpp"
#include "catkit/components/stepping.hpp"
#include "catkit/components/value.hpp"

namespace catkit {

/// A name that is no event here. The message gives the nearest one that is.
class UnknownEvent : public InputError {
 public:
  using InputError::InputError;
};

/// Events that exist, but cannot be counted as asked.
class Refused : public Unavailable {
 public:
  Refused(Status status, std::vector<std::string> events, const std::string& message)
      : Unavailable(message), status_(status), events_(std::move(events)) {}

  /// unsupported, denied, or not_scheduled for events that do not fit on the counters together.
  [[nodiscard]] Status status() const { return status_; }
  [[nodiscard]] const std::vector<std::string>& events() const { return events_; }

 private:
  Status status_;
  std::vector<std::string> events_;
};

struct EventInfo {
  std::string name;
  std::string description;
  std::string unit;  ///< empty for a plain count
  EventKind kind = EventKind::counter;
  std::string encoding;  ///< a name for it that opens with no event list, as in PmuPresets::encodings
  std::string generic;   ///< the generic perf event with the same encoding, if there is one
  /// If set, the engine computes the event from others, which are named in full here, and never opens it.
  std::string formula;
  /// The formula adds one event per core type, and a thread is on only one of those at a time.
  bool across_core_types = false;
  /// It counts a recorder's samples, or may turn out to, so that statistics of them can be asked for.
  bool has_samples = false;
  /// If set, its Counters give each value the length of its interval as both times, and the engine judges it.
  Stepping stepping;
  /// Only one counter can count it, so all names with its encoding must share that.
  bool has_one_counter = false;
};

struct Overflow {
  std::uintptr_t address = 0;  ///< the program counter when the signal arrived
  void* context = nullptr;     ///< the ucontext_t of the interrupted code
};
/// Runs in a signal handler on the counted thread, so it may make async-signal-safe calls only.
using OverflowCallback = std::function<void(const Overflow&)>;

struct EventRequest {
  std::string name;             ///< without the component's prefix
  std::uint64_t threshold = 0;  ///< nonzero only if the component can_overflow()
  OverflowCallback callback;
  EventKind statistic = EventKind::counter;  ///< another only in Component::open_statistics()
};

/// The open events of one component in one event set. Each call has a value per event, in order.
class Counters {
 public:
  virtual ~Counters() = default;

  /// Counts from zero.
  virtual void start() = 0;
  /// The counts since start() or zero(). A failure is a status in the value, not an exception.
  virtual void read(std::span<Value> values) = 0;
  /// The same, but takes nothing from a pipe or socket of the program's that has a closed descriptor's
  /// number.
  virtual void read_verified(std::span<Value> values) { read(values); }
  /// Makes the last read the new zero, so that nothing is lost between the two calls.
  virtual void zero() = 0;
  /// Ends the interval; a read() follows at once.
  virtual void stop() {}
  /// Narrows the extremes in `values`, which are the last read's, to what came after the read of `earlier`.
  virtual void narrow(std::span<const Value> /*earlier*/, std::span<Value> /*values*/) const {}
  [[nodiscard]] virtual bool reads_in_user_space() const { return false; }
};

/// For sources that run all the time. They give totals and levels, and this subtracts the counters.
class SampledCounters : public Counters {
 public:
  explicit SampledCounters(std::size_t events) : last_(events), zero_(events) {}

  void start() override;
  void read(std::span<Value> values) override;
  void zero() override { zero_ = last_; }

 protected:
  virtual void sample(std::span<Value> totals) = 0;

 private:
  std::vector<Value> last_;
  std::vector<Value> zero_;
};

/// One object per process, made when it is first needed. The engine calls it under the CatalogLock.
/// Names here have no `component:::` prefix.
class Component {
 public:
  virtual ~Component() = default;

  /// Why it can count nothing here, and what to do; nothing if it can count.
  virtual std::optional<Refused> absence() = 0;
  virtual std::vector<EventInfo> events() = 0;
  /// By default, the one of events() with this name in any letter case. May throw InputError for a
  /// malformed name.
  virtual std::optional<EventInfo> find(std::string_view name);
  /// Takes names as find() returned them. Throws Refused, also for a scope that it cannot honour.
  virtual std::unique_ptr<Counters> open(std::span<const EventRequest> events,
                                         const CountOptions& options) = 0;
  /// The same for statistics of gauges and recorders. By default it reads what open() gives at a period, on
  /// another thread.
  virtual std::unique_ptr<Counters> open_statistics(std::span<const EventRequest> events,
                                                    const CountOptions& options);
  [[nodiscard]] virtual bool can_overflow() const { return false; }
  /// Whether the event, opened for one thread, owes nothing to the others. Only then is it charged to tasks.
  virtual bool is_per_thread(std::string_view /*name*/) { return false; }
};

/// The folder that holds sys/ and proc/: "/", or CATKIT_SYSROOT to inspect a copy from another machine.
const std::filesystem::path& system_root();

}  // namespace catkit
