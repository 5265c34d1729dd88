// How far `.rept` multiplies assembly text, told without assembling it.
#pragma once

#include <string_view>

namespace catkit {

/// The statements that the text's `.rept` blocks expand to. Those that it takes an assembler to count, as
/// with a symbol, a macro or a condition, are left out.
double repeated_statements(std::string_view text, std::string_view arch);

}  // namespace catkit
