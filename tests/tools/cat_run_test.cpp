#include <fmt/core.h>

#include <thread>

#include "catkit/components/perf/probe.hpp"
#include "catkit/harness/recording/recording.hpp"
#include "catkit/harness/sandbox/isolation.hpp"
#include "catkit/tests/support/own_suite.hpp"

namespace catkit::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// Kernels that give back and touch again 0 to 4 pages, so that each makes that many page faults.
std::string faulting_kernels() {
  std::string text;
  for (int pages = 0; pages < 5; ++pages) {
    std::string body = "mov eax, 28\\nmov esi, 32768\\nmov edx, 4\\nsyscall";  // madvise(MADV_DONTNEED)
    for (int page = 0; page < pages; ++page) body += fmt::format("\\nmov [rdi + {}], eax", 4096 * page);
    text += x86_kernel(fmt::format("touch{}", pages), body, fmt::format("faults = {}", pages));
  }
  return text;
}

const std::string fault_suite = "quantities = [\"faults.toml\"]\npresets = [\"faults\"]\n";
const std::string fault_quantity = "[quantity.faults]\nfloor = 0.1\n";

}  // namespace

TEST(CatRun, TheFlopsSuiteRunsWithEveryKernelConfirmed) {
  SKIP_UNLESS_X86();
  const ScratchFolder folder;
  const auto result = run_tool(
      {"cat-run", source_path("suites/flops.toml"), "--source", "traced", "-o", folder.path(), "--json"});
  const auto document = json_of(result);
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(document["source"], "traced");
  EXPECT_EQ(document["pmu"], "traced");
  for (const auto& kernel : document["kernels"])
    EXPECT_TRUE(kernel["confirmed"] == true || kernel["status"] == "skipped") << kernel;
  EXPECT_EQ(document["fits"].size(), 11);
  EXPECT_EQ(entry_named(document["fits"], "PAPI_DP_OPS", "preset")["verdict"], "verified");
  EXPECT_GT(entry_named(document["characteristics"], "128-bit", "column")["value"], 0);

  EXPECT_EQ(Json::parse(read_file(document["recording"].get<std::string>()))["machine"]["topology"]["cores"],
            json_of(run_tool({"cat-events", "-c", "sysdetect", "--json"}))["topology"].at("cores"));

  const auto again = json_of(run_tool({"cat-fit", document["recording"], "--json"}));
  EXPECT_EQ(entry_named(again["fits"], "PAPI_FP_OPS", "preset")["terms"],
            entry_named(document["fits"], "PAPI_FP_OPS", "preset")["terms"]);
}

TEST(CatRun, WithoutAPmuTheFirstLineSaysSoAndHardwareIsRefused) {
  SKIP_UNLESS_X86();
  if (probe_pmu(0).state != PmuState::absent) GTEST_SKIP() << "this machine has a PMU";
  const OwnSuite suite(x86_kernel("a", "nop"));
  const auto text = run_tool({"cat-run", suite.path("suite.toml"), "-o", suite.path("out")}).out;
  EXPECT_THAT(text.substr(0, text.find('\n')), AllOf(HasSubstr("traced"), HasSubstr("no hardware PMU")));
  for (const auto& options :
       {std::vector<std::string>{"--source", "hardware"}, {"--events", "instructions"}}) {
    const auto refused = suite.run(options);
    EXPECT_EQ(refused.status, 3);
    EXPECT_THAT(refused.err, AllOf(HasSubstr("layer"), HasSubstr("Remedy")));
  }
}

