// Totals that a device brings up to date only now and then, and what their growth over a short time is worth.
#pragma once

#include <chrono>

#include "catkit/components/value.hpp"

namespace catkit {

struct Stepping {
  std::chrono::nanoseconds period{};  ///< zero for a total that is always up to date
  bool zero_is_missing = false;       ///< an interval that saw no step has no number

  explicit operator bool() const { return period.count() != 0; }

  /// Growth can be off by one step, so unless that is under 5% it is an estimate. Judge a whole interval,
  /// after all adding and subtracting. Its times give its length; growth that has none stays as it is.
  [[nodiscard]] Value judged(const Value& growth) const;
};

/// RAPL's meters, on Intel and on AMD.
inline constexpr Stepping rapl_stepping{std::chrono::milliseconds(1)};

}  // namespace catkit
