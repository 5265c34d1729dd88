// How tables and recordings spell an event's raw encoding and its modifiers.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace catkit {

/// One spelling for "r1c7", "r01C7", "cpu/config=0x1c7/" and "cpu/event=0xc7,umask=1/". `core_type` may stand
/// for "cpu". Nothing for any other form, or for a field whose place depends on the PMU.
std::optional<std::string> plain_encoding(std::string_view encoding, std::string_view core_type = "");

/// Whether they have the same plain form or, with none, the same text.
bool same_encoding(std::string_view a, std::string_view b);

/// Whether the name says how to count, as "cycles:k" and "UOPS:c=1" do.
bool has_modifier(std::string_view name);

}  // namespace catkit
