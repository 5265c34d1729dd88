// A baseline: the findings that a project knows of and accepts, each with a reason.
#pragma once

#include <filesystem>
#include <string>

#include "catkit/validate/check/check.hpp"

namespace catkit {

/// Moves the findings that the file accepts to Check::accepted, and notes entries that matched none.
/// Entries name no line, so that they outlast edits to the table. Throws InputError.
/// If `only_pmu` was checked, an entry that could be for another gets no note.
void apply_baseline(const std::filesystem::path& path, const std::string& only_pmu, Check& check);

/// Entries that accept the check's errors, and nothing else.
std::string baseline_text(const Check& check, const std::string& reason);

}  // namespace catkit
