#include "catkit/tests/support/own_suite.hpp"

namespace catkit::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

void expect_refusal(const OwnSuite& suite, const std::string& place, const std::string& cause) {
  const auto result = suite.run();
  EXPECT_EQ(result.status, 2) << result.err;
  EXPECT_THAT(result.err, AllOf(HasSubstr(place), HasSubstr(cause)));
}

}  // namespace

TEST(KernelFile, AMisspeltKeyGetsItsLineAndTheNearestName) {
  expect_refusal(OwnSuite(x86_kernel("a", "nop", "", "requries = [\"sse\"]\n")),
                 "mine.toml:6:", "did you mean \"requires\"");
}

TEST(KernelFile, AMisspeltQuantityGetsItsLineAndTheNearestName) {
  expect_refusal(OwnSuite(x86_kernel("a", "nop", "fp64_op = 1")),
                 "mine.toml:5:", "did you mean \"fp64_ops\"");
}

TEST(KernelFile, AMisspeltPresetGetsItsLineAndTheNearestName) {
  expect_refusal(OwnSuite(x86_kernel("a", "nop"), "presets = [\"PAPI_TOT_INSS\"]"),
                 "suite.toml:3:", "\"PAPI_TOT_INS\"");
}

TEST(KernelFile, AMisspeltParameterGetsItsLineAndTheNearestName) {
  expect_refusal(OwnSuite(x86_kernel("a", "add rax, ${stpe}", "", "parameters.step = [1, 2]\n")),
                 "mine.toml:4:", "\"step\"");
}

TEST(KernelFile, AMisspeltEventGetsItsLineAndTheNearestName) {
  const OwnSuite suite(x86_kernel("a", "nop"), "presets = [\"PAPI_TOT_INS\"]\nevents = [\"page-fualts\"]");
  const auto result = suite.run({});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, AllOf(HasSubstr("suite.toml:4:"), HasSubstr("\"page-faults\"")));
}

TEST(KernelFile, TwoKernelsCannotShareAName) {
  expect_refusal(OwnSuite(x86_kernel("a", "nop") + x86_kernel("a", "nop")),
                 "mine.toml:7:", "already defined");
}

TEST(KernelFile, ExpansionsAndCirclesPastTheLimitsAreRefused) {
  std::string parameters;
  for (char name = 'a'; name <= 'z'; ++name)
    parameters += std::string("parameters.") + name + " = [1, 2, 3, 4, 5, 6, 7, 8]\n";
  expect_refusal(OwnSuite(x86_kernel("a", "nop", "", parameters)), "mine.toml:1:", "limit");
  expect_refusal(OwnSuite(x86_kernel("a", "${x}", "", "parameters = { x = \"${y}\", y = \"${x}\" }")),
                 "mine.toml:4:", "circle");
  expect_refusal(OwnSuite(x86_kernel("a", "nop", "", "unroll = 1e12")), "mine.toml:6:", "unroll");
}

TEST(KernelFile, ParametersExpandATemplateIntoAFamily) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(
      x86_kernel("sum", ".rept ${n}\\nadd ${reg}, 1\\n.endr", "instructions = \"n\"",
                 "unroll = \"8 / n\"\nparameters = { n = [2, 4], reg = [\"rax\", \"rbx\"] }"));
  const auto kernels = json_of(suite.run())["kernels"];
  EXPECT_EQ(kernels.size(), 4);
  EXPECT_EQ(entry_named(kernels, "sum/4/rbx")["confirmed"], true);
}

TEST(KernelFile, WindowsLineEndsABomAndCapitalsChangeNothing) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(
      "\xEF\xBB\xBF[[Kernel]]\r\nName = \"a\"\r\narch = \"X86_64\"\r\nrequires = [\"SSE2\"]\r\n"
      "body = \"\"\"\r\nADDPD XMM0, XMM1\r\nnop\r\n\"\"\"\r\nexpect = { Instructions = 2, FP64_OPS = 2 "
      "}\r\n");
  EXPECT_EQ(json_of(suite.run())["kernels"][0]["confirmed"], true);
}

TEST(KernelFile, AFlagMayHaveItsVendorsSpelling) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(x86_kernel("a", "nop", "instructions = 1", R"(requires = ["SSE4.2", "sse3"])"));
  EXPECT_EQ(json_of(suite.run())["kernels"][0]["status"], "ok");
}

TEST(KernelFile, RepeatsPastTheLimitAreRefusedUnassembled) {
  SKIP_UNLESS_X86();
  for (const auto* body : {".rept 1000\\n.rept 1000\\n.rept 1000\\nnop\\n.endr\\n.endr\\n.endr",
                           "1: .REPT 0x10000 # outer\\n.rept 300 * 300; nop; .endr; .endr"})
    expect_refusal(OwnSuite(x86_kernel("a", body)), "mine.toml:2:", "repeats more statements");
  for (const auto* body : {".rept 9000; nop; .endr; .rept 9000; nop; .endr", "nop # ; .rept 1000000000; nop",
                           ".if 0; .rept 1000000000; nop; .endr; .endif"})
    EXPECT_EQ(
        json_of(OwnSuite(x86_kernel("a", body, "")).run({"--trace-steps", "0"}))["kernels"][0]["status"],
        "ok")
        << body;
}

}  // namespace catkit::test
