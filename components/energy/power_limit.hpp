// Setting a RAPL power limit for a while. Nothing else in catkit changes one.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string_view>

#include "catkit/components/energy/guardian.hpp"

namespace catkit {

/// Holds a limit, which binds every process on the zone, and puts the old one back when it is destroyed or
/// the process ends, however that is, or calls exec. A forked child does not share it.
class PowerLimit {
 public:
  /// `name` is a zone, such as `package0`, for its first limit, or a limit's event, such as
  /// `energy:::package0:limit:short_term`. Throws InputError for the name or the number, and Refused if the
  /// limit may not be set or another PowerLimit, in any process, holds it.
  PowerLimit(std::string_view name, double watts);

  void set(double watts);
  [[nodiscard]] double old_watts() const;
  /// False if the zone's limits are switched off, which catkit leaves as it is.
  [[nodiscard]] bool enforced() const;

 private:
  std::filesystem::path file_;
  std::uint64_t old_microwatts_ = 0;
  std::optional<Guardian> guardian_;
};

/// Whether it is the full name of an event that reads a power limit.
bool is_power_limit(std::string_view event);

}  // namespace catkit
