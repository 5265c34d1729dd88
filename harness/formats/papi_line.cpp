#include "catkit/harness/formats/papi_line.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/harness/presets/standard.hpp"

namespace catkit {
namespace {

using Fields = std::span<const std::string_view>;

bool is_text_keyword(std::string_view field) {
  const auto keyword = upper(field);
  return keyword == "NOTE" || keyword == "LDESC" || keyword == "SDESC";
}

void add_line_fault(PapiDefinition& definition, const std::string& rule, const std::string& message,
                    Severity severity = Severity::error) {
  definition.faults.push_back({.severity = severity, .rule = rule, .message = message});
}

/// Moves the terms from the front of `fields` into the definition.
void take_terms(Fields& fields, PapiDefinition& definition) {
  auto& terms = definition.arithmetic.terms;
  for (; !fields.empty() && !is_text_keyword(fields[0]); fields = fields.subspan(1)) {
    const auto comment = fields[0].find('#');
    const auto term = trim(fields[0].substr(0, comment));
    if (!term.empty() && !is_papi_word(term))
      throw InputError(
          fmt::format("other text has run into the term \"{:.100}\"{}", term, punctuation_note(term)));
    if (!term.empty()) terms.emplace_back(term);
    if (comment != std::string_view::npos) {
      add_line_fault(definition, "trailing-comment",
                     "PAPI takes the comment for part of the definition; give it a line of its own");
      fields = {};
      return;
    }
    if (term.empty())
      add_line_fault(definition, "malformed-line",
                     "PAPI ignores everything after a field that holds only spaces");
  }
}

/// PAPI drops one pair of any matching punctuation.
std::string_view without_delimiters(std::string_view text) {
  if (text.size() < 2 || std::ispunct(static_cast<unsigned char>(text[0])) == 0) return text;
  const auto bracket = std::string_view("(<{[").find(text[0]);
  const bool closed =
      text.back() == text[0] || (bracket != std::string_view::npos && text.back() == ")>}]"[bracket]);
  return closed ? text.substr(1, text.size() - 2) : text;
}

/// The inverse of note_of(), as far as a note keeps things apart.
void read_note(std::string_view note, Preset& preset) {
  for (std::size_t i = 1; i < evidence_names.size(); ++i) {
    const auto mark = fmt::format("[{}]", evidence_names[i]);
    if (!note.starts_with(mark)) continue;
    preset.evidence = static_cast<Evidence>(i);
    note = trim(note.substr(mark.size()));
  }
  for (constexpr std::string_view mark = "[if "; note.starts_with(mark);) {
    const auto equals = note.find('=');
    const auto end = note.find(']');
    if (end == std::string_view::npos || equals > end) break;
    preset.conditions[std::string(note.substr(mark.size(), equals - mark.size()))] =
        note.substr(equals + 1, end - equals - 1);
    note = trim(note.substr(end + 1));
  }
  if (!note.empty()) preset.caveats.emplace_back(note);
}

std::string note_of(const Preset& preset) {
  std::vector<std::string> parts;
  if (preset.evidence != Evidence::unstated) parts.push_back(fmt::format("[{}]", name_of(preset.evidence)));
  for (const auto& [name, value] : preset.conditions) parts.push_back(fmt::format("[if {}={}]", name, value));
  if (!preset.caveats.empty()) parts.push_back(join(preset.caveats, "; "));
  return join(parts, " ");
}

void take_texts(Fields fields, PapiDefinition& definition) {
  while (!fields.empty()) {
    const auto keyword = upper(fields[0]);
    const auto end = std::find_if(fields.begin() + 1, fields.end(), is_text_keyword);
    const std::vector<std::string> pieces(fields.begin() + 1, end);
    fields = {end, fields.end()};
    auto text = join(pieces);
    const auto quote = text.starts_with('"') || text.starts_with('\'') ? text.rfind(text[0]) : 0;
    if (const auto rest = trim(std::string_view(text).substr(quote > 0 ? quote + 1 : text.size()));
        rest.starts_with('#') || rest.starts_with(", #")) {
      add_line_fault(definition, "trailing-comment",
                     fmt::format("PAPI knows no comment after a definition, here after the {}", keyword),
                     Severity::warning);
      text.resize(quote + 1);
    } else if (pieces.size() > 1) {
      add_line_fault(definition, "comma-in-text",
                     fmt::format("PAPI ends the {} at its first comma, quoted or not", keyword),
                     Severity::warning);
    }
    const auto bare = without_delimiters(text);
    if (keyword == "NOTE") {
      read_note(bare, definition.preset);
    } else {
      (keyword == "LDESC" ? definition.preset.description : definition.preset.summary) = bare;
    }
  }
}

void read_fields(Fields fields, PapiDefinition& definition) {
  const auto take = [&](std::string_view what) {
    if (fields.empty() || fields[0].empty()) throw InputError(fmt::format("the line has no {}", what));
    const auto field = fields[0];
    fields = fields.subspan(1);
    return std::string(field);
  };
  auto& name = definition.preset.name;
  name = take("name");
  if (!is_papi_word(name))
    throw InputError(
        fmt::format("other text has run into the name \"{:.100}\"{}", name, punctuation_note(name)));
  if (is_standard_preset(name)) name = upper(name);
  auto& arithmetic = definition.arithmetic;
  arithmetic.kind = upper(take("kind, such as NOT_DERIVED"));
  if (std::ranges::count(papi_kinds(), arithmetic.kind) == 0) {
    throw InputError(fmt::format("\"{:.100}\" is no kind of definition{}", arithmetic.kind,
                                 suggestion(arithmetic.kind, papi_kinds())));
  }
  if (takes_formula(arithmetic.kind)) arithmetic.formula = take("formula");
  take_terms(fields, definition);
  if (arithmetic.terms.empty()) throw InputError("the line has no term");
  take_texts(fields, definition);
}

void check_term_list(PapiDefinition& definition) {
  const auto& terms = definition.arithmetic.terms;
  if (terms.size() > papi_most_terms) {
    add_line_fault(definition, "too-many-terms",
                   fmt::format("the definition has {} terms, and PAPI reads the first {}", terms.size(),
                               papi_most_terms));
  }
  // Only the line can show a name that is listed twice. That can be a way to give it a weight.
  std::set<std::string> seen;
  for (const auto& term : terms) {
    if (seen.insert(term).second) continue;
    add_line_fault(definition, "same-encoding-twice", fmt::format("{} is listed twice", term),
                   Severity::warning);
    definition.faults.back().term = term;
  }
}

void append_text(std::string& line, std::string_view keyword, std::string text) {
  // The quotes only keep PAPI from trimming other punctuation; they protect no comma.
  for (char& c : text)
    c = c == ',' ? ';' : c == '"' ? '\'' : std::iscntrl(static_cast<unsigned char>(c)) != 0 ? ' ' : c;
  text = inert_in_spreadsheet(text);
  const auto used = line.size() + keyword.size() + 4;
  if (text.empty() || used >= papi_longest_line) return;
  auto length = std::min(text.size(), papi_longest_line - used);
  while (length > 0 && (text[length] & 0xC0) == 0x80) --length;  // not inside a UTF-8 sequence
  line += fmt::format(",{},\"{}\"", keyword, text.substr(0, length));
}

}  // namespace

std::vector<std::string_view> papi_fields(std::string_view line) {
  std::vector<std::string_view> fields;
  for (const auto field : split(line, ',')) {
    if (!field.empty()) fields.push_back(trim(field));
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
  return fields;
}

bool opens_papi_block(std::string_view keyword) {
  return equal_ignoring_case(keyword, "CPU") ||
         std::ranges::count(standard_presets().components, lower(keyword)) > 0;
}

bool is_papi_definition(std::string_view keyword) {
  return equal_ignoring_case(keyword, "PRESET") || equal_ignoring_case(keyword, "EVENT");
}

bool is_papi_word(std::string_view text) {
  const auto allowed = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("_.:=+-").find(c) != std::string_view::npos;
  };
  const auto word = upper(text);
  return !text.empty() && std::ranges::all_of(text, allowed) && !is_text_keyword(text) && word != "PRESET" &&
         std::ranges::count(papi_kinds(), word) == 0;
}

PapiDefinition read_papi_definition(Fields fields) {
  PapiDefinition definition;
  std::string rule = "malformed-line";
  try {
    read_fields(fields, definition);
    check_term_list(definition);
    rule = definition.arithmetic.formula.find_first_of("%^") == std::string::npos ? "bad-formula"
                                                                                  : "misread-formula";
    definition.preset.formula = formula_of(definition.arithmetic, definition.faults);
  } catch (const InputError& error) {
    add_line_fault(definition, rule, error.what());
    definition.readable = false;
  }
  return definition;
}

std::string papi_line(const Preset& preset) {
  const auto is_plain = [](const std::string& word) {
    return is_papi_word(word) && inert_in_spreadsheet(word) == word;
  };
  if (!is_plain(preset.name)) throw InputError("PAPI cannot read its name");
  const auto arithmetic = papi_arithmetic(preset.formula);
  auto line = fmt::format("{},{},{}", is_standard_preset(preset.name) ? "PRESET" : "EVENT", preset.name,
                          arithmetic.kind);
  if (!arithmetic.formula.empty()) line += "," + arithmetic.formula;
  for (const auto& term : arithmetic.terms) {
    if (!is_plain(term)) throw InputError(fmt::format("PAPI cannot read the term \"{}\"", term));
    line += "," + term;
  }
  if (line.size() > papi_longest_line)
    throw InputError(
        fmt::format("its line is longer than the {} characters that PAPI reads", papi_longest_line));
  append_text(line, "NOTE", note_of(preset));
  append_text(line, "SDESC", preset.summary);
  append_text(line, "LDESC", preset.description);
  return line;
}

}  // namespace catkit
