// A user's own kernel file and suite, in a scratch folder.
#pragma once

#include "catkit/base/cpu.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {

class OwnSuite {
 public:
  explicit OwnSuite(const std::string& kernels, const std::string& rest = "presets = [\"PAPI_TOT_INS\"]\n") {
    folder_.write("mine.toml", kernels);
    folder_.write("suite.toml", "name = \"mine\"\nkernels = [\"mine.toml\"]\n" + rest);
  }

  [[nodiscard]] std::string path(const std::string& name) const { return folder_.path() / name; }
  [[nodiscard]] const ScratchFolder& folder() const { return folder_; }

  [[nodiscard]] ProgramResult run(std::vector<std::string> options = {"--source", "traced"}) const {
    options.insert(options.begin(), {"cat-run", path("suite.toml"), "-o", path("out"), "--json"});
    return run_tool(options);
  }

 private:
  ScratchFolder folder_;
};

/// Five lines: the name is on the second, the body on the fourth and `expect` on the fifth.
inline std::string x86_kernel(const std::string& name, const std::string& body,
                              const std::string& expect = "instructions = 1", const std::string& rest = "") {
  return "[[kernel]]\nname = \"" + name + "\"\narch = \"x86_64\"\nbody = \"" + body + "\"\nexpect = { " +
         expect + " }\n" + rest;
}

inline Json entry_named(const Json& list, const std::string& name, const std::string& key = "name") {
  for (const auto& entry : list) {
    if (entry[key] == name) return entry;
  }
  throw std::runtime_error("no entry " + name + " in " + list.dump());
}

}  // namespace catkit::test

#define SKIP_UNLESS_X86() \
  if (::catkit::host_arch != "x86_64") GTEST_SKIP() << "its kernels are for x86"