TEST(CatRun, ABrokenKernelCostsOnlyItself) {
  SKIP_UNLESS_X86();
  const std::vector<std::array<std::string, 3>> broken{
      {"syntax", "frobnicate rax", "mine.toml:4"},
      {"typo", "add rax, rbxx", "\"rbxx\" is neither"},
      {"crash", "mov rax, [0]", "SIGSEGV"},
      {"illegal", "ud2", "SIGILL"},
      {"hang", "1: jmp 1b", "hangs"},
      {"exit", "mov eax, 231\\nsyscall", "ends its process"},
      {"counter", "mov r15d, 1", "loop counter"},
      {"stack", "push rax", "SIGSEGV"},
      {"miscount", "nop\\nnop", "declares instructions = 1, but executes 2"},
      {"fraction", "nop", "declares instructions = 1.5, but executes 1"},
      {"borrower", "jmp shared", "\"shared\" is neither"}};
  std::string text;
  for (const auto& [name, body, cause] : broken)
    text += x86_kernel(name, body, name == "fraction" ? "instructions = 1.5" : "instructions = 1");
  text += x86_kernel("good", "shared: nop") + x86_kernel("twin", "shared: nop") +
          x86_kernel("future", "nop", "", "requires = [\"avx9000\"]");
  const auto result = OwnSuite(text).run({"--source", "traced", "--time-limit", "1.5"});
  EXPECT_EQ(result.status, 1);
  const auto kernels = json_of(result)["kernels"];
  for (const auto& [name, body, cause] : broken) {
    EXPECT_EQ(entry_named(kernels, name)["status"], "failed") << name;
    EXPECT_THAT(entry_named(kernels, name)["reason"].get<std::string>(),
                AllOf(HasSubstr("mine.toml:"), HasSubstr(cause)));
  }
  EXPECT_EQ(entry_named(kernels, "good")["confirmed"], true);
  EXPECT_EQ(entry_named(kernels, "twin")["confirmed"], true);
  EXPECT_EQ(entry_named(kernels, "future")["status"], "skipped");
  EXPECT_EQ(entry_named(kernels, "future")["reason"], "this CPU lacks avx9000");
}

TEST(CatRun, TheTracerFollowsLoopsCallsStringsAndSystemCalls) {
  SKIP_UNLESS_X86();
  const auto kernels = json_of(
      OwnSuite(
          x86_kernel("loop", "mov ecx, 10\\n1: dec ecx\\njnz 1b",
                     "instructions = 21, cond_branches = 10, taken_branches = 9") +
          x86_kernel("call", "call 1f\\njmp 2f\\n1: ret\\n2:",
                     "instructions = 3, branches = 3, cond_branches = 0, loads = 1, stores = 1") +
          x86_kernel("string", "mov rdi, r14\\nmov ecx, 9\\nrep stosb", "instructions = 3") +
          x86_kernel("system", "mov eax, 39\\nsyscall\\nnop", "instructions = 3") +
          x86_kernel("no-access", "lea rax, [rdi + 8]\\nnop dword ptr [rax]", "loads = 0") +
          x86_kernel(
              "clobber",
              "xor ebx, ebx\\nxor ebp, ebp\\nxor edi, edi\\nmov r12, rbx\\nmov [rsp + 8], rbx\\nstd\\nfld1",
              "instructions = 7"))
          .run())["kernels"];
  for (const auto& kernel : kernels) EXPECT_EQ(kernel["confirmed"], true) << kernel;
}

TEST(CatRun, TheTracerTellsWhetherABranchToTheNextInstructionIsTaken) {
  SKIP_UNLESS_X86();
  // Each branch, after code that makes it jump and after code that does not, by Intel's manual.
  const std::vector<std::array<std::string, 3>> branches{
      {"jo", "mov al, 127; inc al", "xor eax, eax"},
      {"jb", "stc", "clc"},
      {"jne", "or eax, 1", "xor eax, eax"},
      {"ja", "cmp rdi, 1", "cmp eax, eax"},
      {"js", "or eax, -1", "xor eax, eax"},
      {"jp", "xor eax, eax", "cmp eax, -1"},
      {"jl", "cmp eax, 1", "mov al, 127; inc al"},
      {"{disp32} jg", "cmp eax, -1", "cmp eax, eax"},
      {"jrcxz", "nop", "mov ecx, 1"},
      {"loop", "mov ecx, 2", "mov ecx, 1"},
      {"loopne", "mov ecx, 2; or eax, 1", "mov ecx, 2; xor eax, eax"}};
  std::string text;
  for (const auto& [branch, taken, untaken] : branches) {
    text += x86_kernel(branch, fmt::format("{}; {} 1f; 1:", taken, branch), "taken_branches = 1") +
            x86_kernel("not " + branch, fmt::format("{}; {} 1f; 1:", untaken, branch), "taken_branches = 0");
  }
  const auto kernels = json_of(OwnSuite(text).run({"--source", "traced", "--trace-steps", "100"}))["kernels"];
  for (const auto& kernel : kernels) EXPECT_EQ(kernel["confirmed"], true) << kernel;
}

