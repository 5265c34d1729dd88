// Putting definitions into an existing papi_events.csv, and leaving the rest of its text as it is.
#pragma once

#include <optional>
#include <string_view>

#include "catkit/harness/formats/export/export.hpp"

namespace catkit {

/// `old_text` with the presets of `changes` in place of their namesakes. A PMU that shares a line keeps it.
ExportedTable updated_papi_csv(std::string_view old_text, const PresetTable& changes,
                               const std::optional<EventCatalogue>& catalogue);

}  // namespace catkit
