#include "catkit/components/component.hpp"
#include "catkit/components/cuda/cupti_blocks.hpp"
#include "catkit/tests/harness/sources/gpu/stand_ins.hpp"

#if __has_include(<cupti_range_profiler.h>)
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#endif

namespace catkit::test {
namespace {

std::string cupti_name(const cuda::Chip& chip, std::string_view event) {
  return chip.select(cuda::parse_event_name(event)).cupti_name;
}

TEST(CudaMetrics, AStatisticQualifierGoesBetweenTheNameAndItsSuffix) {
  SKIP_WITHOUT_CUPTI();
  const cuda::Chip chip("gh100");
  const std::map<std::string, std::string> expected{
      {"cuda:::dram__bytes_read", "dram__bytes_read.sum"},
      {"cuda:::dram__bytes_read:stat=max:device=1", "dram__bytes_read.max"},
      {"CUDA:::DRAM__Bytes_Read:Stat=AVG", "dram__bytes_read.avg"},
      {"dram__bytes_read.min", "dram__bytes_read.min"},
      {"dram__bytes.per_second:stat=avg", "dram__bytes.avg.per_second"},
      {"sm__throughput", "sm__throughput.avg.pct_of_peak_sustained_elapsed"},
      {"lts__t_sector_hit_rate.pct", "lts__t_sector_hit_rate.pct"}};
  for (const auto& [event, name] : expected) EXPECT_EQ(cupti_name(chip, event), name);
  for (const auto* event :
       {"dram__bytes:stat=median", "dram__bytes.sum:stat=max", "dram__bytes:stat=sum:stat=sum",
        "dram__bytes.per_secnd", "lts__t_sector_hit_rate:stat=sum", "dram__bytes:device=-1", "", ":"}) {
    EXPECT_THROW(cupti_name(chip, event), InputError) << event;
  }
}

TEST(CudaMetrics, EveryListedMetricCanBeSelectedByItsListedName) {
  SKIP_WITHOUT_CUPTI();
  const cuda::Chip chip("GH100");
  ASSERT_GT(chip.metrics().size(), 3000U);
  for (std::size_t i = 0; i < chip.metrics().size(); i += 7) {
    EXPECT_THAT(cupti_name(chip, chip.metrics()[i].name), testing::StartsWith(chip.metrics()[i].name + "."));
  }
}

TEST(CudaMetrics, PacksASetIntoPassesAndLeavesOutWhatCuptiRefuses) {
  SKIP_WITHOUT_CUPTI();
  std::vector<std::string> metrics{"sm__sass_thread_inst_executed_op_fadd_pred_on.sum", "no__such.sum",
                                   "sm__sass_thread_inst_executed_op_ffma_pred_on.sum"};
  const cuda::Plan patched("GH100", metrics);
  EXPECT_THAT(patched.metrics(), testing::ElementsAre(metrics[0], metrics[2]));
  EXPECT_EQ(patched.passes(), 1U) << "patched metrics in separate passes read wrong";
  metrics.emplace_back("dram__bytes_read.sum");
  EXPECT_EQ(cuda::Plan("GH100", metrics).passes(), 2U);
}

TEST(CudaMetrics, BlocksHaveTheLayoutOfNvidiasHeaders) {
#if __has_include(<cupti_range_profiler.h>)
  using namespace cuda::cupti;
// A newer toolkit may have appended fields, so the size is taken up to the last field that catkit knows.
#define SAME_END(Ours, ours, Theirs, theirs)                                  \
  EXPECT_EQ(offsetof(Ours, ours), offsetof(CUpti_##Theirs##_Params, theirs)); \
  EXPECT_EQ(stated_size<Ours>(), CUPTI_PROFILER_STRUCT_SIZE(CUpti_##Theirs##_Params, theirs))
  SAME_END(SupportedChips, names, Profiler_Host_GetSupportedChips, ppChipNames);
  SAME_END(HostInitialize, host, Profiler_Host_Initialize, pHostObject);
  SAME_END(HostDeinitialize, host, Profiler_Host_Deinitialize, pHostObject);
  SAME_END(BaseMetrics, count, Profiler_Host_GetBaseMetrics, numMetrics);
  SAME_END(SubMetrics, suffixes, Profiler_Host_GetSubMetrics, ppSubMetrics);
  SAME_END(MetricProperties, kind, Profiler_Host_GetMetricProperties, metricType);
  SAME_END(AddMetrics, count, Profiler_Host_ConfigAddMetrics, numMetrics);
  SAME_END(ConfigSize, size, Profiler_Host_GetConfigImageSize, configImageSize);
  SAME_END(ConfigImage, config, Profiler_Host_GetConfigImage, pConfigImage);
  SAME_END(PassCount, passes, Profiler_Host_GetNumOfPasses, numOfPasses);
  SAME_END(Evaluate, values, Profiler_Host_EvaluateToGpuValues, pMetricValues);
  SAME_END(ChipName, chip, Device_GetChipName, pChipName);
  SAME_END(DeviceSupported, api, Profiler_DeviceSupported, api);
  SAME_END(Availability, image, Profiler_GetCounterAvailability, pCounterAvailabilityImage);
  SAME_END(Enable, profiler, RangeProfiler_Enable, pRangeProfilerObject);
  SAME_END(Disable, profiler, RangeProfiler_Disable, pRangeProfilerObject);
  SAME_END(DataSize, size, RangeProfiler_GetCounterDataSize, counterDataSize);
  SAME_END(DataInitialize, data, RangeProfiler_CounterDataImage_Initialize, pCounterData);
  SAME_END(SetConfig, target_nesting, RangeProfiler_SetConfig, targetNestingLevel);
  SAME_END(Start, profiler, RangeProfiler_Start, pRangeProfilerObject);
  SAME_END(Stop, all_submitted, RangeProfiler_Stop, isAllPassSubmitted);
  SAME_END(PushRange, name, RangeProfiler_PushRange, pRangeName);
  SAME_END(PopRange, profiler, RangeProfiler_PopRange, pRangeProfilerObject);
  SAME_END(Decode, dropped, RangeProfiler_DecodeData, numOfRangeDropped);
  SAME_END(DataInfo, ranges, RangeProfiler_GetCounterDataInfo, numTotalRanges);
#undef SAME_END
  EXPECT_EQ(SetConfig{}.range_mode, CUPTI_UserRange);
  EXPECT_EQ(SetConfig{}.replay_mode, CUPTI_UserReplay);
  EXPECT_EQ(supported, CUPTI_PROFILER_CONFIGURATION_SUPPORTED);
  EXPECT_EQ(static_cast<int>(cuda::Metric::Kind::throughput), CUPTI_METRIC_TYPE_THROUGHPUT);
#else
  GTEST_SKIP() << "built without CUPTI's headers";
#endif
}

}  // namespace
}  // namespace catkit::test