TEST(CatRun, AStringInstructionThatRepeatsNoTimesTouchesNoMemory) {
  SKIP_UNLESS_X86();
  std::string text;
  for (const int times : {0, 1, 5}) {
    text += x86_kernel(fmt::format("rep{}", times),
                       fmt::format("mov rsi, rsp; lea rdi, [rsp + 8]; mov ecx, {}; rep movsb", times),
                       fmt::format("instructions = 4, loads = {0}, stores = {0}", std::min(times, 1)));
  }
  const auto kernels = json_of(OwnSuite(text).run({"--source", "traced"}))["kernels"];
  ASSERT_EQ(kernels.size(), 3U);
  for (const auto& kernel : kernels) EXPECT_EQ(kernel["confirmed"], true) << kernel;
}

TEST(CatRun, ATraceThatOutlastsTheTimeLimitIsNoHang) {
  SKIP_UNLESS_X86();
  // Under the trap flag, 0x100, each pass sleeps for 51 ms, so four iterations take 1.6 s.
  const OwnSuite suite(x86_kernel("slow",
                                  "pushfq; pop rax; and eax, 0x100; imul eax, 200000; mov [rsp + 8], rax;"
                                  "mov qword ptr [rsp], 0; mov rdi, rsp; mov eax, 35; syscall",
                                  "instructions = 9", "unroll = 8\n"));
  const auto kernel = json_of(suite.run({"--source", "traced", "--time-limit", "1"}))["kernels"][0];
  EXPECT_EQ(kernel["confirmed"], true) << kernel;
}

TEST(Isolation, TheHarnessesOwnWorkIsNoHangButWhatFollowsCanBe) {
  std::vector<std::string> endings;
  const auto work = [](std::size_t job) {
    if (const Untimed building; job == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1300));
    if (job == 1) ::pause();
    return std::string("done");
  };
  const auto note = [&](std::size_t, std::string_view text) { endings.emplace_back(text); };
  run_isolated({2, work, note, note}, std::chrono::seconds(1));
  EXPECT_THAT(endings, testing::ElementsAre("done", HasSubstr("hangs")));
}

TEST(CatRun, GroupsTakeTurnsWhereDescriptorsAreFew) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(faulting_kernels(), fault_suite);
  suite.folder().write("faults.toml", fault_quantity);
  std::string events = "page-faults";
  for (int word = 0; word < 40; ++word) events += fmt::format(",software/config=2,config1={}/", word + 1);
  const auto document =
      json_of(run_program({"prlimit", "--nofile=32", build_path("bin/cat-run"), suite.path("suite.toml"),
                           "-e", events, "--group-size", "4", "-o", suite.path("out"), "--json"}));
  const auto kernel = read_recording(document["recording"]).kernels[3];
  ASSERT_EQ(kernel.readings.size(), 41) << kernel.reason;
  for (const auto& reading : kernel.readings) EXPECT_DOUBLE_EQ(reading.value.value(), 3);
}

TEST(CatRun, AKernelThatTheTracerCannotCheckRunsUnconfirmed) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(x86_kernel("long", "mov ecx, 100000\\n1: dec ecx\\njnz 1b", "instructions = 200001") +
                       x86_kernel("sine", "fld1\\nfsin\\nfstp st(0)", "fp64_ops = 1"));
  const auto result = suite.run({"--source", "traced", "--trace-steps", "2000"});
  EXPECT_EQ(result.status, 3);
  const auto document = json_of(result);
  for (const auto& kernel : document["kernels"]) {
    EXPECT_EQ(kernel["status"], "ok");
    EXPECT_EQ(kernel["confirmed"], false);
  }
  EXPECT_FALSE(read_recording(document["recording"]).kernels[0].readings[0].value);
}

