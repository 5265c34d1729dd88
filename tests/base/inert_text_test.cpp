// Names and descriptions from users' files stay text, wherever they are written.
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"
#include "catkit/harness/recording/csv_export.hpp"
#include "catkit/harness/recording/measurement_table.hpp"
#include "catkit/tests/base/workspace.hpp"

namespace catkit::test {

TEST(InertText, NothingInATableDrivesTheTerminalOrBreaksTheXml) {
  const Workspace here;
  here.write("t.csv",
             "CPU,a\x1B[2J\xC2\x9B\x9B\xE2\x80\xAE\xE2\x80\xAC\xEF\xBF\xBF\xED\xA0\x80]]>www.x\u00E9\nPRESET,"
             "PAPI_X,NOT_DERIVED,A\n");
  EXPECT_THAT(here.run("cat-check t.csv --junit t.xml --markdown t.md").out,
              testing::ContainsRegex("a\\?\\[2J\\?+]]>www.x\u00E9"));
  EXPECT_EQ(here.run("xmllint --noout t.xml").status, 0);
  EXPECT_THAT(here.read("t.md"), testing::HasSubstr(R"(\]\]\>www\.x)"));
  const auto json = here.run("cat-check t.csv --json").out;
  EXPECT_EQ(printable(json), json);
}

TEST(InertText, NoCellOfACsvIsAFormula) {
  const Workspace here;
  auto recording = read_recording(here.path("recording.json"));
  recording.kernels[0].name = "=1+1";
  recording.events[0].name = "@SUM(A1)";
  here.write("t.csv", csv_text(recording));
  EXPECT_THAT(here.read("t.csv"),
              testing::AllOf(testing::HasSubstr(",'@SUM(A1),"), testing::HasSubstr("\n'=1+1,")));
  EXPECT_EQ(read_measurement_table(here.path("t.csv")).kernels.at(0), "=1+1");

  here.write("t.toml", R"([[pmu]]
name = "skx"
aliases = ["=2+2"]
presets.PAPI_TOT_INS = { formula = "A", description = "=1+1,-2" }
presets.PAPI_TOT_CYC = { formula = "{=B1}" }
presets."+A1" = { formula = "A" })");
  std::ignore = here.run("cat-check t.toml --convert p.csv");
  EXPECT_THAT(here.read("p.csv"),
              testing::EndsWith("#\nCPU,skx\nPRESET,PAPI_TOT_INS,NOT_DERIVED,A,LDESC,\"'=1+1;'-2\"\n"));
}

TEST(InertText, NoNameOpensASectionOfALikwidGroupOrLeavesItsFolder) {
  const Workspace here;
  here.write("t.toml",
             "[[pmu]]\nname = 'x'\npresets.LUA.formula = 'A'\npresets.'../up'.formula = 'A'\n"
             "presets.P = { formula = 'A', caveats = '" +
                 numbered("LUA ", 1000) + "' }");
  std::ignore = here.run("cat-check t.toml --convert groups/");
  EXPECT_EQ(here.run("find . -name '*.txt' ! -name events.txt").out, "./groups/P.txt\n");
  const auto group = here.read("groups/P.txt");
  for (const auto line : split(group, '\n')) EXPECT_LT(line.size(), 1022);
}

TEST(InertText, TheLineThatActivatesATableIsSafeToPaste) {
  const Workspace here;
  here.write(
      "s.toml",
      "name = '../$(touch ran)'\nsource = 'software'\nevents = 'page-faults'\npresets = 'page_faults'\n"
      "kernels = '" +
          source_path("kernels/os").string() + "'");
  const auto result =
      here.run(R"sh(eval "$(cat-run s.toml -o "12:30 it's \`touch ran\`" | sed -n 's/^To use the table: //p')"
    dirname "${CATKIT_PRESETS#"$PWD"/}" && cat-stat -e page_faults -- true)sh");
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_THAT(result.out, testing::StartsWith("12:30 it's `touch ran`\n"));
  EXPECT_FALSE(std::filesystem::exists(here.path("ran")));
}

}  // namespace catkit::test
