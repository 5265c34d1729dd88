// What every command shares: its command line, --help, --version and --json, and its exit status.
#pragma once

#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace CLI {
class App;
}

namespace catkit {

inline constexpr int exit_ok = 0;
inline constexpr int exit_wrong = 1;
inline constexpr int exit_bad_input = 2;
inline constexpr int exit_undecided = 3;

/// What the value of an option or a positional argument names.
enum class Argument { text, file, folder, suite, command };

struct ExitStatus {
  std::string_view status;  ///< such as "3" or "126, 127"
  std::string_view meaning;
};

struct CommandDefinition;

/// Keeps CLI11, which is slow to compile, in one file.
class Command {
 public:
  Command(const std::string& name, const std::string& description);
  ~Command();

  /// `names` is "-o,--output" for an option, or "SUITE" for a positional argument. T is bool, std::string,
  /// int, double, std::optional of int or double, or std::vector<std::string> for one that repeats.
  template <typename T>
  void option(const std::string& names, T& value, const std::string& help);
  /// These qualify the option added last.
  void required();
  void one_of(const std::vector<std::string>& choices);
  void within(double least, double most);
  void takes(Argument argument);

  /// For the man page. The texts must outlive the command.
  void exits(std::vector<ExitStatus> statuses);

  /// Parses the arguments and runs `body`. An exception becomes a message and an exit status.
  /// A first argument of --manual or --complete serves the build or a shell instead; see definition.hpp.
  int run(int argc, char** argv, const std::function<int()>& body);

  [[nodiscard]] bool json() const { return json_; }

 private:
  int parse_and_run(int argc, char** argv, const std::function<int()>& body);

  std::unique_ptr<CLI::App> app_;
  std::unique_ptr<CommandDefinition> definition_;
  bool json_ = false;
};

void print_json(const nlohmann::ordered_json& document);
/// Writes results to standard output, with control characters replaced.
void print_text(std::string_view text);
/// Writes a line to standard error, with control characters replaced.
void print_message(std::string_view text);

}  // namespace catkit
