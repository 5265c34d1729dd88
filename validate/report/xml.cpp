#include "catkit/validate/report/xml.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "catkit/base/text.hpp"

namespace catkit {

std::string xml_escaped(std::string_view text) {
  // A table need not be UTF-8, and XML must be. The JSON library replaces what is not.
  using nlohmann::json;
  auto valid = json::parse(json(printable(text)).dump(-1, ' ', false, json::error_handler_t::replace))
                   .get<std::string>();
  std::string out;
  for (const char c : valid) {
    const bool special = std::string_view("<>&\"'").find(c) != std::string_view::npos;
    out += special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return out;
}

}  // namespace catkit
