// Lists and counts as they read in a one-line remark.
#pragma once

#include <fmt/core.h>

#include <span>
#include <string>

#include "catkit/base/text.hpp"

namespace catkit {

inline std::string first_few(std::span<const std::string> names) {
  constexpr std::size_t shown = 3;
  if (names.size() <= shown + 1) return join(names);
  return fmt::format("{} and {} more", join(names.first(shown)), names.size() - shown);
}

inline std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace catkit
