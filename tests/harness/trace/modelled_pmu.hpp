// Small made-up PMUs over traced instructions, for what the simulated ones lack: Arm, and other ways to
// count.
#pragma once

#include <functional>

#include "catkit/tests/harness/trace/traced_kernels.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {

struct ModelledEvent {
  std::string name;
  std::function<double(const Instruction&)> count;
  double noise = 0.0005;  ///< relative
  bool speculative = false;
  std::string generic;
};

using ModelledPmu = std::vector<ModelledEvent>;

/// The FLOP kernels of a CPU with AVX-512 but without its half-precision and bfloat extensions.
std::vector<TracedKernel> avx512_kernels();

/// The event's mean count per iteration, without noise.
double modelled_count(const ModelledEvent& event, const TracedKernel& traced);

/// Adds what any PMU has: instructions, micro-operations, cycles, loads, branches and noise.
ModelledPmu with_decoys(ModelledPmu events);

/// A recording of a suite's presets. The noise depends on an event's name, not on its place in the list.
Recording modelled_recording(const ModelledPmu& pmu, const std::vector<TracedKernel>& kernels,
                             const std::string& suite_name = "flops");

/// The fits that cat-fit finds, by preset.
std::map<std::string, Json> fits_of(const Recording& recording);

inline bool is_fused(const Instruction& each) {
  return each.operation == Operation::fma || each.operation == Operation::dot_product;
}

inline bool is_arithmetic(const Instruction& each) {
  return each.operation >= Operation::add && each.operation <= Operation::dot_product;
}

}  // namespace catkit::test
