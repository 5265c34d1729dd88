#include "catkit/tests/support/commands.hpp"

namespace catkit::test {

namespace fs = std::filesystem;

fs::path source_path(const std::string& relative) { return fs::path(CATKIT_SOURCE_DIR) / relative; }
fs::path build_path(const std::string& relative) { return fs::path(CATKIT_BINARY_DIR) / relative; }
fs::path shared_path(const std::string& relative) {
  return source_path("../shared/" + relative).lexically_normal();
}
fs::path arm64_build() { return CATKIT_ARM64_BUILD; }

ProgramResult run_tool(std::vector<std::string> arguments, const std::vector<std::string>& environment) {
  arguments[0] = build_path("bin/" + arguments[0]);
  arguments.insert(arguments.begin(), environment.begin(), environment.end());
  arguments.insert(arguments.begin(), "env");
  return run_program(arguments);
}

ProgramResult run_in_guest(const std::string& script, const std::vector<std::string>& options) {
  std::vector<std::string> arguments{source_path("scripts/guest"), "--build", arm64_build()};
  arguments.insert(arguments.end(), options.begin(), options.end());
  arguments.push_back(script);
  return run_program(arguments);
}

bool ran_again_in(std::vector<std::string> command) {
  if (std::getenv("CATKIT_TEST_RUNS_AGAIN") != nullptr) return false;
  const auto* test = ::testing::UnitTest::GetInstance()->current_test_info();
  command.insert(command.begin(), {"env", "CATKIT_TEST_RUNS_AGAIN=1"});
  command.push_back(fs::read_symlink("/proc/self/exe"));
  command.push_back(std::string("--gtest_filter=") + test->test_suite_name() + "." + test->name());
  const auto result = run_program(command);
  EXPECT_EQ(result.status, 0) << result.out << result.err;
  EXPECT_THAT(result.out, ::testing::HasSubstr("[  PASSED  ] 1 test"));
  return true;
}

Json json_of(const ProgramResult& result) {
  if (!Json::accept(result.out)) {
    throw std::runtime_error("no JSON; exit " + std::to_string(result.status) + "\n" + result.out +
                             result.err);
  }
  return Json::parse(result.out);
}

}  // namespace catkit::test
