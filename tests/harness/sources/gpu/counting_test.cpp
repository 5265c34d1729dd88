#include "catkit/components/cuda/driver.hpp"
#include "catkit/harness/formats/table_file.hpp"
#include "catkit/tests/harness/sources/gpu/refusal.hpp"
#include "catkit/tests/harness/sources/gpu/stand_ins.hpp"

namespace catkit::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

/// The stand-in counts 64 threads * (2 * iterations + 3).
void launch(int device, std::uint32_t iterations) {
  const cuda::Context context(device);
  const cuda::Context::Current current(context);
  std::array<void*, 6> arguments{};
  arguments[5] = &iterations;
  void* const none = nullptr;
  cuda::call_driver("cuLaunchKernel", none, 2U, 1U, 1U, 32U, 1U, 1U, 0U, none, arguments.data(), none);
}

TEST(CudaCounting, CoversOnlyTheIntervalAndAddsUpAcrossReads) {
  WITH_GPUS("good", "2");
  EventSet set({"cuda:::sm__sass_ffma", "cuda:::sm__sass_ffma:stat=avg", "cuda:::sm__sass_ffma.max"});
  for (int round = 0; round < 2; ++round) {
    launch(0, 50);
    set.start();
    launch(0, 1);
    EXPECT_EQ(set.read()[0].integer(), 320);
    launch(0, 11);
    const auto values = set.stop();
    EXPECT_EQ(values[0].integer(), 320 + 1600);
    EXPECT_EQ(values[1].number(), 960);
    EXPECT_EQ(values[2].kind(), EventKind::gauge);
    EXPECT_EQ(values[2].number(), 800) << "maxima do not add up";
  }
  EXPECT_EQ(cuda::current_context(), nullptr);
}

TEST(CudaCounting, RefusesWhatWouldNeedAReplay) {
  WITH_GPUS("good");
  EXPECT_THAT(refusal({"cuda:::sm__sass_ffma", "cuda:::sm__issued"}),
              StartsWith("not-scheduled: these GPU metrics take 2 passes"));
  EXPECT_THAT(refusal({"cuda:::sm__issued", "cuda:::sm__withheld"}),
              HasSubstr("does not offer the counters of sm__withheld"));
}

TEST(CudaCounting, TakesOneSetAtATime) {
  WITH_GPUS("good");
  {
    EventSet first({"cuda:::sm__issued"});
    first.start();
    EXPECT_THAT(refusal({"cuda:::sm__sass_ffma"}), HasSubstr("another is open"));
  }
  EXPECT_EQ(refusal({"cuda:::sm__sass_ffma"}), "opened");
}

TEST(CudaCounting, AnUnsupportedGpuDoesNotDisableTheOthers) {
  WITH_GPUS("good,good,old", "2");
  EXPECT_THAT(refusal({"cuda:::sm__issued:device=0"}),
              HasSubstr("GPU 0 (Stand-in) cannot be profiled: its architecture"));
  EXPECT_THAT(refusal({"cuda:::sm__issued:device=3"}), HasSubstr("there is no GPU 3"));
  EventSet set({"cuda:::sm__sass_ffma:device=2", "cuda:::sm__sass_ffma"});
  set.start();
  launch(1, 1);
  launch(2, 11);
  const auto values = set.stop();
  EXPECT_EQ(values[0].integer(), 1600);
  EXPECT_EQ(values[1].integer(), 320);
}

TEST(CudaCounting, WorkOnAnotherGpuThanTheDefaultIsNotAZero) {
  WITH_GPUS("good,good", "2");
  EventSet set({"cuda:::sm__sass_ffma"});
  set.start();
  const cuda::Context other(1);
  const cuda::Context::Current current(other);
  launch(1, 1);
  EXPECT_FALSE(set.stop()[0].has_number());
}

TEST(CudaCounting, AKernelThatFaultsLeavesNoNumber) {
  WITH_GPUS("good", "fault");
  EventSet set({"cuda:::sm__sass_ffma"});
  set.start();
  launch(0, 1);
  EXPECT_FALSE(set.read()[0].has_number());
  EXPECT_FALSE(set.stop()[0].has_number());
}

TEST(CudaCounting, GivesTheRemedyWhenDenied) {
  WITH_GPUS("denied");
  EXPECT_THAT(refusal({"cuda:::sm__issued"}),
              testing::AllOf(StartsWith("denied: "), HasSubstr("NVreg_RestrictProfilingToAdminUsers=0")));
}

TEST(CudaCounting, RefusesAnotherProcess) {
  WITH_GPUS("good");
  EXPECT_THAT(refusal({"cuda:::sm__issued"}, {.scope = {.target = Target::process, .id = getppid()}}),
              HasSubstr("only the GPU work of the process that calls it"));
}

TEST(CudaCounting, ResolvesAPresetByTheChip) {
  WITH_GPUS("good", "2");
  const ScratchFolder folder;
  use_preset_table(read_table(folder.write("table.csv", R"(cuda,GA100
PRESET,PAPI_CUDA_FP32_FMA,NOT_DERIVED,cuda:::sm__silent:stat=sum
PRESET,PAPI_CUDA_FP64_FMA,NOT_DERIVED,cuda:::sm__silent:stat=sum
cuda,GX100
PRESET,PAPI_CUDA_FP32_FMA,NOT_DERIVED,cuda:::sm__sass_ffma:stat=sum
)")));
  EXPECT_THAT(refusal({"PAPI_CUDA_FP64_FMA"}), HasSubstr("no table defines it for this GPU (GX100)"));
  EventSet set({"PAPI_CUDA_FP32_FMA"});
  set.start();
  launch(0, 11);
  EXPECT_EQ(set.stop()[0].integer(), 1600);
}

}  // namespace
}  // namespace catkit::test
