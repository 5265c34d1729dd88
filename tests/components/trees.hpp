// What the tests of the file-reading components share: a tree that stands for /, and values as text.
#pragma once

#include <fmt/core.h>
#include <sys/prctl.h>

#include <fstream>

#include "catkit/engine.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {

using testing::ElementsAre;
using testing::HasSubstr;

/// A process has one system root, so the test is run again in one whose root is an empty folder. True in that
/// one.
inline bool has_own_tree() {
  if (std::getenv("CATKIT_TEST_TREE") != nullptr) return true;
  const ScratchFolder tree;
  std::filesystem::permissions(tree.path(), std::filesystem::perms(0755));
  const auto* test = testing::UnitTest::GetInstance()->current_test_info();
  const auto result =
      run_program({"env", "CATKIT_TEST_TREE=1", "CATKIT_SYSROOT=" + tree.path().string(),
                   std::filesystem::read_symlink("/proc/self/exe"),
                   fmt::format("--gtest_filter={}.{}", test->test_suite_name(), test->name())});
  EXPECT_EQ(result.status, 0) << result.out << result.err;
  return false;
}

inline std::filesystem::path in_tree(const std::string& path) { return system_root() / path; }

/// Writes in place, as the kernel's files change.
inline void put_line(const std::string& path, const std::string& text) {
  std::filesystem::create_directories(in_tree(path).parent_path());
  std::ofstream(in_tree(path)) << text << "\n";
}

inline std::string line_in(const std::string& path) {
  return read_system_file(in_tree(path)).value_or("absent");
}

/// Each value's number or, unless it was counted, its status.
inline std::vector<std::string> shown(std::span<const Value> values) {
  std::vector<std::string> texts;
  for (const auto& value : values) {
    texts.push_back(value.status() != Status::counted ? std::string(name_of(value.status()))
                    : value.is_integer()              ? std::to_string(value.integer().value_or(0))
                                                      : fmt::format("{}", value.number().value_or(0)));
  }
  return texts;
}

inline std::vector<std::string> read_once(const std::vector<std::string>& names) {
  EventSet set(names);
  set.start();
  return shown(set.stop());
}

/// "STATUS: reason", or "counted: ".
inline std::string trial_of(const std::string& name, const Scope& scope = {}) {
  const auto trial = try_events({name}, {.scope = scope});
  return fmt::format("{}: {}", name_of(trial.status), trial.reason);
}

/// Root reads any file, so it becomes nobody. Only for a test that has a process of its own.
inline void become_nobody() {
  if (::geteuid() != 0) return;
  ASSERT_EQ(::setresgid(65534, 65534, 65534), 0);
  ASSERT_EQ(::setresuid(65534, 65534, 65534), 0);
  ::prctl(PR_SET_DUMPABLE, 1);  // LeakSanitizer traces the process
}

inline const std::string rapl_zone = "sys/class/powercap/intel-rapl:";

inline void put_zone(const std::string& folder, const std::string& name,
                     const std::string& range = "262143328850") {
  put_line(folder + "/name", name);
  put_line(folder + "/energy_uj", "0");
  put_line(folder + "/max_energy_range_uj", range);
  put_line(folder + "/enabled", "1");
  put_line(folder + "/constraint_0_name", "long_term");
  put_line(folder + "/constraint_0_power_limit_uw", "125000000");
}

/// The columns are those of net/core/net-procfs.c.
inline void put_interfaces(const std::vector<std::pair<std::string, long>>& received) {
  std::string table = "Inter-|   Receive   |  Transmit\n face |bytes    packets|bytes    packets";
  for (const auto& [name, bytes] : received)
    table += fmt::format("\n{:>6}:{:8} 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0", name, bytes);
  put_line("proc/net/dev", table);
}

}  // namespace catkit::test

#define RUN_IN_OWN_TREE() \
  if (!::catkit::test::has_own_tree()) return
