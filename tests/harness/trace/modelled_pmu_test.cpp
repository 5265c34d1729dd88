#include "catkit/tests/harness/trace/modelled_pmu.hpp"

#include <fmt/core.h>

namespace catkit::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using I = const Instruction&;

std::string width_event(std::string_view prefix, int bits, int width) {
  return fmt::format("{}_F{}_W{}", prefix, bits, width);
}

/// One event for each precision and width, which ignores x87 and masks.
ModelledPmu by_width(std::string_view prefix, const std::function<double(I)>& count) {
  ModelledPmu events;
  for (const int bits : {32, 64}) {
    for (const int width : {0, 128, 256, 512}) {
      events.push_back({width_event(prefix, bits, width), [=](I each) {
                          return !each.x87 && each.float_bits == bits && each.vector_bits == width
                                     ? count(each)
                                     : 0;
                        }});
    }
  }
  return events;
}

Json lanes_of(std::string_view prefix, int bits) {
  Json terms;
  for (const int width : {0, 128, 256, 512})
    terms[width_event(prefix, bits, width)] = std::max(1, width / bits);
  return terms;
}

void expect_verified(const Json& fit, const Json& terms) {
  EXPECT_EQ(fit["verdict"], "verified") << fit.dump(1);
  EXPECT_EQ(fit["terms"], terms) << fit["preset"];
}

}  // namespace

TEST(ModelledPmu, CountingAnFmaOnceNeedsTheFmaEventsToo) {
  auto pmu = by_width("ARITH", is_arithmetic);
  std::ranges::copy(by_width("FMA", is_fused), std::back_inserter(pmu));
  auto fits = fits_of(modelled_recording(with_decoys(pmu), avx512_kernels()));
  for (const auto& [preset, bits] : {std::pair{"PAPI_DP_OPS", 64}, {"PAPI_SP_OPS", 32}}) {
    auto terms = lanes_of("ARITH", bits);
    terms.update(lanes_of("FMA", bits));
    expect_verified(fits[preset], terms);
  }
  EXPECT_EQ(fits["PAPI_FP_INS"]["verdict"], "verified");
  EXPECT_EQ(fits["PAPI_FMA_INS"]["verdict"], "verified");
  EXPECT_NE(fits["PAPI_FP_OPS"]["verdict"], "verified") << "it would need 16 terms";
}

TEST(ModelledPmu, ArmLikeScalesSveAndOvercountsAfterMispredictionsInQemu) {
  for (const int sve_bits : {256, 512}) {
    ModelledPmu pmu;
    for (const int bits : {16, 32, 64}) {
      for (const bool scalable : {false, true}) {
        const auto count = [=](I each) {
          if (!is_arithmetic(each) || each.float_bits != bits || each.scalable != scalable) return 0;
          return (is_fused(each) ? 2 : 1) * (scalable ? 128 / bits : each.lanes);
        };
        pmu.push_back({fmt::format("F{}_{}_SPEC", bits, scalable ? "SCALE" : "FIXED"), count, 0.001, true});
      }
    }
    auto fits = fits_of(modelled_recording(with_decoys(pmu), trace_arm_kernels("flops", sve_bits)));
    expect_verified(fits["PAPI_DP_OPS"], {{"F64_FIXED_SPEC", 1}, {"F64_SCALE_SPEC", sve_bits / 128}});
    expect_verified(fits["PAPI_HP_OPS"], {{"F16_FIXED_SPEC", 1}, {"F16_SCALE_SPEC", sve_bits / 128}});
    EXPECT_THAT(fits["PAPI_DP_OPS"]["caveats"].dump(), AllOf(HasSubstr("mispredicted"), HasSubstr("masked")));
    expect_verified(fits["PAPI_TOT_INS"], {{"INSTRUCTIONS", 1}});
  }
}

}  // namespace catkit::test
