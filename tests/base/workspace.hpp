// Commands run as a user's shell would run them, in a folder with the samples and a few more files.
#pragma once

#include <fmt/core.h>

#include "catkit/base/cpu.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {

class Workspace {
 public:
  Workspace() { std::filesystem::copy(source_path("tests/base/samples"), folder_.path()); }

  void write(const std::string& name, std::string_view text) const { folder_.write(name, text); }
  [[nodiscard]] std::string read(const std::string& name) const { return read_file(path(name)); }
  [[nodiscard]] std::filesystem::path path(const std::string& name) const { return folder_.path() / name; }

  /// Writes k.toml with one kernel that has these keys too, and the suite s.toml for it.
  void write_kernel(const std::string& keys) const {
    write("k.toml", fmt::format("[[kernel]]\nname = 'k'\narch = '{}'\n{}", host_arch, keys));
    write("s.toml", "kernels = 'k.toml'\npresets = 'PAPI_TOT_INS'\n");
  }

  /// Runs a bash script here, with the commands in PATH.
  [[nodiscard]] ProgramResult run(const std::string& script) const {
    return run_program(
        {"bash", "-c", R"(cd "$0"; PATH=$1:$PATH; )" + script, folder_.path(), build_path("bin")});
  }

 private:
  ScratchFolder folder_;
};

/// `pattern` once for each number below `count`; {0} is the number and {1} the next.
inline std::string numbered(const std::string& pattern, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += fmt::format(fmt::runtime(pattern), i, i + 1);
  return text;
}

inline std::string replaced(std::string text, const std::string& old, const std::string& fresh) {
  return text.replace(text.find(old), old.size(), fresh);
}

inline void expect_refused(const ProgramResult& result, const std::string& message) {
  EXPECT_EQ(result.status, 2) << message;
  EXPECT_THAT(result.err, testing::HasSubstr(message));
}

}  // namespace catkit::test
