// Commands that update one file at the same time.
#include "catkit/harness/formats/table_file.hpp"
#include "catkit/tests/base/workspace.hpp"

namespace catkit::test {
namespace {

/// Runs `command` for each $i from 1 to `count` at once, and requires that all succeed and leave no lock.
void run_at_once(const Workspace& here, int count, const std::string& command) {
  // At full priority, the crowd would starve another test's kernels until they seemed to hang.
  const auto result = here.run(
      fmt::format("renice -n 19 -p $$ >/dev/null; "
                  "for i in $(seq {}); do ({} &>log$i || cat log$i) & done; wait; find . -name '.catkit*'",
                  count, command));
  EXPECT_EQ(result.out, "");
}

}  // namespace

TEST(TwoWriters, SixtyFourFitsIntoOneTableKeepEveryPmu) {
  for (const std::string table : {"out/t.toml", "out/t.csv"}) {
    const Workspace here;
    run_at_once(here, 64, "cat-fit counts.csv --pmu p$i -o " + table);
    EXPECT_EQ(read_table(here.path(table)).pmus.size(), 64) << table;
  }
}

TEST(TwoWriters, ABaselineKeepsWhatEachAccepted) {
  const Workspace here;
  run_at_once(here, 16,
              "printf 'CPU,p%s\\nPRESET,PAPI_NONE,NOT_DERIVED,A\\n' $i >t$i.csv; "
              "cat-check t$i.csv --baseline known.toml --accept why");
  EXPECT_EQ(here.run("grep -c '^pmu = ' known.toml").out, "16\n");
}

TEST(TwoWriters, EachConversionEndsUpInTheFileOrInABackup) {
  const Workspace here;
  run_at_once(here, 16,
              "printf 'CPU,p%s\\nPRESET,PAPI_TOT_INS,NOT_DERIVED,A\\n' $i >t$i.csv; "
              "cat-check t$i.csv --convert out/t.toml");
  EXPECT_EQ(here.run("cat out/* | grep '^name = ' | sort -u | wc -l").out, "16\n");
}

TEST(TwoWriters, TheLockOfAKilledWriterStopsNobody) {
  const Workspace here;
  here.write(".catkit-lock", "");
  run_at_once(here, 1, "cat-fit counts.csv -o t.toml");
  EXPECT_EQ(read_table(here.path("t.toml")).pmus.size(), 1);
}

}  // namespace catkit::test
