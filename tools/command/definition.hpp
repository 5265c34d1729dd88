// A command's arguments as plain values, and what is generated from them.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "catkit/tools/command/command.hpp"

namespace catkit {

struct Parameter {
  std::vector<std::string> names;  ///< "-o" and "--output", or one such as "SUITE" for a positional argument
  std::string help;
  std::string placeholder;  ///< such as "FILE"; empty for a flag
  Argument argument = Argument::text;
  std::vector<std::string> choices;
  bool repeats = false;
  bool required = false;

  [[nodiscard]] bool positional() const { return !names.front().starts_with('-'); }
};

struct CommandDefinition {
  std::string name;
  std::string description;
  std::vector<Parameter> parameters;
  std::vector<ExitStatus> exits;
};

/// The man page, in groff's man macros. `family` names all of catkit's commands.
std::string manual_page(const CommandDefinition& command, std::span<const std::string> family);

/// What a shell may offer for the last of `typed`, the words after the command's name. The first line is
/// "words", "file", "folder", or "command N" where word N, from 1, begins another command's line.
/// Each further line is a word to offer, a tab, and its meaning.
std::string completions(const CommandDefinition& command, std::span<const std::string> typed);

}  // namespace catkit
