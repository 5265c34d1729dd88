// Runs cat-check on a table that a test writes, and picks its JSON apart.
#pragma once

#include <string>
#include <vector>

#include "catkit/tests/support/commands.hpp"

namespace catkit::test {

struct Checked {
  int status = 0;
  Json json;

  /// Each finding as "SEVERITY RULE PRESET LINE", once however many PMUs share it.
  [[nodiscard]] std::vector<std::string> findings() const;
  /// The messages of all findings, a line each.
  [[nodiscard]] std::string messages() const;
  [[nodiscard]] Json verdict(const std::string& preset) const;
};

Checked check_file(const std::filesystem::path& table, std::vector<std::string> options = {});
Checked check_text(const std::string& text, const std::vector<std::string>& options = {},
                   const std::string& name = "table.csv");

/// The text that `cat-check --convert` writes to `output`, and its notes, a line each.
std::pair<std::string, std::string> converted(const std::string& text, const std::string& input,
                                              const std::string& output);

}  // namespace catkit::test
