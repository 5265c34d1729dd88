#include "catkit/harness/kernel/frame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstddef>

#include "catkit/base/text.hpp"

namespace catkit {
namespace {

static_assert(offsetof(Call, memory) == 8 && offsetof(Call, carry) == 16 && offsetof(Call, one) == 24 &&
              offsetof(Call, flags) == 32 && offsetof(Call, table) == 40 && offsetof(Call, writing) == 48 &&
              offsetof(Call, reading) == 56);

struct Frame {
  std::string directives;
  std::string enter;
  std::string before_loop;
  std::string loop_end;  // up to the label that it branches to
  std::string leave;
  std::string unless_partner;  // a branch, taken if there are iterations to make
  std::string jump;
};

bool has_flag(std::span<const std::string> flags, std::string_view flag) {
  return std::ranges::find(flags, flag) != flags.end();
}

/// `line` once for each number from `first` to `last`.
std::string for_registers(int first, int last, const std::string& line) {
  std::string text;
  for (int number = first; number <= last; ++number) text += fmt::format(fmt::runtime(line + "\n"), number);
  return text;
}

// Only as wide as the kernel's own registers: dirty upper halves slow SSE code and lower the clock on Intel.
std::string x86_vector_state(const Kernel& kernel, std::span<const std::string> flags) {
  if (!has_flag(flags, "avx"))
    return "movq xmm0, [rdi+24]\npunpcklqdq xmm0, xmm0\n" + for_registers(1, 15, "movaps xmm{}, xmm0");
  const auto code = lower(kernel.setup.text + kernel.passes.front().text);
  const bool avx512 = has_flag(flags, "avx512f");
  const bool zmm = avx512 && (code.find("zmm") != std::string::npos || !has_flag(flags, "avx512vl"));
  const bool ymm = code.find("ymm") != std::string::npos;
  const std::string fill = zmm ? "vbroadcastsd zmm" : ymm ? "vbroadcastsd ymm" : "vmovddup xmm";
  auto text = "vzeroupper\n" + for_registers(0, avx512 ? 31 : 15, fill + "{}, qword ptr [rdi+24]");
  if (avx512)
    text += for_registers(0, 7, has_flag(flags, "avx512bw") ? "kxnorq k{}, k0, k0" : "kxnorw k{}, k0, k0");
  return text;
}

// The kernel may use the 4 KiB above its stack pointer; what the frame saves lies beyond them.
Frame x86_frame(const Kernel& kernel, std::span<const std::string> flags) {
  return {
      .directives = ".intel_syntax noprefix\n",
      .enter = R"(push rbp
push rbx
push r12
push r13
push r14
push r15
mov rax, rsp
sub rsp, 4160
and rsp, -64
mov [rsp+4096], rax
mov [rsp+4104], rdi
stmxcsr [rsp+4112]
fnstcw [rsp+4116]
mov dword ptr [rsp], 0x9fc0
ldmxcsr [rsp]
fninit
mov rax, [rdi+32]
mov [rsp+4120], rax
)" + x86_vector_state(kernel, flags) +
               for_registers(8, 13, "xor r{0}d, r{0}d") +
               (kernel.channel != Channel::none ? "mov r12, [rdi+48]\nmov r13, [rdi+56]\n" : "") +
               R"(mov r15, [rdi]
mov r14, [rdi+16]
mov rsi, [rdi+40]
mov rdi, [rdi+8]
xor eax, eax
xor ebx, ebx
xor ecx, ecx
xor edx, edx
xor ebp, ebp
)",
      .before_loop = "lea rsp, [rsp-128]\npush qword ptr [rsp+4248]\npopfq\nlea rsp, [rsp+128]\n.p2align 6\n",
      .loop_end = "dec r15\njnz ",
      .leave = (has_flag(flags, "avx") ? "vzeroupper\n" : "") + std::string(R"(cld
fninit
fldcw [rsp+4116]
ldmxcsr [rsp+4112]
mov rdi, [rsp+4104]
mov [rdi+16], r14
mov rsp, [rsp+4096]
pop r15
pop r14
pop r13
pop r12
pop rbx
pop rbp
ret
)"),
      .unless_partner = "test r15, r15\njnz ",
      .jump = "jmp "};
}

