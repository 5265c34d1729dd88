// Input past the limits in docs/limits.md is refused within a cap on memory and CPU time.
#include "catkit/tests/base/workspace.hpp"

namespace catkit::test {
namespace {

ProgramResult run_capped(const Workspace& here, const std::string& script) {
#ifdef __SANITIZE_ADDRESS__  // it reserves terabytes of addresses
  return here.run(script);
#else
  return here.run("ulimit -v 500000 -t 10; " + script);
#endif
}

}  // namespace

TEST(Limits, EndlessAndOversizedFilesAreRefused) {
  const Workspace here;
  for (const std::string command : {"cat-fit z.csv", "cat-fit z.json", "cat-check z.csv", "cat-check z.toml",
                                    "cat-run z.toml", "cat-run suite.toml --events-from z.csv"})
    expect_refused(run_capped(here, "for e in csv json toml; do ln -sf /dev/zero z.$e; done; " + command),
                   "NUL bytes");
  expect_refused(run_capped(here, "truncate -s 2G big.csv; cat-fit big.csv"), "limit of 1024 MiB");
  expect_refused(run_capped(here, "cat-run suite.toml --events-from <(yes)"), "limit of 16 MiB");
  expect_refused(run_capped(here, "ln -s loop.csv loop.csv; cat-fit loop.csv"), "symbolic links");
}

TEST(Limits, APipeIsReadIfSomethingWritesToIt) {
  const Workspace here;
  EXPECT_EQ(here.run("mkfifo p.csv; (sleep 0.1; cat counts.csv) >p.csv & cat-fit <(cat <p.csv)").status, 0);
  expect_refused(here.run("cat-fit p.csv"), "p.csv: a pipe that nothing writes to");
}

TEST(Limits, DeepNestingIsRefusedHoweverItIsQuoted) {
  const Workspace here;
  const auto key = numbered("a.", 100'000) + "a = 1";
  for (const auto& text :
       {key, R"("\"".)" + key, "a = ['''\n'''', {" + key + "}]", "a = [\"\"\"\n\"\"\", {" + key + "}]"}) {
    here.write("t.toml", text);
    expect_refused(run_capped(here, "cat-check t.toml"), "a key nests deeper than 32");
  }
  here.write("t.toml", "a = " + std::string(100'000, '['));
  expect_refused(run_capped(here, "cat-check t.toml"), "depth of 256");
  here.write("t.json", std::string(100'000, '['));
  expect_refused(run_capped(here, "cat-fit t.json"), "nests too deeply");

  here.write("t.toml",
             replaced(here.read("presets.toml"), "\"Taken\"", "'''\n" + std::string(300, '.') + "'''"));
  EXPECT_THAT(here.run("cat-check t.toml").out, testing::HasSubstr("; 3 PMUs"));
}

TEST(Limits, TooManyTomlTablesAreRefusedBeforeTheyAreParsed) {
  const Workspace here;
  for (const std::string line : {"a&.x = 1", "[[a&]]"}) {
    expect_refused(run_capped(here, "seq 300001 | sed 's/.*/" + line + "/' >t.toml; cat-check t.toml"),
                   "t.toml:300001: more than the limit of 300000 tables");
  }
}

TEST(Limits, FormulasAndTablesStayWithinBounds) {
  const Workspace here;
  here.write("t.toml", "[[pmu]]\nname = 'x'\npresets.P.formula = '" + numbered("a{0}+", 5000) + "a'");
  EXPECT_THAT(run_capped(here, "cat-check t.toml").out, testing::HasSubstr("more than 1024 names"));
  here.write("t.csv", "CPU,x\nEVENT,E,DERIVED_POSTFIX,N0|" + numbered("1|+|2|*|", 70) + ",A\n");
  EXPECT_THAT(run_capped(here, "cat-check t.csv").out, testing::HasSubstr("nests deeper than 64"));
  here.write("t.csv", numbered("CPU,x{0}\n", 30'000));
  expect_refused(run_capped(here, "cat-check t.csv"), "t.csv:20001: the table names more than 20000 PMUs");
}

TEST(Limits, TemplatesThatWouldExplodeAreRefused) {
  const Workspace here;
  const auto doubling = [](int times) { return numbered("parameters.p{1} = '${{p{0}}}${{p{0}}}'\n", times); };
  const std::vector<std::pair<std::string, std::string>> kernels{
      {"body = '${p30}'\nparameters.p0 = 'x'\n" + doubling(30), "too often"},
      {"body = '${p12}'\nunroll = 1000000\nparameters.p0 = ''\n" + doubling(12), "substitutions"},
      {"body = '${p8}'\nunroll = 1000000\nparameters.p0 = 'nop;'\n" + doubling(8), "limit of 256 MiB"},
      {"body = 'nop'\nparameters.n = ['${p12}']\nparameters.p0 = 'xx'\n" + doubling(12), "4096 characters"},
      {"body = 'nop'\n" + numbered("parameters.p{0} = 1\n", 1000), "256 parameters"},
      {"body = 'nop'\nmemory.bytes = 1e12", "bytes must be from 8 to 17179869184"},
      {R"(body = ".rept 1000000000\nnop\n.endr")", "than the assembler is allowed"}};
  for (const auto& [keys, message] : kernels) {
    here.write_kernel(keys);
    expect_refused(run_capped(here, "cat-run s.toml --source software -o out"), message);
  }
}

TEST(Limits, SuitesMayIncludeEachOtherButNotWithoutEnd) {
  const Workspace here;
  for (int i = 0; i < 70; ++i)
    here.write(fmt::format("{}.toml", i), fmt::format("include = '{}.toml'", i + 1));
  expect_refused(run_capped(here, "cat-run 0.toml"), "deeper than the limit of 64");
  here.write("1.toml", "include = '0.toml'");
  expect_refused(run_capped(here, "cat-run 0.toml"), "no kernels");
}

}  // namespace catkit::test
