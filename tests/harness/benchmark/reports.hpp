// Running the test benchmarks, and reading their reports.
#pragma once

#include "catkit/tests/support/commands.hpp"

namespace catkit::test {

inline const std::string watched_stores = "mem:0x20000000/8:w";
inline const std::string faults_and_stores = "page-faults," + watched_stores;

struct Report {
  ProgramResult result;
  Json rows;
};

/// `command` ends with a benchmark program.
inline Report report_of(std::vector<std::string> command, const std::string& filter) {
  command.insert(command.end(), {"--benchmark_format=json", "--benchmark_filter=" + filter});
  auto result = run_program(command);
  auto rows = json_of(result)["benchmarks"];
  return {std::move(result), std::move(rows)};
}

inline std::vector<std::string> linked(const std::string& events,
                                       const std::string& program = build_path("test-bin/loops-linked")) {
  return {"env", "CATKIT_EVENTS=" + events, program};
}

inline std::vector<std::string> preloaded(const std::string& events,
                                          const std::string& program = build_path("test-bin/loops-plain"),
                                          const std::string& cat_stat = build_path("bin/cat-stat")) {
  return {cat_stat, "--benchmark", "-e", events, "--", program};
}

inline std::string name_in(const Json& row) { return row["name"].get<std::string>(); }

/// Every way of looping, on 1, 2 and 8 threads, against the counts that project/loops.cpp states.
inline void expect_exact_counts(const std::vector<std::string>& command) {
  SCOPED_TRACE(command.back());
  const auto [result, rows] = report_of(command, "-^(odd_|expects|scoped)");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(rows.size(), 45);
  for (const auto& row : rows) {
    const auto name = name_in(row);
    if (name.starts_with("gives_up")) {
      EXPECT_EQ(row.value("error_message", ""), "gave up") << row;
      EXPECT_FALSE(row.contains("page-faults")) << row;
    } else if (name.starts_with("other_pool") && row["threads"] > 1) {
      EXPECT_EQ(row.value("label", ""), "mine [other threads not counted]") << row;
    } else {
      const bool spread = name.ends_with("_stddev") || name.ends_with("_cv");
      EXPECT_EQ(row.value(watched_stores, -1.0), spread ? 0 : 3) << row;
      EXPECT_EQ(row.value("label", ""), name.starts_with("other_pool") ? "mine" : "") << row;
      if (name.starts_with("other_")) continue;
      EXPECT_EQ(row.value("page-faults", -1.0), spread ? 0 : 2) << row;
    }
  }
}

inline void expect_own_counters_refused(const std::vector<std::string>& command) {
  const auto [result, rows] = report_of(command, "^odd_counter");
  EXPECT_EQ(result.status, 2);
  EXPECT_EQ(rows.size(), 9);
  for (const auto& row : rows)
    EXPECT_THAT(row.value("error_message", ""), testing::HasSubstr("counter of its own")) << row;
}

/// The benchmarks of project/scoped.cpp that choose their events or expect the right counts.
inline void expect_scoped_counts(const std::string& program) {
  const auto [result, rows] = report_of(linked("", program), "^(scoped|expects_rightly)");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(rows.size(), 5);
  for (const auto& row : rows) {
    EXPECT_EQ(row.value(watched_stores, -1.0), 3) << row;
    EXPECT_EQ(row.value("page-faults", -1.0), name_in(row).starts_with("scoped") ? 2 : -1) << row;
  }
}

}  // namespace catkit::test
