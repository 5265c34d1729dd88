// What an event read: a number with its status, or a status alone.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>

#include "catkit/base/status.hpp"

namespace catkit {

enum class EventKind : std::uint8_t {
  counter,  ///< grows; its value is the growth over an interval
  gauge,    ///< a level, such as a temperature; never subtracted or added up
  // Statistics of the samples in an interval. Adding two gives that of both intervals.
  minimum,
  maximum,
  mean,
  sum,
  summary,  ///< computed for one interval, as a formula over statistics is; two do not combine
};

constexpr bool is_statistic(EventKind kind) { return kind > EventKind::gauge; }
constexpr bool is_extreme(EventKind kind) { return kind == EventKind::minimum || kind == EventKind::maximum; }

/// For the statistics of samples, also the qualifier that asks for one.
constexpr std::string_view name_of(EventKind kind) {
  constexpr std::array<std::string_view, 7> names{"counter", "gauge", "min", "max", "mean", "sum", "summary"};
  return names[static_cast<std::size_t>(kind)];
}

/// Nanoseconds for which an event was switched on, and for which it was on a counter.
struct CounterTimes {
  std::int64_t enabled = 0;
  std::int64_t running = 0;
};

/// A value keeps the raw count and its times, and scales only when asked for a number. So sums and
/// differences of one event's values are right even when it was multiplexed.
class Value {
 public:
  /// Not scheduled.
  Value() = default;
  static Value missing(Status why) { return {0, {}, {.status = why}}; }
  static Value of_integer(std::int64_t number, EventKind kind = EventKind::counter) {
    return {number, {}, {.status = Status::counted, .kind = kind}};
  }
  static Value of_real(double number, EventKind kind = EventKind::counter) {
    if (!std::isfinite(number)) return missing(Status::undefined);
    return {std::bit_cast<std::int64_t>(number), {}, {.status = Status::counted, .real = true, .kind = kind}};
  }
  /// A count that is extrapolated to the whole of `times.enabled`.
  static Value of_count(std::int64_t count, CounterTimes times) {
    return {count, times, {.status = Status::counted, .extrapolate = true}};
  }
  /// A statistic of no sample, which changes nothing when it is added to another.
  static Value of_no_samples(EventKind statistic) {
    return {0, {}, {.status = Status::no_samples, .kind = statistic}};
  }
  /// A statistic of one sample, or the sample's failure. In a mean it counts `weight` times.
  static Value of_sample(EventKind statistic, const Value& sample, std::int64_t weight = 1);

  [[nodiscard]] Status status() const {
    if (tag_.status != Status::counted || times_.running == times_.enabled) return tag_.status;
    return times_.running <= 0 ? Status::not_scheduled : Status::scaled;
  }
  [[nodiscard]] bool has_number() const { return status() == Status::counted || status() == Status::scaled; }
  [[nodiscard]] bool is_integer() const { return !tag_.real; }
  [[nodiscard]] EventKind kind() const { return tag_.kind; }
  [[nodiscard]] CounterTimes times() const { return has_times() ? times_ : CounterTimes{}; }

  /// The part of the interval that the event spent on a counter.
  [[nodiscard]] double running_share() const {
    if (status() != Status::scaled) return has_number() ? 1 : 0;
    return static_cast<double>(times_.running) / static_cast<double>(times_.enabled);
  }
  [[nodiscard]] std::optional<double> number() const {
    if (!has_number()) return std::nullopt;
    if (kind() == EventKind::mean) return raw() / static_cast<double>(times_.enabled);
    return tag_.extrapolate ? raw() / running_share() : raw();
  }
  /// Exact for a counted integer; otherwise the nearest to number(), if that is within range.
  [[nodiscard]] std::optional<std::int64_t> integer() const {
    if (!has_number()) return std::nullopt;
    if (!tag_.real && (!tag_.extrapolate || status() == Status::counted)) return bits_;
    const double nearest = std::round(number().value_or(0));
    if (std::abs(nearest) >= 0x1p63) return std::nullopt;
    return static_cast<std::int64_t>(nearest);
  }

