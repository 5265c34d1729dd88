// Files as people and spreadsheets save them give the clean file's result, or a message with the cause.
#include "catkit/harness/formats/table_file.hpp"
#include "catkit/harness/kernel/suite.hpp"
#include "catkit/harness/recording/measurement_table.hpp"
#include "catkit/harness/sources/counters/event_list.hpp"
#include "catkit/tests/base/workspace.hpp"

namespace catkit::test {
namespace {

/// "kernels | quantity=values | event=values"
std::string counts_read_from(const std::string& text) {
  const ScratchFolder folder;
  try {
    const auto table = read_measurement_table(folder.write("t.csv", text));
    std::string result;
    for (const auto& kernel : table.kernels) result += kernel + " ";
    for (const auto* columns : {&table.quantities, &table.events}) {
      for (const auto& column : *columns) {
        result += "| " + column.name + "=";
        for (const double value : column.values) result += fmt::format("{} ", value);
      }
    }
    return result;
  } catch (const InputError& error) {
    return error.what();
  }
}

}  // namespace

TEST(SavedCounts, SummariesRowNumbersAndPastedSpacesChangeNothing) {
  const std::string header = "kernel,expect.fp64_ops,A\n";
  const std::string rows = "a,100,50\nb,300,150\nc,800,400\n";
  for (const auto& text : std::vector<std::string>{
           header + rows + "Total,1200,600\n", header + rows + "Gesamt,,600\nAverage,400,200\n",
           header +
               "a,100,50\na Total,100,50\nb,300,150\nc,800,400\nSubtotal:,1100,550\nGrand Total,1200,600\n",
           header + "a,100,50\n\uFEFF" + header + "b,300,150\nc,800,400\n",
           "," + header + "0,a,100,50\n1,b,300,150\n2,c,800,400\n",
           "Kernel\u00A0,Expect.FP64 Ops,A\u00A0\na\u00A0,100\u00A0,50\nb,300,150\nc,800,400\n",
           "kernel,expected_fp64_ops,A\n" + rows,
           ("sep=;\nkernel;expect.fp64_ops;A;Pr\xFC"
            "fung;B\na;100;50,0;\xDC"
            "berholt;#N/A\nb;300;150;(again);#N/A\nc;800;400;;#N/A\n")})
    EXPECT_EQ(counts_read_from(text), "a b c | fp64_ops=100 300 800 | A=50 150 400 ") << text;
}

TEST(SavedCounts, AKernelThatOnlyLooksLikeASummaryStays) {
  EXPECT_EQ(
      counts_read_from("kernel,expect.q,A\nn1,1,1\nn2,2,2\nn3,3,3\nn6,6,6\nsum,5,5\nmean,9,9\ntotal/1,2,2\n"),
      "n1 n2 n3 n6 sum mean total/1 | q=1 2 3 6 5 9 2 | A=1 2 3 6 5 9 2 ");
}

TEST(SavedCounts, WhatHasTwoReadingsIsRefusedWithItsCause) {
  const std::string header = "kernel,expect.q,A,B\n";
  const std::vector<std::pair<std::string, std::string>> faults{
      {header + "Total,3,3,3\na,1,1,1\nb,2,2,2\n", ":2: \"Total\" is not the sum"},
      {header + "a,1,1,1\nb,2,345,7,\n", ":3: more cells than the header has; if 2,345 is one number"},
      {header + "a,1,1.23E+11,1\n", ":2: 1.23E+11 under A has lost its digits"},
      {header + "a,1,12\u202F345,1\n", "no thousands separators"},
      {header + "a,1,1,1\nb,1,#N/A,1\n", ":3: \"#N/A\" under A"},
      {header + "a,1,1,1\nkernel,expect.q,B,A\nb,1,2,3\n", ":3: a second header"},
      {"kernel\texpect.q\tA\na\t120.000\t1\nb\t1\t2,5\n", ":2: the point in \"120.000\""},
      {"kernel;expect.q;A\na;1;-123,456\n", ":2: the comma in"},
      {"kernel,expect.q,A\xA0\na,1,1\n", ":1: the name \"A\xA0\" is not UTF-8"}};
  for (const auto& [text, message] : faults) EXPECT_THAT(counts_read_from(text), testing::HasSubstr(message));
}

TEST(SavedFiles, Utf16AndTypesetPunctuationAreNamed) {
  const Workspace here;
  expect_refused(here.run("iconv -t UTF-16 presets.toml >t.toml; cat-check t.toml"), "as UTF-16");
  here.write("t.toml", "[[pmu]]\nname = \u201Cskx\u201D\n");
  expect_refused(here.run("cat-check t.toml"), "a curly quote");
  here.write("t.toml", replaced(here.read("presets.toml"), " - ", " \u2013 "));
  EXPECT_THAT(here.run("cat-check t.toml").out, testing::HasSubstr("it holds a dash"));
  here.write("t.csv", replaced(here.read("papi_events.csv"), "skx", "skx\u00A0"));
  EXPECT_THAT(here.run("cat-check t.csv").out,
              testing::HasSubstr("t.csv:2: error: skx\u00A0: the name is not plain"));
}

TEST(SavedFiles, ATableInAnotherEncodingConvertsToValidToml) {
  const Workspace here;
  here.write("t.csv", replaced(here.read("papi_events.csv"), "Taken",
                               "\xB5ops,NOTE,\"[if \xE4=1] [if \xF6=1] rare\""));
  EXPECT_EQ(here.run("cat-check t.csv --convert t.toml && cat-check t.toml").status, 0);
  EXPECT_THAT(here.read("t.toml"), testing::HasSubstr("\"?ops\""));
}

TEST(SavedFiles, SeveralNamesInOneStringAreSeveral) {
  const Workspace here;
  here.write("t.toml", "[[pmu]]\nname = 'skx '\naliases = 'skx, clx'\nsource = 'Traced'\n");
  const auto block = read_table(here.path("t.toml")).pmus.at(0);
  EXPECT_THAT(names_of(block), testing::ElementsAre("skx", "clx"));
  EXPECT_EQ(block.source, Origin::traced);
  here.write_kernel("body = 'nop'\nrequires = 'AVX2, fma'");
  here.write("folder/.saved/k.toml", here.read("k.toml"));
  here.write("folder/k.toml", here.read("k.toml"));
  const auto kernels = read_kernel_tree(here.path("folder"), shipped_quantities(), {});
  ASSERT_EQ(kernels.size(), 1);
  EXPECT_THAT(kernels[0].features, testing::ElementsAre("avx2", "fma"));
}

TEST(SavedFiles, AQuantityGivenUnderBothItsNamesIsRefused) {
  const Workspace here;
  here.write_kernel("body = 'nop'\nexpect.instructions = 1\nexpect.PAPI_TOT_INS = 2");
  expect_refused(here.run("cat-run s.toml --source software -o out"),
                 "k.toml:6: instructions is given twice");
}

TEST(SavedFiles, AnEventListMayBePastedOrComeFromASpreadsheet) {
  const ScratchFolder folder;
  std::vector<std::string> read;
  for (const auto& event : read_event_list(folder.write(
           "list", "\uFEFFsep=;\r\n\u201Cpage\u2011faults\u201D;\r'cs',\u00A0\n\nFP_ARITH\u00A02")))
    read.push_back(fmt::format("{} {} {}", event.where.line, event.name, event.masks));
  EXPECT_THAT(read, testing::ElementsAre("2 page-faults 0", "3 cs 0", "5 FP_ARITH 2"));
}

}  // namespace catkit::test
