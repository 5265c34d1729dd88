// Text as people and their editors leave it, and how it stays text on its way out.
#pragma once

#include <string>
#include <string_view>

namespace catkit {

/// Removes the first line from `text` and returns it, with its LF, CR or CRLF.
std::string_view take_line(std::string_view& text);

/// The text with a "?" for each byte that is not part of UTF-8.
std::string valid_utf8(std::string_view text);

/// Undoes what word processors and web pages do to spaces, quotes and hyphens.
std::string plain_punctuation(std::string_view text);

/// For the end of a message: names the first character that plain_punctuation() would change, if any.
std::string punctuation_note(std::string_view text);

/// Replaces control characters but tab and newline, so that a user's text cannot drive a terminal.
std::string printable(std::string_view text);

/// Writes "catkit: " and the message, made printable, as a line on standard error.
void warn(std::string_view message);

/// A variable of the environment; empty if it is not set, or if the program has gained privileges.
std::string_view setting(const char* name);

/// The text with an apostrophe wherever a spreadsheet could take what follows for a formula.
std::string inert_in_spreadsheet(std::string_view text);

}  // namespace catkit
