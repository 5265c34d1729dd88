// The constants that a verdict depends on, apart from each quantity's own tolerance. "The generator" is
// tests/validate/fit/generated.hpp.
#pragma once

#include <cstddef>

namespace catkit::tuning {

/// The most evidence that one kernel can give, in bits. Counts per iteration are small whole numbers, so an
/// unrelated event matches one kernel exactly far more often than the precision suggests. Set on the
/// generator.
inline constexpr double kernel_bits = 5;

/// The evidence that a searched formula needs. Less lets more of the generator's false formulas through, and
/// the four kernels of the published x86 tables give only 17 bits.
inline constexpr double proof_bits = 16;

/// The evidence that each of its terms needs. On the generator, 9 bits stopped no more false formulas, and
/// withheld over 1% of the right ones on some ranges of seeds.
inline constexpr double term_bits = 7;

/// The least that a weight costs if its term never counts alone, since it could have been chosen to fit.
/// The lowest value at which no two-term formula passes on two kernels and a control.
inline constexpr double mixed_term_bits = 3;

/// The cost of a kernel that a formula misses, and of a weight that is no simple fraction. It is above the
/// cost of a plain term among 2,000 events, so that a real term is preferred to a miss.
inline constexpr double miss_bits = 16;

/// A difference within this many standard deviations is taken for noise. The usual three.
inline constexpr double sigmas = 3;

/// Closer agreement than this share of the tolerance is no further evidence. Exact events on the published
/// tables agree to within it.
inline constexpr double finest_share = 0.05;

/// A longer formula replaces one that passes if it is this many times closer. A mean of 12 noisy copies of an
/// event is only 3.5 times closer.
inline constexpr double sharper = 10;

/// How far the cost of a run varies, as a share of itself. On a Neoverse V2 it was 225 to 266 stores.
inline constexpr double overhead_jitter = 0.25;

/// Controls alone can show an overhead of up to this many counts per event, and a larger one needs several
/// sizes. Published ones are 17 to 330, and a loop of as many iterations is too short to measure.
inline constexpr double usual_overhead = 10'000;

/// Between two sizes of a kernel, most events scale to within the first share, and few are off by the second.
/// On the published matrix products, instruction counts are within the first and cycles between the two.
inline constexpr double scales_alike = 0.03;
inline constexpr double scales_apart = 0.25;

/// The share of a quantity's kernels that may lack a reading, or be wild in an approximate formula. One
/// answer for the published POWER cache table has 4 wild rows among 12.
inline constexpr double spare_share = 0.35;

/// With fewer runs, a miss cannot be told from a fault of the kernel. The published x86 tables have four and
/// cannot; the matrix products have 28 and can.
inline constexpr std::size_t enough_runs = 8;

/// A family that reads this many times too much or too little counts something else, and is not noise.
/// Published wild rows are within a factor of 3, and the M1's unconditional branches are off by 8,000.
inline constexpr double gross_factor = 20;

}  // namespace catkit::tuning
