#include "catkit/tools/command/command.hpp"

#include <unistd.h>

#include <CLI/CLI.hpp>
#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <iostream>
#include <nlohmann/json.hpp>

#include "catkit/base/error.hpp"
#include "catkit/base/installation.hpp"
#include "catkit/base/lifetime.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/tools/command/definition.hpp"

namespace catkit {
namespace {

Parameter parameter_of(const CLI::Option& option) {
  Parameter parameter{.help = option.get_description()};
  for (const auto& name : option.get_snames()) parameter.names.push_back("-" + name);
  for (const auto& name : option.get_lnames()) parameter.names.push_back("--" + name);
  if (parameter.names.empty()) parameter.names.push_back(option.get_name());
  if (option.get_expected_max() > 0) parameter.placeholder = option.get_type_name();
  parameter.repeats = option.get_expected_max() > 1;
  return parameter;
}

nlohmann::ordered_json help_json(const CommandDefinition& command) {
  auto arguments = nlohmann::ordered_json::array();
  for (const auto& parameter : command.parameters) {
    arguments.push_back({{"names", parameter.names},
                         {"value", parameter.placeholder},
                         {"choices", parameter.choices},
                         {"required", parameter.required},
                         {"repeats", parameter.repeats},
                         {"help", parameter.help}});
  }
  return {{"name", command.name}, {"description", command.description}, {"arguments", arguments}};
}

/// The words come as lines, since a command may take some of its arguments away before they are parsed.
std::vector<std::string> typed_words() {
  std::vector<std::string> typed;
  for (std::string line; std::getline(std::cin, line);) typed.push_back(line);
  return typed;
}

/// Makes a write past `ulimit -f` fail like any other. Unlike ignoring the signal, a handler is not passed on
/// to the programs that a command starts.
void survive_file_size_limit() {
  if (std::signal(SIGXFSZ, [](int) {}) == SIG_IGN) std::signal(SIGXFSZ, SIG_IGN);
}

/// The end of a command that runs out of memory. That can happen where no exception gets out: in a thread, or
/// in a destructor.
class MemoryWatch : Immovable {
 public:
  MemoryWatch(const char* name, const bool& json) {
    name_ = name;
    json_ = &json;
    std::set_new_handler([] {
      ran_out = true;
      throw std::bad_alloc();
    });
    terminate_before_ = std::set_terminate([] {
      if (ran_out) ::_exit(report());
      terminate_before_();
    });
  }
  ~MemoryWatch() { std::set_terminate(terminate_before_); }

  /// Allocates nothing, and returns the exit status.
  static int report() {
    constexpr auto* cause = "out of memory; raise the limit (ulimit -v, or the job's), or give it less to do";
    std::fprintf(stderr, "%s: %s\n", name_, cause);
    if (*json_) std::printf("{\n  \"error\": \"%s: %s\"\n}\n", name_, cause);
    std::fflush(stdout);
    return exit_bad_input;
  }

  static inline std::atomic<bool> ran_out = false;

