// Splitting, comparing, listing and suggesting names.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace catkit {

std::string_view trim(std::string_view text);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
bool equal_ignoring_case(std::string_view a, std::string_view b);

/// Every field, empty ones too, untrimmed.
std::vector<std::string_view> split(std::string_view text, char separator);
/// The runs of text between white space.
std::vector<std::string_view> words(std::string_view text);
std::string join(std::span<const std::string> parts, std::string_view separator = ", ");

/// Appends `text` unless the list has it.
void add_once(std::vector<std::string>& list, const std::string& text);

/// What `change` gives for each item.
template <typename Items, typename Change>
auto transformed(const Items& items, Change change) {
  std::vector<std::decay_t<decltype(std::invoke(change, *std::begin(items)))>> results;
  results.reserve(std::size(items));
  for (const auto& item : items) results.push_back(std::invoke(change, item));
  return results;
}

/// The same as texts, such as of a member that holds each item's name.
template <typename Items, typename Text = std::identity>
std::vector<std::string> texts_of(const Items& items, Text text_of = {}) {
  return transformed(items, [&](const auto& item) { return std::string(std::invoke(text_of, item)); });
}

/// The first item with this name in any letter case; null if there is none.
template <typename Items, typename Text = std::identity>
auto find_ignoring_case(const Items& items, std::string_view name, Text text_of = {})
    -> decltype(&*std::begin(items)) {
  for (const auto& item : items) {
    if (equal_ignoring_case(std::invoke(text_of, item), name)) return &item;
  }
  return nullptr;
}

/// The text under `key`, or `otherwise` if there is none.
std::string text_at(const std::map<std::string, std::string>& texts, const std::string& key,
                    const std::string& otherwise = "");

/// The first word after "key:" in a file such as /proc/cpuinfo or /proc/self/status; empty if there is none.
std::string_view proc_field(std::string_view text, std::string_view key);

/// A finite decimal number that fills the whole text, in any locale.
std::optional<double> parse_number(std::string_view text);

/// Decimal, or hexadecimal after 0x.
std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base = 10);

/// `; did you mean "NAME"?` for the nearest of `valid`, or nothing if `valid` is empty.
std::string suggestion(std::string_view name, std::span<const std::string> valid);

}  // namespace catkit
