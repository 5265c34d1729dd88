// Minima, maxima, means and sums: of a gauge over an interval, and across the instances of an event.
#pragma once

#include <chrono>
#include <optional>
#include <string_view>

#include "catkit/components/value.hpp"

namespace catkit {

/// How often a gauge is read for its statistics, besides at each read of its event set.
inline constexpr std::chrono::milliseconds sampling_period{10};

/// For min, max, mean and sum, in any letter case.
std::optional<EventKind> statistic_named(std::string_view qualifier);

/// A statistic of several events' values for one interval. Values that are that statistic already are pooled,
/// as if one event had taken all of their samples. It has no number if any instance failed.
class AcrossInstances {
 public:
  explicit AcrossInstances(EventKind statistic)
      : statistic_(statistic), total_(Value::of_no_samples(statistic)) {}

  void add(const Value& instance);
  [[nodiscard]] Value value() const;

 private:
  EventKind statistic_;
  Value total_;
  Value least_run_ = Value::of_integer(0);
  Status failure_ = Status::counted;
  bool all_integers_ = true;
  bool all_pooled_ = true;
  bool all_counters_ = true;
  bool all_gauges_ = true;
};

}  // namespace catkit
