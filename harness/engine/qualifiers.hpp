// Names that end in a statistic qualifier (:min, :max, :mean or :sum), and the patterns that these allow.
#pragma once

#include <optional>
#include <string_view>

#include "catkit/harness/engine/names.hpp"

namespace catkit {

/// Nothing unless the name is a qualifier after an event that `find` knows, or after a pattern that matches
/// some. Throws InputError for a statistic that means nothing. Hold the CatalogLock.
std::optional<Event> qualified_event(std::string_view name, std::optional<Event> (*find)(std::string_view));

/// For a name that is neither an event nor a formula: whether its star was meant as a wildcard.
bool looks_like_pattern(std::string_view name);
[[noreturn]] void refuse_pattern(std::string_view name);

}  // namespace catkit
