// Where an event that was registered through sde_lib.h reads otherwise in PAPI's event sets than in the
// engine. Each call takes an event's full name, and does nothing special for one that was registered in
// another way.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "catkit/components/value.hpp"

namespace catkit::papi {

/// What to hand over in place of the engine's value: the address of a copy, or a count since the library's
/// own reset if there has been one since zero_sde() returned `resets_seen`.
std::optional<long long> sde_value(std::string_view event, std::uint64_t resets_seen,
                                   const Value& value) noexcept;
bool is_sde_address(std::string_view event);
/// Counting goes on from zero, which empties a counting set.
std::uint64_t zero_sde(std::string_view event);
bool is_sde_writable(std::string_view event);
/// Sets a variable that allows it.
void write_sde(std::string_view event, long long bits);

}  // namespace catkit::papi
