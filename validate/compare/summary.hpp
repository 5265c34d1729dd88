// A comparison in words, and as JSON.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "catkit/validate/compare/comparison.hpp"

namespace catkit {

/// Where counts came from, and what they can prove.
struct SourceNote {
  bool hardware = false;
  std::string headline;
  std::string detail;

  bool operator==(const SourceNote&) const = default;
};
SourceNote source_note(const Recording& recording);

/// "1 odd node among 64 recordings". Empty if no two nodes could be compared.
std::string comparison_headline(const Comparison& comparison);

/// A line for each reason why nodes could not be compared.
std::vector<std::string> uncompared_lines(const Comparison& comparison);

/// The tolerance that the user gave. Empty if each quantity has its own.
std::string tolerance_note(const LoadOptions& options);

/// The first few names, and how many more there are.
std::string some_nodes(NodeList nodes);

std::string comparison_text(const Comparison& comparison);
nlohmann::ordered_json comparison_json(const Comparison& comparison);

}  // namespace catkit
