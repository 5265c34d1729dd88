#include "catkit/harness/sources/counters/raw_search.hpp"

#include <fmt/core.h>

#include <random>

#include "catkit/tests/harness/trace/modelled_pmu.hpp"

namespace catkit::test {
namespace {

/// Zen 5's event 0x003: the low bits of its mask are flags for operations, and the top three select a type.
double zen5_flops(std::uint32_t mask, const Instruction& each) {
  using enum Operation;
  const auto operation = each.operation;
  const unsigned flag = operation == add                                  ? 1
                        : operation == multiply                           ? 2
                        : operation == divide || operation == square_root ? 4
                        : is_fused(each)                                  ? 8
                                                                          : 0;
  const unsigned type = (each.float_bits == 32 ? 2 : 4) + (each.vector_bits > 0 ? 1 : 0);
  const bool counted = !each.x87 && (mask & flag) != 0 && (mask >> 5 == 0 || mask >> 5 == type);
  return counted ? each.lanes * (flag == 8 ? 2 : 1) : 0;
}

/// That event among a hundred codes that respond: some ignore their mask, and in the others its bits add up.
class Zen5Like {
 public:
  explicit Zen5Like(const std::vector<TracedKernel>& kernels) : kernels_(kernels) {}

  [[nodiscard]] std::optional<ModelledEvent> event(RawCode code) const {
    const auto name =
        fmt::format("r{:x}", std::uint64_t{code.event >> 8} << 32 | code.mask << 8 | (code.event & 0xff));
    if (code.event == 3)
      return ModelledEvent{name, [=](const Instruction& each) { return zen5_flops(code.mask, each); }};
    if (code.event % 5 != 0 || code.event >= 500) return std::nullopt;
    const auto& decoy = decoys_[code.event / 5 % decoys_.size()];
    const double share = code.event % 2 == 0 ? 1 : (code.mask & 0x1f) / 31.0;
    return ModelledEvent{name, [share, &decoy](const Instruction& each) { return share * decoy.count(each); },
                         decoy.noise};
  }

  /// Charges for each group of six what opening it and running the probes takes on hardware.
  std::vector<Signature> count(std::span<const RawCode> codes, std::size_t probes) {
    const bool paired = codes[0].event == 3 && probes > 1;
    seconds +=
        static_cast<double>(codes.size()) / (paired ? 3 : 6) * (0.002 + 0.0004 * static_cast<double>(probes));
    std::vector<Signature> signatures;
    for (const auto code : codes) {
      auto& signature = signatures.emplace_back(probes);
      const bool flops = code.event == 3;
      const auto modelled = event(code);
      if (!modelled) continue;
      // A decoy's masks only scale it, so its kernels are walked once.
      const auto& whole = mixes(flops ? code : RawCode{code.event, 0x1f});
      const double share = flops || code.event % 2 == 0 ? 1 : (code.mask & 0x1f) / 31.0;
      for (std::size_t probe = 0; probe < probes; ++probe)
        signature[probe] = share * whole[probe] * (1 + modelled->noise * normal_(noise_) / 10);
    }
    return signatures;
  }

  double seconds = 0;

 private:
  const Signature& mixes(RawCode code) {
    auto& signature = known_[code.event << 8 | code.mask];
    if (!signature.empty()) return signature;
    signature.resize(raw_probes);
    std::mt19937 proportions(1);
    const auto modelled = event(code).value();
    for (const auto& kernel : kernels_) {
      const double count = modelled_count(modelled, kernel);
      for (auto& total : signature) total += count * static_cast<double>(100 * (1 + proportions() % 5));
    }
    signature.back() = signature.front();
    return signature;
  }

  const std::vector<TracedKernel>& kernels_;
  ModelledPmu decoys_ = with_decoys({});
  std::map<std::uint32_t, Signature> known_;
  std::mt19937 noise_{2};
  std::normal_distribution<double> normal_;
};

RawSearch sweep_of(Zen5Like& pmu, double seconds) {
  return search_raw_codes(
      {12, 8, [&](auto codes, auto probes) { return pmu.count(codes, probes); }, [&] { return pmu.seconds; }},
      seconds);
}

}  // namespace

TEST(RawSearch, FindsDoublePrecisionInZen5sTypeField) {
  const auto kernels = avx512_kernels();
  Zen5Like pmu(kernels);
  const auto sweep = sweep_of(pmu, 60);
  for (const auto& sentence : sweep.not_reached)
    EXPECT_THAT(sentence, testing::Not(testing::HasSubstr("time")));
  ModelledPmu candidates;
  for (const auto code : sweep.candidates) candidates.push_back(pmu.event(code).value());
  // Screening and measuring take under 0.1 s for each group of six.
  const double total = pmu.seconds + 0.1 * static_cast<double>(candidates.size()) / 6;
  RecordProperty("modelled_seconds", static_cast<int>(total));
  RecordProperty("candidates", static_cast<int>(candidates.size()));
  EXPECT_LT(total, 120);
  auto fits = fits_of(modelled_recording(candidates, kernels));
  EXPECT_EQ(fits["PAPI_DP_OPS"]["verdict"], "verified");
  EXPECT_EQ(fits["PAPI_DP_OPS"]["terms"], Json({{"r8f03", 1}, {"raf03", 1}}));
  EXPECT_EQ(fits["PAPI_FP_OPS"]["terms"], Json({{"rf03", 1}}));
}

TEST(RawSearch, SaysWhatItDidNotReachInItsTime) {
  const auto kernels = avx512_kernels();
  Zen5Like pmu(kernels);
  const auto sweep = sweep_of(pmu, 2);
  EXPECT_LT(pmu.seconds, 2.5);
  ASSERT_GE(sweep.not_reached.size(), 2);
  EXPECT_THAT(sweep.not_reached[0], testing::EndsWith("-0xffe"));
  EXPECT_THAT(sweep.not_reached[1], testing::HasSubstr("unit masks"));
}

TEST(RawSearch, LeavesOutArmsChainEvent) {
  const auto count = [](std::span<const RawCode> codes, std::size_t) {
    return std::vector<Signature>(codes.size(), {1000.0});
  };
  const auto search = search_raw_codes({5, 0, count, [] { return 0.0; }}, 1);
  EXPECT_TRUE(search.in_time);
  EXPECT_THAT(search.candidates,
              testing::AllOf(testing::SizeIs(31), testing::Not(testing::Contains(RawCode{0x1e, 0}))));
}

TEST(RawSearch, TriesArmsHighRangesEarly) {
  double seconds = 0;
  const auto count = [&](std::span<const RawCode> codes, std::size_t) {
    std::vector<Signature> signatures;
    for (const auto code : codes)
      signatures.push_back({code.event == 0x4005 || code.event == 0x80c1 ? 1000.0 : 0.0});
    seconds += static_cast<double>(codes.size()) / 1000;
    return signatures;
  };
  EXPECT_EQ(search_raw_codes({16, 0, count, [&] { return seconds; }}, 1).candidates,
            (std::vector<RawCode>{{0x4005, 0}, {0x80c1, 0}}));
}

}  // namespace catkit::test
