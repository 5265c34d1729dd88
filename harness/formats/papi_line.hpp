// One definition in PAPI's CSV: PRESET or EVENT, a name, the arithmetic, and then texts.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/harness/formats/papi_formula.hpp"
#include "catkit/harness/presets/table.hpp"

namespace catkit {

/// PAPI reads a line into LINE_MAX bytes, and takes the rest for another line.
inline constexpr std::size_t papi_longest_line = 2047;

struct PapiDefinition {
  Preset preset;  ///< its formula's names are the line's terms, in order, and then the clock rate
  PapiArithmetic arithmetic;
  std::vector<Finding> faults;  ///< with no PMU, preset or place
  bool readable = true;         ///< if not, the last fault says why
};

/// The fields as PAPI splits them: at every comma, trimmed. It skips an empty field but not a blank one.
std::vector<std::string_view> papi_fields(std::string_view line);

/// These take a line's first field, in any letter case.
bool opens_papi_block(std::string_view keyword);
bool is_papi_definition(std::string_view keyword);

/// `fields` are those after the keyword.
PapiDefinition read_papi_definition(std::span<const std::string_view> fields);

/// Whether the text can stand as one term or name in a line.
bool is_papi_word(std::string_view text);

/// The line, with no line end. Evidence, conditions and caveats go into its NOTE. Throws InputError, with the
/// cause.
std::string papi_line(const Preset& preset);

}  // namespace catkit
