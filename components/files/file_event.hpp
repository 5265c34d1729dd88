// An event that is a number in a file: where the number is, and how it behaves.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>

#include "catkit/components/component.hpp"

namespace catkit {

/// Nanoseconds for which a meter that is `never_still` may be. RAPL moves about once a millisecond.
inline constexpr std::int64_t longest_standstill = 50'000'000;

struct FileEvent {
  EventInfo info;  ///< with a formula, the rest is not used
  std::filesystem::path file;
  /// In a table, the number is in the line that starts with `row` and a colon. Otherwise it is the whole
  /// file.
  std::string row;
  std::size_t column = 0;

  /// The value is the number times `multiplier`, or over `divisor`. `NAME:raw` leaves both out.
  std::int64_t multiplier = 1;
  double divisor = 1;
  std::string raw_unit;

  /// A counter of microjoules that starts again from zero on reaching this; 0 if it is not known where.
  /// Any other counter that falls was reset.
  std::optional<std::uint64_t> wraps_at;
  /// Such a counter is a fake if it stands still, as it does in some virtual machines.
  bool never_still = false;
  /// A counter that stays at this number, or at 2^64 - 1, once it gets there.
  std::optional<std::uint64_t> stops_at;
  /// The number is void unless this file holds 0.
  std::filesystem::path fault_file;

  std::string if_denied;  ///< what the user can do
  bool listed = true;     ///< false for a second name
};

}  // namespace catkit
