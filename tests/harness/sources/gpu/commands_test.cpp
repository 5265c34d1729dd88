#include <fmt/core.h>

#include "catkit/harness/formats/table_file.hpp"
#include "catkit/harness/recording/recording.hpp"
#include "catkit/tests/harness/sources/gpu/stand_ins.hpp"

namespace catkit::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// A user's GPU suite: kernel N is a chain of N + 1 multiply-adds, and `more` follows them.
class OwnGpuSuite {
 public:
  explicit OwnGpuSuite(const std::string& more = "") {
    std::string kernels = "[defaults]\narch = \"ptx\"\n" + more;
    for (int n = 1; n <= 6; ++n) {
      kernels += fmt::format(
          "[[kernel]]\nname = \"chain{0}\"\nunroll = {0}\nbody = \"fma.rn.f32 %f0, %f0, %f1, %f2;\"\n"
          "expect = {{ gpu_fp32_fma = 1, chained = 1 }}\n",
          n);
    }
    kernels += "[[kernel]]\nname = 'control'\nbody = 'mul.rn.f32 %f0, %f0, %f1;'\nexpect = { chained = 0 }\n";
    folder_.write("kernels.toml", kernels);
    folder_.write("quantities.toml", "[quantity.chained]\npreset = \"CHAINED\"\n");
    suite_ = folder_.write("suite.toml",
                           "source = \"gpu\"\nquantities = [\"quantities.toml\"]\nkernels = "
                           "[\"kernels.toml\"]\npresets = [\"CHAINED\"]\n");
  }

  [[nodiscard]] ProgramResult run(const std::vector<std::string>& environment,
                                  std::vector<std::string> options = {}) const {
    options.insert(options.begin(), {"cat-run", suite_, "--json", "-o", folder_.path()});
    return run_tool(options, environment);
  }

 private:
  ScratchFolder folder_;
  std::string suite_;
};

std::string bad_kernel(const std::string& name, const std::string& body, int declared = 0) {
  return fmt::format("[[kernel]]\nname = \"{}\"\nbody = '''\n{}'''\nexpect = {{ gpu_fp32_fma = {} }}\n", name,
                     body, declared);
}

