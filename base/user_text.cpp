#include "catkit/base/user_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <locale>

namespace catkit {
namespace {

struct LookAlike {
  std::string_view typeset;
  std::string_view plain;
  std::string_view name;
};

constexpr std::array<LookAlike, 14> look_alikes{{{"\u00A0", " ", "a no-break space"},
                                                 {"\u202F", " ", "a no-break space"},
                                                 {"\u3000", " ", "a wide space"},
                                                 {"\u200B", "", "an invisible space"},
                                                 {"\uFEFF", "", "a byte order mark"},
                                                 {"\u2018", "'", "a curly quote"},
                                                 {"\u2019", "'", "a curly quote"},
                                                 {"\u201C", "\"", "a curly quote"},
                                                 {"\u201D", "\"", "a curly quote"},
                                                 {"\u201E", "\"", "a curly quote"},
                                                 {"\u2011", "-", "a typeset hyphen"},
                                                 {"\u2013", "-", "a dash"},
                                                 {"\u2014", "-", "a dash"},
                                                 {"\u2212", "-", "a typeset minus"}}};

bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }

const LookAlike* look_alike_at(std::string_view text) {
  if (is_ascii(text[0])) return nullptr;
  const auto* found =
      std::ranges::find_if(look_alikes, [&](const auto& each) { return text.starts_with(each.typeset); });
  return found == look_alikes.end() ? nullptr : found;
}

/// The text with a "?" for each stray byte, and for each character that is not `allowed`.
template <typename Allowed>
std::string filtered_utf8(std::string_view text, Allowed allowed) {
  using Decoder = std::codecvt<char32_t, char8_t, std::mbstate_t>;
  static const auto& decoder = std::use_facet<Decoder>(std::locale::classic());
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    char32_t code = static_cast<unsigned char>(text[0]);
    const auto* first = reinterpret_cast<const char8_t*>(text.data());
    const auto* next = first + 1;
    char32_t* decoded = nullptr;
    std::mbstate_t state{};
    if (!is_ascii(text[0])) decoder.in(state, first, first + text.size(), next, &code, &code + 1, decoded);
    const auto character = text.substr(0, next - first);
    const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    result += !character.empty() && !surrogate && allowed(code) ? character : "?";
    text.remove_prefix(std::max<std::size_t>(character.size(), 1));
  }
  return result;
}

}  // namespace

std::string_view take_line(std::string_view& text) {
  std::size_t size = 0;
  while (size < text.size() && text[size] != '\n' && text[size] != '\r') ++size;
  const auto line = text.substr(0, size + (text.substr(size, 2) == "\r\n" ? 2 : 1));
  text.remove_prefix(line.size());
  return line;
}

std::string valid_utf8(std::string_view text) {
  return filtered_utf8(text, [](char32_t) { return true; });
}

std::string printable(std::string_view text) {
  return filtered_utf8(text, [](char32_t c) {
    const bool control = (c < ' ' && c != '\n' && c != '\t') || (c >= 0x7F && c <= 0x9F);
    const bool reorders = (c >= 0x202A && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
    return !control && !reorders && c != 0xFFFE && c != 0xFFFF;  // XML cannot hold the last two
  });
}

void warn(std::string_view message) { std::fprintf(stderr, "catkit: %s\n", printable(message).c_str()); }

std::string_view setting(const char* name) {
  const char* value = ::secure_getenv(name);
  return value != nullptr ? value : "";
}

std::string plain_punctuation(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto* found = look_alike_at(text);
    result += found != nullptr ? found->plain : text.substr(0, 1);
    text.remove_prefix(found != nullptr ? found->typeset.size() : 1);
  }
  return result;
}

std::string punctuation_note(std::string_view text) {
  for (; !text.empty(); text.remove_prefix(1)) {
    if (const auto* found = look_alike_at(text))
      return fmt::format(" (it holds {}, as pasted text does; type it again)", found->name);
  }
  return "";
}

std::string inert_in_spreadsheet(std::string_view text) {
  std::string result;
  // Which of these parts the cells depends on the spreadsheet's language and settings.
  bool opens_cell = true;
  for (const char c : text) {
    if (opens_cell && std::string_view("=+-@").find(c) != std::string_view::npos) result += '\'';
    result += c;
    opens_cell = c == ';' || c == '\t' || c == '\r' || c == '\n' || (opens_cell && (c == ' ' || c == '"'));
  }
  return result;
}

}  // namespace catkit
