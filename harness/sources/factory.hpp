// Chooses the source and the core for each suite. No other code asks which source it has.
#pragma once

#include "catkit/harness/run/source.hpp"

namespace catkit {

/// `name` is one of source_names.
SourceName source_named(std::string_view name);

/// One plan for each source that the suites need, and on a hybrid CPU for each core type.
/// Throws Unavailable if a source cannot count here.
std::vector<RunPlan> plan_runs(std::span<const std::string> suites, const RunOptions& options);

std::unique_ptr<Source> make_source(const RunPlan& plan, const RunOptions& options);

}  // namespace catkit