  /// The same number, which is known to cover only `times.running` and is not extrapolated.
  [[nodiscard]] Value covering(CounterTimes times) const {
    if (!has_times()) return *this;
    Value result = *this;
    result.times_ = times;
    result.tag_.extrapolate = false;
    return result;
  }
  [[nodiscard]] bool extrapolates() const { return tag_.extrapolate; }
  /// The value in another unit.
  [[nodiscard]] Value times_factor(double factor) const {
    Value result = *this;
    result.bits_ = std::bit_cast<std::int64_t>(raw() * factor);
    result.tag_.real = true;
    return result;
  }

  /// Two extremes since one start seldom tell the extreme between them, so each knows which read of its event
  /// set it comes from. The read's number is negated in an extreme of what came after that read.
  [[nodiscard]] std::int64_t read_number() const { return is_extreme(kind()) ? times_.enabled : 0; }
  [[nodiscard]] Value at_read(std::int64_t number) const {
    return is_extreme(kind()) ? Value{bits_, {number, number}, tag_} : *this;
  }
  /// Whether this extreme would stay as it is if `other` were added to it.
  [[nodiscard]] bool outweighs(const Value& other) const;

  /// For values of one event. A sum starts from of_integer(0). A gauge keeps its later value. A difference of
  /// statistics is that of the interval between them, or undefined where they do not tell.
  friend Value operator+(const Value& sum, const Value& later) { return later.combined(sum, 1); }
  friend Value operator-(const Value& later, const Value& earlier) { return later.combined(earlier, -1); }
  Value& operator+=(const Value& later) { return *this = *this + later; }
  /// `*this += later - earlier`, in a few instructions for plain counts.
  void add_interval(const Value& earlier, const Value& later) {
    constexpr auto plain = std::bit_cast<std::uint32_t>(Tag{.status = Status::counted, .extrapolate = true});
    const auto is_plain = [](const Value& value) {
      return std::bit_cast<std::uint32_t>(value.tag_) == plain;
    };
    if (!is_plain(*this) || !is_plain(earlier) || !is_plain(later)) [[unlikely]] {
      *this += later - earlier;
      return;
    }
    bits_ += later.bits_ - earlier.bits_;
    times_.enabled += later.times_.enabled - earlier.times_.enabled;
    times_.running += later.times_.running - earlier.times_.running;
  }

 private:
  struct alignas(4) Tag {
    Status status = Status::not_scheduled;  ///< counted: the times decide
    bool real = false;
    bool extrapolate = false;
    EventKind kind = EventKind::counter;
  };

  Value(std::int64_t bits, CounterTimes times, Tag tag) : times_(times), bits_(bits), tag_(tag) {}

  [[nodiscard]] bool has_times() const { return !is_statistic(kind()) || kind() == EventKind::summary; }
  [[nodiscard]] double raw() const {
    return tag_.real ? std::bit_cast<double>(bits_) : static_cast<double>(bits_);
  }

  [[nodiscard]] Value combined(const Value& other, int sign) const {
    const bool counts = tag_.status == Status::counted && other.tag_.status == Status::counted &&
                        tag_.kind == EventKind::counter && !is_statistic(other.tag_.kind);
    return counts ? added(other, sign) : combined_otherwise(other, sign);
  }
  [[nodiscard]] Value combined_otherwise(const Value& other, int sign) const;
  [[nodiscard]] Value extreme_after(const Value& earlier) const;

  [[nodiscard]] Value added(const Value& other, int sign) const {
    // Unsigned, so that a 64-bit total which wraps still gives the right difference.
    const auto sum = static_cast<std::uint64_t>(bits_) + static_cast<std::uint64_t>(other.bits_) * sign;
    Value result{static_cast<std::int64_t>(sum),
                 {times_.enabled + sign * other.times_.enabled, times_.running + sign * other.times_.running},
                 tag_};
    if (tag_.real || other.tag_.real) {
      result.bits_ = std::bit_cast<std::int64_t>(raw() + sign * other.raw());
      result.tag_.real = true;
    }
    return result;
  }

  CounterTimes times_;  ///< in a statistic both hold the weight of its samples, or its read_number()
  std::int64_t bits_ = 0;
  Tag tag_;
};

}  // namespace catkit
