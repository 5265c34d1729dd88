#include "catkit/tests/harness/trace/traced_kernels.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {
namespace {

void expect_confirmed(const std::vector<TracedKernel>& kernels) {
  EXPECT_FALSE(kernels.empty());
  for (const auto& [kernel, iterations] : kernels) {
    ASSERT_EQ(iterations.size(), iterations_to_trace(kernel)) << kernel.name;
    const auto trace = judge_trace(kernel, iterations, shipped_quantities());
    EXPECT_EQ(trace.outcome, Trace::Outcome::confirmed) << kernel.name << ": " << trace.reason;
  }
}

}  // namespace

TEST(DeclaredCounts, HoldForEveryX86Kernel) { expect_confirmed(trace_x86_kernels("")); }

TEST(DeclaredCounts, HoldForEveryArmKernelInQemu) { expect_confirmed(trace_arm_kernels("", 256)); }

TEST(DeclaredCounts, FollowTheSveLengthInQemu) {
  for (const int bits : {128, 2048}) expect_confirmed(trace_arm_kernels("flops", bits));
}

TEST(DeclaredCounts, AreContradictedWhenOneIsChangedInQemu) {
  for (auto& [kernel, iterations] : trace_arm_kernels("flops", 512)) {
    kernel.expect.at("fp32_ops") += 1;
    EXPECT_EQ(judge_trace(kernel, iterations, shipped_quantities()).outcome, Trace::Outcome::contradicted)
        << kernel.name;
  }
}

TEST(FlopsSuite, HasAControlForEachEdge) {
  const auto kernels =
      read_kernel_tree(source_path("kernels/flops"), shipped_quantities(), {{"sve_bits", 128}});
  for (const auto& kernel : kernels) {
    for (const auto& edge : kernel.edges) {
      const auto is_control = [&](const Kernel& other) {
        return other.arch == kernel.arch && other.edges.empty() && other.expect.at("fp_ops") == 0 &&
               other.name.find("control/" + edge) != std::string::npos;
      };
      EXPECT_TRUE(std::ranges::any_of(kernels, is_control)) << kernel.arch << " " << edge;
    }
  }
}

TEST(FlopsSuite, HasAHundredKernelsForAnAvx512Machine) {
  const auto kernels = trace_x86_kernels("flops");
  EXPECT_GE(std::ranges::count_if(kernels,
                                  [](const TracedKernel& each) {
                                    return std::ranges::none_of(each.kernel.features, [](const auto& flag) {
                                      return flag.ends_with("16");
                                    });
                                  }),
            100);
}

}  // namespace catkit::test
