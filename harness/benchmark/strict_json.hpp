// Google Benchmark's JSON report, made readable by any JSON parser.
#pragma once

#include <string>
#include <string_view>

namespace catkit::hooks {

/// Puts null for NaN and Infinity.
std::string strict_json(std::string_view report);

}  // namespace catkit::hooks
