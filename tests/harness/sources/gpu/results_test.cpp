#include "catkit/harness/formats/table_file.hpp"
#include "catkit/harness/kernel/suite.hpp"
#include "catkit/harness/recording/recording.hpp"
#include "catkit/tests/harness/sources/gpu/stand_ins.hpp"

namespace catkit::test {
namespace {

std::string gh100(const std::string& file) { return source_path("results/GH100/" + file); }

std::map<std::string, std::string> verdicts_on(const std::string& table) {
  const auto json = json_of(
      run_tool({"cat-check", table, "--pmu", "GH100", "--against", gh100("gpu-flops.json"), "--json"}));
  std::map<std::string, std::string> verdicts;
  for (const auto& verdict : json["verdicts"]) verdicts[verdict["preset"]] = verdict["verdict"];
  return verdicts;
}

TEST(Gh100Results, EveryPresetOfTheTablePassesOnTheRecording) {
  const auto verdicts = verdicts_on(gh100("presets.toml"));
  EXPECT_THAT(verdicts, testing::Each(testing::Pair(testing::_, "pass")));
  for (const auto* preset :
       {"CUDA_FP16_OPS", "CUDA_FP32_OPS", "CUDA_FP64_OPS", "CUDA_DRAM_READ_BYTES", "CUDA_DRAM_WRITE_BYTES"}) {
    EXPECT_TRUE(verdicts.contains(preset)) << preset;
  }
}

TEST(Gh100Results, TheTableIsWhatTheRecordingFitsTo) {
  const ScratchFolder folder;
  const auto fitted = folder.path() / "presets.toml";
  ASSERT_EQ(run_tool({"cat-fit", gh100("gpu-flops.json"), "-o", fitted}).status, 0);
  const auto formulas = [](const std::string& table) {
    std::map<std::string, std::string> texts;
    const auto pmus = read_table(table).pmus;
    for (const auto& preset : pmus.at(0).presets) texts[preset.name] = preset.formula.text();
    return texts;
  };
  EXPECT_EQ(formulas(fitted), formulas(gh100("presets.toml")));
}

TEST(Gh100Results, TheRecordingIsOfTheShippedKernels) {
  std::map<std::string, std::map<std::string, double>> shipped;
  std::map<std::string, std::map<std::string, double>> recorded;
  for (const auto& kernel : read_kernel_tree(source_path("kernels/gpu"), shipped_quantities(), {})) {
    shipped[kernel.name] = expect_per_iteration(kernel, shipped_quantities());
  }
  for (const auto& kernel : read_recording(gh100("gpu-flops.json")).kernels) {
    if (kernel.status == KernelStatus::ok) recorded[kernel.name] = kernel.expect;
  }
  EXPECT_TRUE(shipped == recorded) << "the kernels have changed; record them again with scripts/gpu-check";
}

TEST(Gh100Results, JudgeAMetricHoweverItIsSpelt) {
  SKIP_WITHOUT_CUPTI();
  const ScratchFolder folder;
  const auto table = folder.write("table.csv", R"(cuda,GH100
PRESET,PAPI_CUDA_FP32_FMA,NOT_DERIVED,cuda:::sm__sass_thread_inst_executed_op_ffma_pred_on.sum
PRESET,PAPI_CUDA_FP64_FMA,NOT_DERIVED,cuda:::sm__inst_executed_pipe_fp64
)");
  EXPECT_THAT(verdicts_on(table), testing::ElementsAre(testing::Pair("PAPI_CUDA_FP32_FMA", "pass"),
                                                       testing::Pair("PAPI_CUDA_FP64_FMA", "wrong")));
}

TEST(Gh100Results, ShowThatPapisBfloat16PresetAlsoCountsHalves) {
  SKIP_WITHOUT_SHARED();
  auto verdicts = verdicts_on(shared_path("papi-table/papi_events.csv"));
  EXPECT_EQ(verdicts["PAPI_CUDA_BF16_FMA"], "wrong");
  verdicts.erase("PAPI_CUDA_BF16_FMA");
  EXPECT_THAT(verdicts, testing::AllOf(testing::SizeIs(5), testing::Each(testing::Pair(testing::_, "pass"))));
}

TEST(Gh100Results, AShippedPresetSaysWhyItCannotCountOnAnotherMachine) {
  const auto reason = [](const std::string& gpus) {
    return run_tool({"cat-events", "-e", "CUDA_FP32_OPS"}, with_gpus(gpus)).out;
  };
  EXPECT_THAT(reason(""), testing::HasSubstr("no CUDA-capable device"));
  EXPECT_THAT(reason("good"), testing::HasSubstr("no table defines it for this GPU (GX100)"));
}

}  // namespace
}  // namespace catkit::test
