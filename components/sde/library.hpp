// Software-defined events: what a library calls to publish counts of its own as `sde:::LIBRARY::EVENT`.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "catkit/components/value.hpp"

namespace catkit::sde {

template <typename Number>
Value value_of(Number number, EventKind kind) {
  static_assert(std::is_arithmetic_v<Number>, "an event's value is an integer or a floating-point number");
  if constexpr (std::is_integral_v<Number>) {
    const auto bits = static_cast<std::int64_t>(number);
    // A counter's growth is right whatever its total, but a level would read as negative.
    if (std::is_unsigned_v<Number> && bits < 0 && kind != EventKind::counter)
      return Value::missing(Status::saturated);
    return Value::of_integer(bits, kind);
  } else {
    return Value::of_real(static_cast<double>(number), kind);
  }
}

/// A number that any thread may change. Copies share it, and it stays usable after its event has gone.
template <typename Number = std::int64_t>
class Counter {
 public:
  void add(Number amount = 1) const { cell_->number.fetch_add(amount, std::memory_order_relaxed); }
  /// For a gauge. A counter that is set back shows a negative growth.
  void set(Number level) const { cell_->number.store(level, std::memory_order_relaxed); }
  [[nodiscard]] Number total() const { return cell_->number.load(std::memory_order_relaxed); }

 private:
  struct alignas(64) Cell {
    std::atomic<Number> number = 0;
  };
  std::shared_ptr<Cell> cell_ = std::make_shared<Cell>();
};

struct Slot;

/// Takes samples from any thread, and stores none: each goes into the statistics that are being counted.
/// It stays usable after its event has gone.
class Recorder {
 public:
  template <typename Number>
  void record(Number sample) const {
    record(value_of(sample, EventKind::gauge));
  }
  void record(const Value& sample) const;

 private:
  friend class Library;
  std::shared_ptr<Slot*> slot_ = std::make_shared<Slot*>();
};

/// Whether a source that is still registered when the process exits can be read for cat-stat.
enum class AtExit : std::uint8_t {
  readable,
  readable_first,  ///< until static objects are destroyed
  gone,
};

/// Owns its events: when it is destroyed, as when its shared library is unloaded, nothing reads them again.
/// So declare it after the variables that it reads. Any thread may call it. An event is a counter or a gauge.
/// The calls throw InputError for a name that is taken, unknown or malformed.
class Library {
 public:
  explicit Library(std::string name);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;
  ~Library();

  template <typename Number = std::int64_t>
  Counter<Number> counter(std::string_view name, EventKind kind = EventKind::counter) {
    Counter<Number> counter;
    numbers(name, kind, AtExit::readable, [counter] { return counter.total(); });
    return counter;
  }

  /// Other threads may read the variable at any time.
  template <typename Number>
  void variable(std::string_view name, const Number* variable, EventKind kind = EventKind::counter,
                AtExit at_exit = AtExit::readable) {
    numbers(name, kind, at_exit, [variable] {
      Number number{};
      __atomic_load(variable, &number, __ATOMIC_RELAXED);
      return number;
    });
  }
  template <typename Number>
  void variable(std::string_view name, const std::atomic<Number>* variable,
                EventKind kind = EventKind::counter) {
    numbers(name, kind, AtExit::readable, [variable] { return variable->load(std::memory_order_relaxed); });
  }

  /// `read` returns a number. Any thread may call it, one at a time. It must not use event sets or register
  /// events, nor wait for a thread that does.
  template <typename Read>
  void callback(std::string_view name, Read read, EventKind kind = EventKind::counter) {
    numbers(name, kind, AtExit::readable_first, std::move(read));
  }
  /// The same for values of that kind, which can be a status.
  void values(std::string_view name, EventKind kind, AtExit at_exit, std::function<Value()> read);

  Recorder recorder(std::string_view name);

  /// Makes the group if need be. Its value is the minimum, maximum, mean or sum of its members' values.
  void add_to_group(std::string_view group, EventKind statistic, std::string_view member);
  void describe(std::string_view name, std::string description);
  /// Waits for a read in progress.
  void remove(std::string_view name);
  [[nodiscard]] bool has(std::string_view name) const;

 private:
  template <typename Read>
  void numbers(std::string_view name, EventKind kind, AtExit at_exit, Read read) {
    using Number = std::remove_cvref_t<decltype(read())>;
    values(name, kind, at_exit, [read = std::move(read), kind, total = std::uint64_t{}]() mutable {
      static_cast<void>(total);  // only a narrow counter uses it, and clang would warn for the others
      const Number number = read();
      if constexpr (std::is_unsigned_v<Number> && sizeof(Number) < sizeof total) {
        total += static_cast<Number>(number - total);  // a narrow counter wraps
        if (kind == EventKind::counter) return value_of(total, kind);
      }
      return value_of(number, kind);
    });
  }
  [[nodiscard]] std::string full_name(std::string_view event) const;

  std::string name_;
};

}  // namespace catkit::sde
