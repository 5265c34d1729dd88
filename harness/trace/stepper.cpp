#include "catkit/harness/trace/stepper.hpp"

#if defined(__x86_64__)

#include <cpuid.h>
#include <ucontext.h>

#include <cstring>

#include "catkit/harness/trace/trap_handler.hpp"

namespace catkit {
namespace {

struct Stepping {
  std::span<const std::byte> loop;
  std::size_t budget;
  unsigned masks_offset;  // in the XSAVE area; 0 without AVX-512
  std::vector<Step> steps;
  void (*on_step)();
};

Stepping* stepping = nullptr;

std::array<std::uint64_t, 8> saved_masks(const ucontext_t& context) {
  constexpr std::size_t state_bitmap = 512;
  constexpr unsigned masks_in_use = 1U << 5;
  const auto* area = reinterpret_cast<const unsigned char*>(context.uc_mcontext.fpregs);
  std::array<std::uint64_t, 8> masks{};
  if (stepping->masks_offset != 0 && (area[state_bitmap] & masks_in_use) != 0) {
    std::memcpy(masks.data(), area + stepping->masks_offset, sizeof masks);
  }
  return masks;
}

void on_trap(int /*signal*/, siginfo_t* /*info*/, void* raw) {
  auto& context = *static_cast<ucontext_t*>(raw);
  auto& registers = context.uc_mcontext.gregs;
  const auto* address = reinterpret_cast<const std::byte*>(registers[REG_RIP]);
  auto& steps = stepping->steps;
  if (steps.empty() && address != stepping->loop.data()) return;
  if (stepping->on_step != nullptr) stepping->on_step();
  if (steps.size() <= stepping->budget) {
    steps.push_back({address, saved_masks(context), static_cast<std::uint64_t>(registers[REG_EFL]),
                     static_cast<std::uint64_t>(registers[REG_RCX])});
  }
  const bool spent = steps.size() > stepping->budget;
  if (spent || address == stepping->loop.data() + stepping->loop.size()) registers[REG_EFL] &= ~trap_flag;
}

}  // namespace

std::vector<Step> step_through(Program& program, std::uint64_t iterations, std::size_t budget,
                               void (*on_step)()) {
  Stepping state{program.loop(), budget, 0, {}, on_step};
  state.steps.reserve(budget + 1);  // the handler must not allocate
  unsigned size = 0;
  unsigned unused = 0;
  if (__builtin_cpu_supports("avx512f"))
    __get_cpuid_count(0xd, 5, &size, &state.masks_offset, &unused, &unused);

  stepping = &state;
  const TrapHandler handler(on_trap);
  program.run(iterations, trap_flag);
  stepping = nullptr;
  return std::move(state.steps);
}

}  // namespace catkit

#else

std::vector<catkit::Step> catkit::step_through(Program&, std::uint64_t, std::size_t, void (*)()) {
  return {};
}

#endif
