// Splitting, comparing and suggesting names.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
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

/// A finite decimal number that fills the whole text, in any locale.
std::optional<double> parse_number(std::string_view text);

/// Decimal, or hexadecimal after 0x.
std::optional<std::uint64_t> parse_unsigned(std::string_view text, int base = 10);

/// `; did you mean "NAME"?` for the nearest of `valid`, or nothing if `valid` is empty.
std::string suggestion(std::string_view name, std::span<const std::string> valid);

}  // namespace catkit
