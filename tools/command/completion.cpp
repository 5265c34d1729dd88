#include <algorithm>

#include "catkit/base/installation.hpp"
#include "catkit/tools/command/definition.hpp"

namespace catkit {
namespace {

const Parameter* option_named(const CommandDefinition& command, std::string_view name) {
  const auto found = std::ranges::find_if(command.parameters, [&](const Parameter& parameter) {
    return !parameter.positional() && std::ranges::count(parameter.names, name) > 0;
  });
  return found == command.parameters.end() ? nullptr : &*found;
}

std::string option_offers(const CommandDefinition& command) {
  std::string lines = "words\n";
  for (const auto& parameter : command.parameters) {
    if (parameter.positional()) continue;
    for (const auto& name : parameter.names) lines += name + "\t" + parameter.help + "\n";
  }
  return lines;
}

std::string shipped_suite_offers() {
  std::string lines;
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(data_folder() / "suites", absent)) {
    if (entry.path().extension() == ".toml") lines += entry.path().stem().string() + "\tshipped suite\n";
  }
  return lines;
}

std::string value_offers(const Parameter* parameter) {
  std::string lines = "words\n";
  if (parameter == nullptr) return lines;
  if (parameter->argument == Argument::file) return "file\n";
  if (parameter->argument == Argument::folder) return "folder\n";
  if (parameter->argument == Argument::suite) return "file\n" + shipped_suite_offers();
  for (const auto& choice : parameter->choices) lines += choice + "\t\n";
  return lines;
}

}  // namespace

std::string completions(const CommandDefinition& command, std::span<const std::string> typed) {
  // No command has more than one positional argument.
  const auto found = std::ranges::find_if(command.parameters, &Parameter::positional);
  const auto* positional = found == command.parameters.end() ? nullptr : &*found;
  bool options_ended = false;
  for (std::size_t i = 0; i < typed.size(); ++i) {
    const auto& word = typed[i];
    const bool last = i + 1 == typed.size();
    if (options_ended || !word.starts_with('-')) {
      if (positional != nullptr && positional->argument == Argument::command)
        return "command " + std::to_string(i + 1) + "\n";
    } else if (last) {
      const auto equals = word.find('=');
      if (equals == std::string::npos) return option_offers(command);
      return value_offers(option_named(command, word.substr(0, equals)));
    } else if (const auto* option = option_named(command, word); option && !option->placeholder.empty()) {
      if (++i + 1 == typed.size()) return value_offers(option);
    } else {
      options_ended = word == "--";
    }
  }
  return positional != nullptr ? value_offers(positional) : option_offers(command);
}

}  // namespace catkit