TEST(CatRun, MoreBreakpointsThanRegistersTakeTurns) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(x86_kernel("a", "nop") + x86_kernel("b", "add rax, 1"));
  const auto document = json_of(
      suite.run({"--events", "mem:0x1000/8:w,mem:0x1008/8:w,mem:0x1010/8:w,mem:0x1018/8:w,mem:0x1020/8:w"}));
  for (const auto& kernel : read_recording(document["recording"]).kernels) {
    ASSERT_EQ(kernel.readings.size(), 5) << kernel.reason;
    for (const auto& reading : kernel.readings) EXPECT_EQ(reading.value, 0.0);
  }
}

TEST(CatRun, ARunStartsInTheDocumentedState) {
  SKIP_UNLESS_X86();
  // Each check that fails jumps to ud2.
  const std::string checks =
      "stmxcsr [rsp]\\nmov eax, [rsp]\\nnot eax\\ntest eax, 0x8040\\njnz 1f\\n"
      "movhlps xmm0, xmm9\\ncvttsd2si eax, xmm0\\ncmp eax, 1\\njne 1f\\n"
      "fnstenv [rsp]\\ncmp word ptr [rsp + 8], 0xffff\\nje 2f\\n1: ud2\\n2:";
  EXPECT_EQ(json_of(OwnSuite(x86_kernel("state", checks, "")).run())["kernels"][0]["status"], "ok");
}

TEST(CatRun, AFewKernelsDoNotVerifyAPresetThatNeedsMore) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(x86_kernel("a", "addsd xmm0, xmm1", "fp64_ops = 1") +
                           x86_kernel("b", "mulsd xmm0, xmm1", "fp64_ops = 1", "unroll = 3\n") +
                           x86_kernel("c", "divsd xmm0, xmm1", "fp64_ops = 1", "unroll = 5\n") +
                           x86_kernel("d", "nop", "fp64_ops = 0"),
                       "presets = [\"PAPI_DP_OPS\"]");
  const auto document = json_of(suite.run({"--source", "traced", "--csv"}));
  EXPECT_EQ(document["fits"][0]["verdict"], "undetermined");
  const auto csv = std::filesystem::path(document["recording"]).replace_extension(".csv");
  EXPECT_NE(run_tool({"cat-fit", csv}).status, 0) << "the export must not claim more";
}

TEST(CatRun, FitsRealCountersInGroupsOfTheSizeAskedFor) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(faulting_kernels(), fault_suite);
  suite.folder().write("faults.toml", fault_quantity);
  const auto result =
      suite.run({"--events", "major-faults,page-faults,alignment-faults", "--group-size", "2", "--csv"});
  const auto document = json_of(result);
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(document["source"], "software");
  EXPECT_EQ(document["groups"], Json::parse(R"([["major-faults", "page-faults"], ["alignment-faults"]])"));
  EXPECT_EQ(document["fits"][0]["terms"], Json({{"page-faults", 1}}));
  const auto recording = read_recording(document["recording"]);
  EXPECT_EQ(recording.events.size(), 3) << "named events are recorded even if silent";
  ASSERT_EQ(recording.recounts.size(), 1);
  EXPECT_TRUE(recording.recounts[0].together && recording.recounts[0].agrees);
  const auto csv = std::filesystem::path(document["recording"]).replace_extension(".csv");
  EXPECT_EQ(json_of(run_tool({"cat-fit", csv, "--abs-tol", "0.1", "--json"}))["fits"][0]["terms"],
            Json({{"page-faults", 1}}));
}

