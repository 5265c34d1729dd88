#include "catkit/harness/kernel/suite.hpp"
#include "catkit/harness/sources/gpu/ptx.hpp"
#include "catkit/harness/sources/gpu/sass.hpp"
#include "catkit/tests/harness/sources/gpu/stand_ins.hpp"

namespace catkit::test {
namespace {

using Outcome = gpu::Confirmation::Outcome;

gpu::LoopCounts loop_of(const std::vector<std::string>& body, const std::string& before = "NOP") {
  auto text = ".text.k:\n /*0000*/ FADD R1, R1, R1 ;\n /*0010*/ " + before + " ;\n.L_x_0:\n";
  for (const auto& instruction : body) text += "   /*0020*/    " + instruction + " ;\n";
  return gpu::count_loops(
             text + " /*0030*/ @P0 BRA `(.L_x_0) ;\n /*0040*/ EXIT ;\n.L_x_1:\n /*0050*/ BRA `(.L_x_1);\n")
      .at("k");
}

TEST(Disassembly, CountsEachKindOfInstructionInTheLoopAlone) {
  const auto loop = loop_of(
      {"FFMA R0, R1, R2, R3", "FMUL.FTZ R0, R0, 2", "DFMA R0, R2, R4, R6", "FMNMX R0, R0, R1, PT",
       "HFMA2.MMA R0, R1, R2, R3",       // 4
       "HFMA2.MMA R0, R1, 1, 1, R3",     // an add: 2
       "HFMA2 R0, R1, R2, -RZ",          // a multiply: 2
       "HADD2 R0, R1.H0_H0, R2.H0_H0",   // one lane: 1
       "HADD2.F32 R0, -RZ, R1.H0_H0",    // a conversion
       "HFMA2.MMA R0, -RZ, RZ, 0, 1.5",  // a move
       "HMMA.16816.F32.BF16 R0, R4, R8, R0", "DMMA.8x8x4 R0, R4, R6, R0",
       "QGMMA.64x16x32.F32.E4M3.E4M3 R24, gdesc[UR4], R24", "LDG.E.128.STRONG.SYS R4, desc[UR4][R2.64]",
       "LDG.E.U16 R4, [R2.64]", "STG.E [R2.64], R4", "LDS.64 R4, [R2]"});
  const std::map<std::string, double> expected{
      {"gpu_fp32_ops", 3},         {"gpu_fp32_fma", 1},         {"gpu_fp64_ops", 2},
      {"gpu_fp16_ops", 9},         {"gpu_fp16_fma", 1},         {"gpu_tensor_bf16_ops", 128},
      {"gpu_tensor_fp64_ops", 16}, {"gpu_tensor_fp8_ops", 512}, {"gpu_tensor_fp16_ops", 0},
      {"gpu_load_bytes", 18},      {"gpu_store_bytes", 4}};
  for (const auto& [quantity, count] : expected) EXPECT_EQ(loop.least.at(quantity), count) << quantity;
}

TEST(Disassembly, ConfirmsNothingThatDependsOnWhichThreadsRun) {
  const std::map<std::string, double> one{{"gpu_fp32_ops", 1}};
  EXPECT_EQ(gpu::confirm(one, loop_of({"FADD R0, R0, R1"})).outcome, Outcome::confirmed);
  EXPECT_EQ(gpu::confirm(one, loop_of({"FFMA R0, R0, R1, R2"})).outcome, Outcome::contradicted);
  EXPECT_EQ(gpu::confirm(one, loop_of({"@!P1 FADD R0, R0, R1"})).outcome, Outcome::unknown);
  EXPECT_EQ(gpu::confirm(one, loop_of({"FADD R0, R0, R1"}, "@P1 EXIT")).outcome, Outcome::unknown);
  EXPECT_EQ(gpu::confirm(one, loop_of({"@P1 BRA `(.L_x_9)", "FADD R0, R0, R1"})).outcome, Outcome::unknown);
  EXPECT_EQ(gpu::confirm({{"gpu_dram_read_bytes", 4}}, loop_of({"NOP"})).outcome, Outcome::unknown);
}

class ShippedGpuKernels : public testing::TestWithParam<int> {};

TEST_P(ShippedGpuKernels, DoWhatTheyDeclareInMachineCode) {
  SKIP_WITHOUT_PROGRAM("ptxas");
  SKIP_WITHOUT_PROGRAM("nvdisasm");
  const auto features = gpu::features_of(GetParam());
  const auto all = read_kernel_tree(source_path("kernels/gpu"), shipped_quantities(), {});
  std::vector<const Kernel*> kernels;
  for (const auto& kernel : all) {
    const auto offered = [&](const std::string& feature) {
      return std::ranges::count(features, feature) > 0;
    };
    if (std::ranges::all_of(kernel.features, offered)) kernels.push_back(&kernel);
  }
  ASSERT_GE(kernels.size(), GetParam() == 90 ? all.size() : 60);
  const auto module = gpu::assemble_ptx(kernels, GetParam());
  ASSERT_THAT(module.errors, testing::Each(""));
  const auto loops = gpu::disassemble_loops(module.cubin);
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    auto declared = expect_per_iteration(*kernels[i], shipped_quantities());
    auto loop = loops.at(gpu::entry_name(i));
    if (kernels[i]->family == "quarter-warp") {
      for (auto& entry : declared) entry.second *= 4;
      loop.least = loop.most;
    }
    const auto result = gpu::confirm(declared, loop);
    EXPECT_EQ(result.outcome, Outcome::confirmed) << kernels[i]->name << ": " << result.reason;
  }
}

// Turing, Ampere and Hopper.
INSTANTIATE_TEST_SUITE_P(Capability, ShippedGpuKernels, testing::Values(75, 80, 90),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace catkit::test
