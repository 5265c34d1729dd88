// What cat-run prints.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>

#include "catkit/tools/workflow/measure_and_fit.hpp"

namespace catkit {

std::string summary_text(const FittedRun& run);

/// "source", "pmu" and "recording" are those of the first run; "runs" has them for each.
nlohmann::ordered_json summary_json(std::span<const FittedRun> runs);

}  // namespace catkit