TEST(CatRun, ReadsPlainCatAndSpatterEventLists) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(x86_kernel("a", "nop"));
  for (const auto* list :
       {"# mine\npage-faults\n\ntask-clock", "page-faults 0\ntask-clock 0\n",
        "\xEF\xBB\xBFpage-faults;task-clock\r\n", "2\npage-faults 0x80000000\ntask-clock\t0x8000003b\n"}) {
    EXPECT_EQ(json_of(suite.run({"--events-from", suite.folder().write("list", list)}))["groups"],
              Json::parse(R"([["page-faults", "task-clock"]])"))
        << list;
  }
  const auto result =
      suite.run({"--events-from", suite.folder().write("list", "page-faults\ntask-clokc 0\n")});
  EXPECT_EQ(result.status, 2);
  EXPECT_THAT(result.err, AllOf(HasSubstr("list:2:"), HasSubstr("task-clock")));
}

TEST(CatRun, NeverOverwritesAnEarlierRun) {
  SKIP_UNLESS_X86();
  const OwnSuite suite(x86_kernel("a", "nop"));
  std::set<std::string> recordings;
  for (int run = 0; run < 3; ++run) recordings.insert(json_of(suite.run())["recording"].get<std::string>());
  EXPECT_EQ(recordings.size(), 3);
}

TEST(CatRun, AnInterruptKeepsWhatWasMeasuredAndResumingFinishesIt) {
  SKIP_UNLESS_X86();
  // The last kernel sends SIGINT to cat-run, but only while counters are open: an ioctl that only they know
  // succeeds on one of the descriptors from 3 to 63.
  const std::string interrupt =
      "mov ebx, 63\\n1: mov eax, 16\\nmov edi, ebx\\nmov esi, 0x80082407\\nmov rdx, rsp\\nsyscall\\n"
      "test eax, eax\\njz 2f\\ndec ebx\\ncmp ebx, 3\\njae 1b\\njmp 3f\\n"
      "2: mov eax, 110\\nsyscall\\nmov edi, eax\\nmov esi, 2\\nmov eax, 62\\nsyscall\\n4: jmp 4b\\n3:";
  const std::string wait =
      "mov qword ptr [rsp], 0\\nmov qword ptr [rsp + 8], 20000000\\nmov rdi, rsp\\nxor esi, esi\\nmov eax, "
      "35\\nsyscall";
  const OwnSuite suite(
      faulting_kernels() + x86_kernel("last", interrupt, "faults = 0", "setup = \"" + wait + "\"\n"),
      fault_suite);
  suite.folder().write("faults.toml", fault_quantity);
  const auto first = suite.run({"--events", "page-faults"});
  EXPECT_EQ(first.status, 130) << first.err;
  const auto partial = read_recording(json_of(first)["recording"]);
  EXPECT_TRUE(partial.interrupted);
  EXPECT_DOUBLE_EQ(partial.kernels[3].readings.at(0).value.value(), 3);
  EXPECT_TRUE(partial.kernels[5].readings.empty());
  EXPECT_EQ(json_of(first)["fits"][0]["verdict"], "undetermined");

  suite.folder().write("mine.toml", faulting_kernels() + x86_kernel("last", "nop", "faults = 0"));
  const auto second =
      json_of(suite.run({"--events", "page-faults", "--resume", json_of(first)["recording"]}));
  EXPECT_EQ(second["fits"][0]["verdict"], "verified");
  EXPECT_EQ(read_recording(second["recording"]).kernels[3].resolution, partial.kernels[3].resolution);
  EXPECT_EQ(suite.run({"--events", "task-clock", "--resume", json_of(first)["recording"]}).status, 2);
  EXPECT_THAT(suite.run({"--resume", source_path("tests/base/samples/recording.json")}).err,
              testing::HasSubstr("nothing was kept"));
}

TEST(CatRun, AssemblesWithLlvmToo) {
  SKIP_UNLESS_X86();
  const auto kernels =
      json_of(OwnSuite(x86_kernel("a", "addpd xmm0, xmm1", "fp64_ops = 2") + x86_kernel("b", "frobnicate"))
                  .run({"--source", "traced", "--assembler", "llvm-mc"}))["kernels"];
  EXPECT_EQ(kernels[0]["confirmed"], true) << kernels[0];
  EXPECT_THAT(kernels[1]["reason"].get<std::string>(), HasSubstr("mine.toml:9"));
}

}  // namespace catkit::test
