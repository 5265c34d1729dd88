#include <fmt/core.h>

#include <map>

#include "catkit/base/installation.hpp"
#include "catkit/base/text.hpp"
#include "catkit/tools/command/definition.hpp"

namespace catkit {
namespace {

/// Text that groff prints as it is, even at the start of a line, and that can be pasted into a shell.
std::string roff(std::string_view text) {
  const std::map<char, std::string> escapes{{'\\', "\\e"}, {'-', "\\-"}, {'\'', "\\(aq"}, {'\n', " "}};
  std::string escaped = text.starts_with('.') ? "\\&" : "";
  for (const char c : text) escaped += escapes.contains(c) ? escapes.at(c) : std::string(1, c);
  return escaped;
}

std::string bold(std::string_view text) { return "\\fB" + roff(text) + "\\fR"; }
std::string italic(std::string_view text) { return "\\fI" + roff(text) + "\\fR"; }

std::string sentence(const std::string& text) { return roff(text) + (text.ends_with('.') ? "" : "."); }

std::string synopsis(const CommandDefinition& command) {
  auto line = bold(command.name) + " [" + italic("OPTION") + "]...";
  for (const auto& parameter : command.parameters) {
    if (!parameter.positional()) continue;
    const auto form = (parameter.argument == Argument::command ? bold("--") + " " : "") +
                      italic(parameter.names.front()) + (parameter.repeats ? "..." : "");
    line += parameter.required ? " " + form : " [" + form + "]";
  }
  return line;
}

std::string entry(const Parameter& parameter) {
  auto text = ".TP\n" + join(texts_of(parameter.names, parameter.positional() ? italic : bold));
  if (!parameter.positional() && !parameter.placeholder.empty()) text += " " + italic(parameter.placeholder);
  text += "\n" + sentence(parameter.help) + "\n";
  if (!parameter.choices.empty()) text += "One of: " + sentence(join(parameter.choices)) + "\n";
  return text;
}

std::string exit_statuses(const CommandDefinition& command) {
  std::string text;
  for (const auto& [status, meaning] : command.exits)
    text += ".TP\n" + roff(status) + "\n" + sentence(std::string(meaning)) + "\n";
  return text;
}

}  // namespace

std::string manual_page(const CommandDefinition& command, std::span<const std::string> family) {
  std::string arguments;
  std::string options;
  for (const auto& parameter : command.parameters)
    (parameter.positional() ? arguments : options) += entry(parameter);
  std::vector<std::string> others;
  for (const auto& name : family) {
    if (name != command.name) others.push_back(bold(name) + "(1)");
  }
  const auto summary = command.description.substr(0, (command.description + " ").find(". "));
  return fmt::format(
      ".TH {} 1 \"\" \"catkit {}\" \"User Commands\"\n.nh\n.ad l\n"
      ".SH NAME\n{} \\- {}\n.SH SYNOPSIS\n{}\n.SH DESCRIPTION\n{}\n{}.SH OPTIONS\n{}.SH \"EXIT STATUS\"\n{}"
      ".SH \"SEE ALSO\"\n{}\n.PP\nThe whole manual is in {} below the prefix where catkit is installed.\n",
      roff(upper(command.name)), version(), roff(command.name), roff(summary), synopsis(command),
      sentence(command.description), arguments, options, exit_statuses(command), join(others),
      italic("share/doc/catkit"));
}

}  // namespace catkit
