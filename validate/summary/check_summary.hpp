// The result of cat-check, for a terminal, a program, a CI server or a pull request.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/validate/check/check.hpp"

namespace catkit {

/// `file:line:` lines, verdicts and a summary; with `coverage`, also the presets that each PMU lacks.
std::string check_text(const Check& check, bool coverage);
nlohmann::ordered_json check_json(const Check& check);
/// A suite for each PMU and a case for each preset. What could not be checked is skipped, never passed.
std::string check_junit(const Check& check);
std::string check_markdown(const Check& check);

/// One fault, however many PMUs share its line and presets share in it.
struct FindingGroup {
  Finding first;
  std::vector<std::string> pmus;
};
std::vector<FindingGroup> grouped(const std::vector<Finding>& findings);

/// The lines that go under a verdict: kernels, cause, right formula and caveats.
std::vector<std::string> verdict_details(const PresetVerdict& verdict);
/// Such as "3 errors, 1 warning; 2 PMUs checked, 1 unchecked".
std::string check_totals(const Check& check);
/// Such as "12 documented, 3 measured".
std::string evidence_totals(const PmuCoverage& pmu);

}  // namespace catkit
