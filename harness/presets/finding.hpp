// A fault or a doubt in a preset table.
#pragma once

#include <string>
#include <string_view>

#include "catkit/base/error.hpp"

namespace catkit {

enum class Severity {
  error,    ///< provable from the table, the event lists or the readings
  warning,  ///< doubtful, or harmless to the value
};
constexpr std::string_view name_of(Severity severity) {
  return severity == Severity::error ? "error" : "warning";
}

struct Finding {
  Severity severity = Severity::error;
  std::string rule;
  std::string pmu;     ///< empty for a finding about the file
  std::string preset;  ///< likewise
  Location where;
  std::string message;
  std::string term;  ///< the event at fault, where there is one; with no preset, the start of the line
};

}  // namespace catkit
