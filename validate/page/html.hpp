// Markup as a type of its own, so that any plain string that enters a page is escaped on the way.
#pragma once

#include <fmt/core.h>

#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "catkit/validate/summary/xml.hpp"

namespace catkit {

struct Html {
  std::string markup;

  [[nodiscard]] bool empty() const { return markup.empty(); }
  Html& operator+=(const Html& more) {
    markup += more.markup;
    return *this;
  }
};

template <typename T>
decltype(auto) as_markup(const T& value) {
  if constexpr (std::is_same_v<T, Html>) {
    return (value.markup);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return xml_escaped(value);
  }
}

/// As fmt::format. `pattern` is markup; of the values, only those of type Html are.
template <typename... Values>
Html html(const char* pattern, const Values&... values) {
  return {fmt::format(fmt::runtime(pattern), as_markup(values)...)};
}

/// `content` in the place of the pattern's `{}`, or nothing if there is no content.
inline Html unless_empty(const char* pattern, const Html& content) {
  return content.empty() ? Html{} : html(pattern, content);
}

/// A word in the colour that the style sheet gives it.
Html tag(std::string_view word);
Html bullets(std::span<const std::string> items, std::size_t most = 12);
/// A table as wide as the page, or nothing if there are no rows.
Html wide_table(std::initializer_list<std::string_view> headings, const Html& rows,
                std::string_view style = "");
/// Goes just before the table that it searches.
Html search_box(std::string_view prompt);

}  // namespace catkit