TEST(GpuSuite, ExitsWithThreeAndTheReasonWhereItCannotCount) {
  const std::map<std::string, std::string> reasons{{"", "no CUDA-capable device"},
                                                   {"old,old", "GPU 1 (Stand-in) cannot be profiled"},
                                                   {"denied", "NVreg_RestrictProfilingToAdminUsers=0"}};
  const ScratchFolder folder;
  for (const auto& [gpus, reason] : reasons) {
    const auto result =
        run_tool({"cat-run", source_path("suites/gpu-flops.toml"), "-e", "sm__*", "-o", folder.path()},
                 with_gpus(gpus));
    EXPECT_EQ(result.status, 3) << gpus;
    EXPECT_THAT(result.err, HasSubstr(reason));
  }
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(GpuSuite, RecordsSlopesOverSeveralPassesAndFitsATableForTheChip) {
  SKIP_WITHOUT_PROGRAM("ptxas");
  const OwnGpuSuite suite;
  const auto result = suite.run(with_gpus("good,old", "1,2,3,4,5,6,0"));
  ASSERT_EQ(result.status, 0) << result.err;
  const auto json = json_of(result);
  const auto recording = read_recording(json["recording"].get<std::string>());
  EXPECT_EQ(recording.machine.facts.at("gpu"), "1");
  EXPECT_EQ(recording.machine.facts.at("passes"), "2");
  ASSERT_EQ(recording.events.size(), 2U);
  EXPECT_DOUBLE_EQ(recording.kernels[4].readings[0].value.value_or(0), 5);
  EXPECT_DOUBLE_EQ(recording.kernels[4].readings[1].value.value_or(0), 5.0 / 32);
  ASSERT_EQ(recording.dropped.size(), 2U);
  EXPECT_EQ(recording.dropped[0].status, Status::counted) << "the silent one";
  EXPECT_EQ(recording.dropped[1].status, Status::unsupported);
  const auto table = read_table(json["table"].get<std::string>());
  EXPECT_EQ(pmu_key(table.pmus.at(0), table.pmus.at(0).name), "cuda,gx100");
  EXPECT_EQ(table.pmus[0].presets.at(0).formula.names().at(0), "cuda:::sm__sass_ffma:stat=sum");
  EXPECT_EQ(table.pmus[0].presets[0].together, true);
}

TEST(GpuSuite, AKernelThatFaultsHangsOrDoesNotAssembleCostsOnlyItself) {
  SKIP_WITHOUT_PROGRAM("ptxas");
  const OwnGpuSuite suite(bad_kernel("typo", "add.u32 %r0, %r0, %r1;\nadd.u32 %r0, %r0, %nothing;") +
                          bad_kernel("syntax", "add.u32 %r0 %r0;") +
                          bad_kernel("faults", "add.u32 %r0, %r0, %r0;") +
                          bad_kernel("hangs", "add.u32 %r0, %r0, %r0;"));
  const auto result = suite.run(with_gpus("good", "0,0,fault,hang,1,2,3,4,5,6,0"), {"--time-limit", "2"});
  EXPECT_EQ(result.status, 1);
  const auto json = json_of(result);
  const auto reason = [&](int kernel) { return json["kernels"][kernel]["reason"].get<std::string>(); };
  EXPECT_THAT(reason(0), AllOf(HasSubstr("does not assemble"), HasSubstr("kernels.toml:7:")));
  EXPECT_THAT(reason(1), HasSubstr("kernels.toml:12:"));
  EXPECT_THAT(reason(2), HasSubstr("illegal memory access"));
  EXPECT_THAT(reason(3), HasSubstr("hangs:"));
  EXPECT_EQ(json["fits"][0]["verdict"], "verified") << json["fits"][0];
}

TEST(GpuSuite, FailsAKernelWhoseWorkPtxasRewrote) {
  SKIP_WITHOUT_PROGRAM("ptxas");
  SKIP_WITHOUT_PROGRAM("nvdisasm");
  const OwnGpuSuite suite(
      bad_kernel("unused", ".reg .f32 %t; fma.rn.f32 %t, %f0, %f1, %f2; mul.rn.f32 %f0, %f0, %f1;", 1));
  const auto kernels = json_of(suite.run(with_gpus("good", "0,1,2,3,4,5,6,0")))["kernels"];
  EXPECT_THAT(kernels[0]["reason"].get<std::string>(),
              HasSubstr("declares gpu_fp32_fma = 1 per iteration, but its machine code executes 0"));
  EXPECT_EQ(kernels[1]["confirmed"], true);
}

TEST(GpuSuite, RefusesEventsThatTheChipLacksOrThatAreNoCounts) {
  const OwnGpuSuite suite;
  const std::map<std::string, std::string> causes{{"sm__isued", "did you mean \"sm__issued\""},
                                                  {"sm__issued:stat=max", "not a count"},
                                                  {"l2__*", "no counter of GX100 matches"}};
  for (const auto& [event, cause] : causes) {
    const auto result = suite.run(with_gpus("good"), {"--events", event});
    EXPECT_EQ(result.status, 2) << event;
    EXPECT_THAT(result.err, HasSubstr(cause));
  }
}

TEST(GpuCommands, CatEventsListsAndPlansANamedChipWithNoGpu) {
  SKIP_WITHOUT_CUPTI();
  const auto events = json_of(run_tool({"cat-events", "--chip", "GH100", "--json"}))["events"];
  EXPECT_GT(events.size(), 3000U);
  const auto read = std::ranges::find_if(
      events, [](const Json& event) { return event["name"] == "cuda:::dram__bytes_read"; });
  ASSERT_NE(read, events.end());
  EXPECT_EQ((*read)["unit"], "byte");
  EXPECT_EQ(
      json_of(run_tool({"cat-events", "--chip", "GH100", "--json", "-e", "cuda:::sm__throughput"}))["passes"],
      8);
  const auto unknown = run_tool({"cat-events", "--chip", "H100"});
  EXPECT_EQ(unknown.status, 2);
  EXPECT_THAT(unknown.err, HasSubstr("GH100"));
}

TEST(GpuCommands, CatCheckStillLintsATableThatNoGpuCanMeasure) {
  const ScratchFolder folder;
  const auto table = folder.write("table.csv", "CPU,x\nPRESET,PAPI_TOT_INZ,NOT_DERIVED,instructions\n");
  const auto result = run_program({"env", "CUDA_VISIBLE_DEVICES=", build_path() / "bin/cat-check", table,
                                   "--measure", "--suite", "gpu-flops"});
  EXPECT_EQ(result.status, 1) << result.err;
  EXPECT_THAT(result.out, HasSubstr("unknown-preset"));
}

TEST(GpuCommands, CatCheckFindsMisspeltMetricsWithNoGpu) {
  SKIP_WITHOUT_CUPTI();
  const ScratchFolder folder;
  const auto result = run_tool({"cat-check", "--json", folder.write("table.csv", R"(cuda,GH100
cuda,GA100
PRESET,PAPI_CUDA_FP32_FMA,NOT_DERIVED,cuda:::sm__sass_thread_inst_executed_op_ffma_pred_on:stat=sum
cuda,GA100
PRESET,PAPI_CUDA_FP8_OPS,NOT_DERIVED,cuda:::sm__ops_path_tensor_src_fp8:stat=sum
cuda,GH100
PRESET,PAPI_CUDA_FP64_FMA,NOT_DERIVED,cuda:::sm__sass_thread_inst_executed_op_dfma_perd_on:stat=sum
PRESET,PAPI_CUDA_FP16_FMA,NOT_DERIVED,cuda:::sm__sass_thread_inst_executed_op_hfma_pred_on:stat=total
)")});
  EXPECT_EQ(result.status, 1);
  std::map<int, std::string> errors;
  const auto json = json_of(result);
  for (const auto& finding : json["findings"]) {
    if (finding["severity"] == "error") errors[finding["line"]] = finding["message"];
  }
  EXPECT_THAT(errors, testing::ElementsAre(
                          testing::Pair(5, HasSubstr("GA100 has no metric")),
                          testing::Pair(
                              7, HasSubstr("did you mean \"sm__sass_thread_inst_executed_op_dfma_pred_on\"")),
                          testing::Pair(8, HasSubstr("bad qualifier"))));
}

TEST(GpuCommands, CatEventsSaysWhatToInstallWithoutCupti) {
  const auto result = run_tool({"cat-events", "--chip", "GH100"}, {"CATKIT_CUPTI=/absent/libcupti.so"});
  EXPECT_EQ(result.status, 3);
  EXPECT_THAT(result.err, HasSubstr("install CUPTI"));
}

TEST(GpuCommands, CatEventsListsOnlyTheSensorsThatEachGpuHas) {
  const auto listing = run_tool({"cat-events", "-c", "nvml", "--available"}, with_gpus("old,good")).out;
  EXPECT_THAT(listing, AllOf(HasSubstr("nvml:::power:device=0"), HasSubstr("nvml:::energy:device=1"),
                             Not(HasSubstr("nvml:::energy:device=0"))));
}

TEST(GpuCommands, CatStatReadsSensorsButCannotCountAnotherProcesssMetrics) {
  const auto counts = json_of(
      run_tool({"cat-stat", "--json", "-e", "nvml:::power", "--", "true"}, with_gpus("good")))["counts"];
  EXPECT_EQ(counts[0]["value"], 250.5);
  const auto metric = run_tool({"cat-stat", "-e", "cuda:::sm__issued", "--", "true"}, with_gpus("good"));
  EXPECT_THAT(metric.err, HasSubstr("only the GPU work of the process that calls it"));
}

}  // namespace
}  // namespace catkit::test
