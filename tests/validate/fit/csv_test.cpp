// CSV tables as people and spreadsheets save them.
#include <fmt/core.h>

#include "catkit/tests/support/commands.hpp"

namespace catkit::test {
namespace {

ProgramResult fit_csv(const std::string& text, std::vector<std::string> options = {}) {
  const ScratchFolder folder;
  options.insert(options.begin(), {"cat-fit", "--json", folder.write("t.csv", text)});
  return run_tool(options);
}

}  // namespace

TEST(CsvTable, EveryCommonSpellingGivesTheSameFit) {
  for (const auto* text : {
           "kernel,expect.loads,A,B\na,1000,500.5,7\nb,3000,1500,\nc,8000,4000,9\nd,,1,1\n",
           "\xEF\xBB\xBFKernel,Expect.Loads,A,B\r\na,1000,500.5,7\r\n\r\nb,3000,1500,\r\nc,8000,4000,9\r\n,,,"
           "\r\n",
           "kernel,expect.loads,A,Remarks\na,1000,500,checked\nb,3000,1500,\nc,8000,4000,run twice\n",
           "Run of Monday, node "
           "3\n\nkernel;expect.loads;A;B;\na;1000;500,5;7;\nb;3000;1500;;\nc;8000;4000;9;",
           "A\tkernel\tB\texpect.PAPI_LD_INS\r500.5\ta\t7\t1e3\r1500\tb\t\t3E+03\r4000\tc\t9\t+8000\r",
           "\"kernel\", \"expect.loads\", \"A\"\n\"a,\n1\", \"1000\", 500.5\nb , 3000 , 1500\nc,8000,4000\n",
       }) {
    const auto fit = json_of(fit_csv(text))["fits"][0];
    EXPECT_EQ(fit["preset"], "PAPI_LD_INS") << text;
    EXPECT_EQ(fit["kernels"], 3) << text;
    EXPECT_EQ(fit["terms"], Json({{"A", 2}})) << text;
  }
}

TEST(CsvTable, AFaultIsNamedWithItsLine) {
  const std::string header = "kernel,expect.q,A\n";
  const std::vector<std::pair<std::string, std::string>> faults{
      {"", ":1: no header"},
      {"kernel,A\nk,1\n", ":1: no header"},
      {header, ":1: the table has no rows"},
      {"kernel,expect.q\nk,1\n", ":1: the header names no event"},
      {"kernel,expect.q,A,a\n", ":1: column \"a\" appears twice"},
      {header + "k,1\n", ":2: 2 cells, but the header has 3"},
      {header + "k,1,2,3\n", ":2: cell 4 is under no column name"},
      {header + "k,1,2\n\nk,1,2\n", ":4: kernel \"k\" is already on line 2"},
      {header + "k,1,nan\n", ":2: \"nan\" under A is not a plain number"},
      {"kernel,expect.q,A,B\nk,1,2,3\nl,1,2,n/a\n", ":3: \"n/a\" under B is not a plain number"},
      {header + "k,-1,2\n", ":2: -1 under expect.q is negative"},
      {header + "k,1,1e300\n", ":2: 1e300 under A is too large"},
      {header + "\"k,1,2\nl,1,2\n", ":2: a quote is never closed"},
      {"kernel;expect.q;A\nk;1,234;2\n", ":2: the comma in \"1,234\""},
      {"kernel;expect.q;A\nk;1.234;2\n", ":2: the point in \"1.234\""},
      {std::string("k\0e\0", 4), ": not UTF-8 text"}};
  for (const auto& [text, message] : faults) {
    const auto result = fit_csv(text);
    EXPECT_EQ(result.status, 2) << text;
    EXPECT_THAT(result.err, testing::HasSubstr("t.csv" + message));
  }
}

TEST(CsvTable, PartsOfNamesSayWhereAnEventCounts) {
  std::string text = "kernel,expect.adds,WIDE\n";
  int count = 1000;
  for (const std::string family : {"plain", "masked/on", "chain", "dot", "sum"}) {
    count += 700;
    text += fmt::format("{0}/narrow,{1},0\n{0}/wide,{1},{1}\n", family, count);
  }
  EXPECT_EQ(json_of(fit_csv(text, {"--explain"}))["events"][0]["text"], "1 per adds, wide only");
}

TEST(CsvTable, AnEmptyCellIsNotAZero) {
  std::string text = "kernel,expect.q,A\nidle,0,\n";
  for (int k = 1; k <= 10; ++k)
    text += "k" + std::to_string(k) + "," + std::to_string(k) + "000," + std::to_string(k) + "000\n";
  const auto fit = json_of(fit_csv(text))["fits"][0];
  EXPECT_EQ(fit["kernels"], 10);
  EXPECT_EQ(fit["caveats"], Json::array({"no usable reading on idle"}));
  EXPECT_EQ(json_of(fit_csv(text, {"--ignore", "idle"}))["fits"][0]["caveats"].dump().find("usable"),
            std::string::npos);
  EXPECT_THAT(fit_csv(text, {"--ignore", "idel"}).err, testing::HasSubstr("did you mean \"idle\""));
}

}  // namespace catkit::test
