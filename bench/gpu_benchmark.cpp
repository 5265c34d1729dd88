// A Google Benchmark program whose GPU work is known, to hold beside what CATKIT_EVENTS reports for it.
// It goes through the driver so that it builds with no CUDA toolkit; one that nvcc builds is counted alike.
#include <benchmark/benchmark.h>

#include <array>
#include <cstdint>

#include "catkit/base/error.hpp"
#include "catkit/components/cuda/driver.hpp"

namespace {

constexpr const char* ptx = R"(
.version 7.0 .target sm_75 .address_size 64
.visible .entry chains(.param .u64 sink, .param .u32 count) {
  .reg .f32 %f<3>; .reg .u32 %left, %lane; .reg .u64 %sink; .reg .pred %again;
  ld.param.u32 %left, [count];
  ld.param.u64 %sink, [sink];
  mov.u32 %lane, %tid.x;
  cvt.rn.f32.u32 %f0, %lane;
  mov.f32 %f1, %f0;
  mov.f32 %f2, %f0;
again:
  fma.rn.f32 %f1, %f1, 0.5, %f0;
  fma.rn.f32 %f2, %f2, 0.25, %f0;
  sub.u32 %left, %left, 1;
  setp.ne.u32 %again, %left, 0;
  @%again bra again;
  st.global.v2.f32 [%sink], {%f1, %f2};
})";

void gpu_fma(benchmark::State& state) try {
  using catkit::cuda::call_driver;
  constexpr unsigned blocks = 1024;
  constexpr unsigned threads = 256;
  const catkit::cuda::Context context(0);
  const catkit::cuda::Context::Current current(context);
  void* module = nullptr;
  void* function = nullptr;
  void* sink = nullptr;
  call_driver("cuModuleLoadData", &module, ptx);
  call_driver("cuModuleGetFunction", &function, module, "chains");
  call_driver("cuMemAlloc_v2", &sink, 2 * sizeof(float));
  auto count = static_cast<std::uint32_t>(state.range(0));
  std::array<void*, 2> arguments{&sink, &count};
  void* const none = nullptr;
  while (state.KeepRunning()) {
    call_driver("cuLaunchKernel", function, blocks, 1U, 1U, threads, 1U, 1U, 0U, none, arguments.data(),
                none);
    call_driver("cuCtxSynchronize");
  }
  state.counters["declared_flops"] = 4.0 * count * blocks * threads;
  call_driver("cuMemFree_v2", sink);
  call_driver("cuModuleUnload", module);
} catch (const catkit::Error& error) {
  state.SkipWithError(error.what());
}

// Long enough for an energy counter that moves ten times a second.
BENCHMARK(gpu_fma)->Arg(100'000)->MinTime(2.5)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace

BENCHMARK_MAIN();
