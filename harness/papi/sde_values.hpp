// Where an event that was registered through sde_lib.h reads otherwise in PAPI's event sets than in the
// engine. Each call takes an event's full name, and does nothing special for one that was registered in
// another way.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "catkit/harness/papi/sde_collections.hpp"

namespace catkit::papi {

/// What stands in the place of the engine's value, if anything does.
struct SdeReading {
  /// The count, or the address of a fresh copy from malloc; null if there is nothing to copy or no room.
  [[nodiscard]] std::optional<long long> hand_over() const;
  [[nodiscard]] bool is_address() const { return samples || elements; }

  std::optional<long long> since_reset;  ///< if the library has reset its counter since zero_sde()
  std::optional<std::string> samples;
  std::optional<std::vector<CountedElement>> elements;
};

/// `resets_seen` is what zero_sde() last returned.
SdeReading read_sde(std::string_view event, std::uint64_t resets_seen, const Value& value) noexcept;
/// Counting goes on from zero, which empties a counting set.
std::uint64_t zero_sde(std::string_view event);
bool is_sde_writable(std::string_view event);
/// Sets a variable that allows it.
void write_sde(std::string_view event, long long bits);

}  // namespace catkit::papi