 private:
  static inline const char* name_ = nullptr;
  static inline const bool* json_ = nullptr;
  static inline std::terminate_handler terminate_before_ = nullptr;
};

}  // namespace

Command::Command(const std::string& name, const std::string& description)
    : app_(std::make_unique<CLI::App>(description, name)),
      definition_(std::make_unique<CommandDefinition>(CommandDefinition{name, description})) {
  app_->set_version_flag("--version", name + " " + std::string(version()));
  for (const auto* built_in : app_->get_options()) definition_->parameters.push_back(parameter_of(*built_in));
  option("--json", json_, "Print one JSON document on standard output");
}

Command::~Command() = default;

template <typename T>
void Command::option(const std::string& names, T& value, const std::string& help) {
  if constexpr (std::is_same_v<T, bool>) {
    app_->add_flag(names, value, help);
  } else {
    auto* added = app_->add_option(names, value, help);
    // Otherwise "--events A suite.toml" would swallow the suite.
    if (names.starts_with('-')) added->allow_extra_args(false);
  }
  definition_->parameters.push_back(parameter_of(*app_->get_options().back()));
}

template void Command::option(const std::string&, bool&, const std::string&);
template void Command::option(const std::string&, std::string&, const std::string&);
template void Command::option(const std::string&, int&, const std::string&);
template void Command::option(const std::string&, double&, const std::string&);
template void Command::option(const std::string&, std::optional<int>&, const std::string&);
template void Command::option(const std::string&, std::optional<double>&, const std::string&);
template void Command::option(const std::string&, std::vector<std::string>&, const std::string&);

void Command::required() {
  app_->get_options().back()->required();
  definition_->parameters.back().required = true;
}

void Command::one_of(const std::vector<std::string>& choices) {
  app_->get_options().back()->transform(CLI::IsMember(choices, CLI::ignore_case));
  definition_->parameters.back().choices = choices;
}

void Command::within(double least, double most) {
  const auto bounds = CLI::detail::to_string(least) + " to " + CLI::detail::to_string(most);
  const auto check = [=](const std::string& text) {
    const auto value = parse_number(text);
    return value && *value >= least && *value <= most ? "" : text + " is not a number from " + bounds;
  };
  app_->get_options().back()->check(check);
}

void Command::takes(Argument argument) {
  constexpr std::array placeholders{"TEXT", "FILE", "FOLDER", "SUITE", "COMMAND"};
  auto& parameter = definition_->parameters.back();
  parameter.argument = argument;
  parameter.placeholder = placeholders.at(static_cast<std::size_t>(argument));
  app_->get_options().back()->type_name(parameter.positional() ? "" : parameter.placeholder);
}

void Command::exits(std::vector<ExitStatus> statuses) { definition_->exits = std::move(statuses); }

int Command::parse_and_run(int argc, char** argv, const std::function<int()>& body) {
  const std::string_view first = argc > 1 ? argv[1] : "";
  if (first == "--manual" || first == "--complete") {
    print_text(first == "--manual"
                   ? manual_page(*definition_, std::vector<std::string>(argv + 2, argv + argc))
                   : completions(*definition_, typed_words()));
    return exit_ok;
  }
  try {
    app_->parse(argc, argv);
  } catch (const CLI::ParseError& stop) {
    // CLI11 may have stopped before it stored the flag.
    for (const auto& given : app_->get_option("--json")->results()) CLI::detail::lexical_cast(given, json_);
    if (stop.get_exit_code() != 0) throw;
    if (!json_) return app_->exit(stop);
    if (dynamic_cast<const CLI::CallForVersion*>(&stop) != nullptr) {
      print_json({{"name", definition_->name}, {"version", version()}});
    } else {
      print_json(help_json(*definition_));
    }
    return exit_ok;
  }
  return body();
}

int Command::run(int argc, char** argv, const std::function<int()>& body) {
  const auto report = [&](const std::string& message, int status) {
    print_message(message);
    if (json_) print_json({{"error", message}});
    return status;
  };
  survive_file_size_limit();
  const MemoryWatch watch(definition_->name.c_str(), json_);
  try {
    const int status = parse_and_run(argc, argv, body);
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
      throw InputError("cannot write to standard output");
    return status;
  } catch (const CLI::ParseError& error) {
    return report(app_->get_name() + ": " + error.what() + "; see --help", exit_bad_input);
  } catch (const InputError& error) {
    return report(error.what(), exit_bad_input);
  } catch (const std::filesystem::filesystem_error& error) {
    return report(error.path1().string() + ": " + error.code().message(), exit_bad_input);
  } catch (const std::bad_alloc&) {
    return MemoryWatch::report();
  } catch (const std::exception& error) {
    if (MemoryWatch::ran_out) return MemoryWatch::report();
    return report(app_->get_name() + ": " + error.what(), exit_undecided);
  }
}

void print_json(const nlohmann::ordered_json& document) {
  std::puts(document.dump(2, ' ', true, nlohmann::ordered_json::error_handler_t::replace).c_str());
}

void print_text(std::string_view text) { std::fputs(printable(text).c_str(), stdout); }

void print_message(std::string_view text) { std::fprintf(stderr, "%s\n", printable(text).c_str()); }

}  // namespace catkit
