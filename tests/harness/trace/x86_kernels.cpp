#include <Zydis/Zydis.h>
#include <ucontext.h>

#include <csignal>

#include "catkit/base/cpu.hpp"
#include "catkit/harness/kernel/assembler.hpp"
#include "catkit/harness/kernel/suite.hpp"
#include "catkit/tests/harness/trace/traced_kernels.hpp"
#include "catkit/tests/support/commands.hpp"

namespace catkit::test {
namespace {

// On a CPU with no mask registers, what the kernel's set-up meant to put in them.
std::array<std::uint64_t, 8> intended_masks;

void step_over(int /*signal*/, siginfo_t* info, void* context) {
  auto& registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  ZydisDisassembledInstruction missing;
  if (!ZYAN_SUCCESS(ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, 0,
                                          reinterpret_cast<void*>(registers[REG_RIP]), 15, &missing))) {
    std::abort();
  }
  if (missing.info.mnemonic == ZYDIS_MNEMONIC_KMOVW && missing.operands[1].reg.value == ZYDIS_REGISTER_EAX) {
    intended_masks.at(missing.operands[0].reg.value - ZYDIS_REGISTER_K0) = registers[REG_RAX] & 0xffff;
  }
  registers[REG_RIP] += missing.info.length;
  struct sigaction tracer {};
  ::sigaction(SIGTRAP, nullptr, &tracer);
  if ((registers[REG_EFL] & 0x100) != 0) tracer.sa_sigaction(SIGTRAP, info, context);
}

}  // namespace

std::vector<TracedKernel> trace_x86_kernels(const std::string& folder) {
  auto kernels =
      read_kernel_tree(source_path("kernels/" + folder), shipped_quantities(), {{"sve_bits", 128}});
  std::erase_if(kernels, [](const Kernel& kernel) { return kernel.arch != "x86_64"; });
  std::vector<const Kernel*> all;
  all.reserve(kernels.size());
  for (const auto& kernel : kernels) all.push_back(&kernel);
  const auto assembled = assemble(all, "as", host_cpu(0).flags);

  struct sigaction action {};
  action.sa_sigaction = step_over;
  action.sa_flags = SA_SIGINFO;
  ::sigaction(SIGILL, &action, nullptr);
  std::vector<TracedKernel> traced;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    if (!assembled[i].error.empty()) throw Error(kernels[i].name + ": " + assembled[i].error);
    Program program(kernels[i], assembled[i].code);
    intended_masks.fill(~std::uint64_t{0});
    auto steps = step_through(program, iterations_to_trace(kernels[i]), 100'000);
    if (!__builtin_cpu_supports("avx512f")) {
      for (auto& step : steps) step.masks = intended_masks;
    }
    traced.push_back({kernels[i], decode_steps(steps, program.loop())});
  }
  std::signal(SIGILL, SIG_DFL);
  return traced;
}

}  // namespace catkit::test
