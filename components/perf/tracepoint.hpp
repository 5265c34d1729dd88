// Kernel tracepoints, named `subsystem:event`, whose numbers tracefs gives.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "catkit/components/perf/event.hpp"

namespace catkit {

/// `root` holds sys/. Nothing also for one that this user may not look up.
std::optional<PerfEvent> find_tracepoint(const std::filesystem::path& root, std::string_view name);

/// The denial, if the name is spelt as tracepoints are and this user may not see whether it is one.
std::optional<Refused> hidden_tracepoint(const std::filesystem::path& root, std::string_view name);

}  // namespace catkit