std::string arm_saved_registers(std::string_view instruction) {
  std::string text;
  for (int x = 19; x < 31; x += 2)
    text += fmt::format("{} x{}, x{}, [sp, #{}]\n", instruction, x, x + 1, (x - 19) * 8);
  for (int d = 8; d < 16; d += 2)
    text += fmt::format("{} d{}, d{}, [sp, #{}]\n", instruction, d, d + 1, (d + 4) * 8);
  return text;
}

Frame arm_frame(const Kernel& kernel, std::span<const std::string> flags) {
  const auto vectors = has_flag(flags, "sve")
                           ? for_registers(0, 31, "dup z{}.d, x2") + for_registers(0, 15, "ptrue p{}.b")
                           : for_registers(0, 31, "dup v{}.2d, x2");
  // Bits 24 and 19 of FPCR flush denormals, the latter in half precision.
  return {.directives = ".arch armv8.6-a+sve2+fp16+fp16fml+bf16+i8mm+f32mm+f64mm+crypto+sha3\n",
          .enter = "sub sp, sp, #176\n" + arm_saved_registers("stp") + R"(mrs x1, fpcr
stp x0, x1, [sp, #160]
sub sp, sp, #4096
orr x1, x1, #0x1000000
orr x1, x1, #0x80000
msr fpcr, x1
ldp x27, x2, [x0, #16]
ldr x28, [x0]
ldr x1, [x0, #40]
)" + vectors + for_registers(2, 26, "mov x{}, #0") +
                   (kernel.channel != Channel::none ? "ldp x25, x26, [x0, #48]\n" : "") +
                   "ldr x0, [x0, #8]\n",
          .before_loop = ".p2align 6\n",
          .loop_end = "subs x28, x28, #1\nb.ne ",
          .leave = "add sp, sp, #4096\nldp x0, x1, [sp, #160]\nstr x27, [x0, #16]\nmsr fpcr, x1\n" +
                   arm_saved_registers("ldp") + "add sp, sp, #176\nret\n",
          .unless_partner = "cbnz x28, ",
          .jump = "b "};
}

/// The marker makes the assembler report errors at their place in the kernel file.
std::string marked(const Code& code) {
  if (code.text.empty()) return "";
  auto file = code.where.file;
  std::ranges::replace_if(
      file, [](char c) { return c == '"' || c == '\\' || c == '\n'; }, '_');
  return fmt::format("# {} \"{}\"\n{}\n", code.where.line, file, code.text);
}

}  // namespace

std::uint64_t ones_pattern(int float_bits) {
  return float_bits == 16 ? 0x3c003c003c003c00 : float_bits == 32 ? 0x3f8000003f800000 : 0x3ff0000000000000;
}

std::string framed_source(const Kernel& kernel, const std::string& section,
                          std::span<const std::string> cpu_flags) {
  const auto frame = kernel.arch == "x86_64" ? x86_frame(kernel, cpu_flags) : arm_frame(kernel, cpu_flags);
  auto text = fmt::format("{1}.section {0},\"ax\"\n.L{0}:\n.long .L{0}.start-.L{0}, .L{0}.end-.L{0}\n",
                          section, frame.directives);
  text += frame.enter;
  if (kernel.partner) {
    text += fmt::format("{1}.L{0}.setup\n{2}{3}{4}.L{0}.end\n.L{0}.setup:\n", section, frame.unless_partner,
                        marked(kernel.partner->body), frame.directives, frame.jump);
  }
  text += marked(kernel.setup) + frame.directives + frame.before_loop + ".L" + section + ".start:\n";
  for (const auto& pass : kernel.passes) text += marked(pass);
  return text + frame.directives + fmt::format("{1}.L{0}.start\n.L{0}.end:\n", section, frame.loop_end) +
         frame.leave;
}

}  // namespace catkit
