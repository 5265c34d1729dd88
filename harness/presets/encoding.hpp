// Raw encodings of events, as tables and recordings spell them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace catkit {

/// One spelling for "r1c7", "r01C7" and "cpu/config=0x1c7/". Nothing for any other form, such as
/// "cpu/event=0xc7,umask=1/", which takes the PMU's format files to compare.
std::optional<std::string> plain_encoding(std::string_view encoding);

}  // namespace catkit
