// perf's syntax for events given by their bits: `event=0x3c,umask=1`, `r1c7` and `mem:0x1000/8:w`.
#pragma once

#include <optional>
#include <string_view>

#include "catkit/components/perf/event.hpp"

namespace catkit {

/// Later terms replace earlier ones. Throws InputError.
ConfigWords encode_terms(const SysfsPmu& pmu, std::string_view terms);

/// What follows `mem:`. Throws InputError.
PerfEvent parse_breakpoint(std::string_view text);

/// Takes a trailing `:u`, `:k` or `:uk` off a name; after a slash the colon is optional.
std::optional<Mode> take_mode(std::string_view& name);

/// Takes a trailing `:cpu=N` off a name. Throws InputError.
std::optional<int> take_cpu(std::string_view& name);

}  // namespace catkit
