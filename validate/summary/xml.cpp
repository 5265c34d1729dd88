#include "catkit/validate/summary/xml.hpp"

#include <fmt/core.h>

#include "catkit/base/user_text.hpp"

namespace catkit {

std::string xml_escaped(std::string_view text) {
  std::string out;
  for (const char c : printable(text)) {
    const bool special = std::string_view("<>&\"'").find(c) != std::string_view::npos;
    out += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return out;
}

}  // namespace catkit
