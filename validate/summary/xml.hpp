// Keeping a user's text as text in XML and HTML.
#pragma once

#include <string>
#include <string_view>

namespace catkit {

/// Safe between tags and in a quoted attribute.
std::string xml_escaped(std::string_view text);

}  // namespace catkit
