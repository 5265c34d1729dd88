#include "catkit/harness/trace/decoder.hpp"

#include <Zydis/Zydis.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <optional>
#include <unordered_map>

namespace catkit {
namespace {

struct Decoded {
  Instruction instruction;
  std::size_t length = 1;
  int mask = 0;  // the register's number; k0 masks nothing
  bool traps_midway = false;
  bool system_call = false;
  std::optional<std::uint8_t> jump_to_next;  // the opcode of a conditional branch whose two ways are one
};

bool is_any(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

bool starts_with_any(std::string_view word, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return word.starts_with(prefix); });
}

/// `stem` is a mnemonic without its "v" and its type: "add" for vaddpd.
Operation simd_operation(std::string_view stem) {
  using enum Operation;
  if (is_any(stem, {"add", "sub", "addsub", "hadd", "hsub"})) return add;
  if (stem == "mul") return multiply;
  if (stem == "div") return divide;
  if (stem == "sqrt") return square_root;
  if (is_any(stem, {"fmaddc", "fcmaddc", "fmulc", "fcmulc", "scalef", "reduce", "exp2"})) return unknown;
  if (starts_with_any(stem, {"4f", "tdp"})) return unknown;
  if (starts_with_any(stem, {"fmadd", "fmsub", "fnmadd", "fnmsub"})) return fma;
  if (is_any(stem, {"dp", "dpbf16"})) return dot_product;
  if (is_any(stem, {"min", "max", "range"})) return min_max;
  if (is_any(stem, {"cmp", "comi", "ucomi"})) return compare;
  if (stem.starts_with("cvt")) return convert;
  if (starts_with_any(stem, {"rcp", "rsqrt"})) return reciprocal;
  return none;
}

Operation x87_operation(std::string_view name) {
  using enum Operation;
  if (starts_with_any(name, {"fadd", "fiadd", "fsub", "fisub"})) return add;
  if (starts_with_any(name, {"fmul", "fimul"})) return multiply;
  if (starts_with_any(name, {"fdiv", "fidiv"})) return divide;
  if (name == "fsqrt") return square_root;
  if (starts_with_any(name, {"fcom", "fucom", "ficom"})) return compare;
  if (starts_with_any(name, {"fsin", "fcos", "fptan", "fpatan", "f2xm1", "fyl2x", "fprem", "fscale"}))
    return unknown;
  return none;
}

void describe_arithmetic(const ZydisDecodedInstruction& raw, Instruction& result) {
  auto name = result.mnemonic;
  if (raw.meta.isa_ext == ZYDIS_ISA_EXT_X87) {
    result.x87 = true;
    result.operation = x87_operation(name);
    result.float_bits = 64;
    return;
  }
  if (raw.meta.isa_ext == ZYDIS_ISA_EXT_AMD3DNOW && name.starts_with("pf"))
    result.operation = Operation::unknown;
  if (name.starts_with('v')) name.remove_prefix(1);
  const auto type = name.substr(name.size() - std::min<std::size_t>(name.size(), 2));
  if (!is_any(type, {"ph", "ps", "pd", "sh", "ss", "sd"}) || raw.meta.category == ZYDIS_CATEGORY_STRINGOP)
    return;
  const auto stem = name.substr(0, name.size() - 2);
  result.operation = simd_operation(stem);
  if (result.operation == Operation::none) return;
  result.float_bits = type[1] == 'h' ? 16 : type[1] == 's' ? 32 : 64;
  if (type[0] == 's') {
    result.vector_bits = 0;
    return;
  }
  result.vector_bits = std::max<int>(raw.avx.vector_length, 128);
  result.lanes = result.vector_bits / result.float_bits;
  if (stem == "dpbf16") result.lanes *= 2;
  if (stem == "dp") {
    const auto selected = (raw.raw.imm[0].value.u >> 4) & ((1U << (128 / result.float_bits)) - 1);
    result.lanes = std::popcount(selected) * result.vector_bits / 128;
  }
  result.active_lanes = result.lanes;
}

/// Whether an instruction with a vector register uses one lane of it only.
bool is_single_lane(std::string_view name) {
  if (name.starts_with('v')) name.remove_prefix(1);
  if (starts_with_any(name, {"pextr", "pinsr", "extractps", "insertps"}) ||
      is_any(name, {"movd", "movq", "movw"}))
    return true;
  if (starts_with_any(name, {"cvtss2", "cvtsd2", "cvtsh2", "cvttss2", "cvttsd2", "cvttsh2"})) return true;
  return !starts_with_any(name, {"p", "broadcast", "4"}) &&
         (name.ends_with("ss") || name.ends_with("sd") || name.ends_with("sh"));
}

Role role_of(const ZydisDecodedInstruction& raw, const Instruction& instruction) {
  auto name = instruction.mnemonic;
  if (instruction.vector_bits > 0) {
    if (name.starts_with('v')) name.remove_prefix(1);
    if (starts_with_any(name, {"gather", "pgather"})) return instruction.loads ? Role::gather : Role::other;
    if (starts_with_any(name, {"scatter", "pscatter"}))
      return instruction.stores ? Role::scatter : Role::other;
    const bool arithmetic = starts_with_any(name, {"padd", "psub", "pmul", "pmadd", "phadd", "phsub", "pdp"});
    return arithmetic ? Role::vector_integer : Role::other;
  }
  if (is_any(name, {"mfence", "sfence", "lfence"})) return Role::barrier;
  // An exchange with memory locks without the prefix.
  if ((raw.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0 || (name == "xchg" && instruction.stores))
    return Role::atomic;
  if (is_any(name, {"lea", "popcnt", "xadd"})) return Role::integer;
  switch (raw.meta.category) {
    case ZYDIS_CATEGORY_CALL:
      return Role::call;
    case ZYDIS_CATEGORY_RET:
      return Role::function_return;
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_ROTATE:
    case ZYDIS_CATEGORY_BITBYTE:
    case ZYDIS_CATEGORY_BMI1:
    case ZYDIS_CATEGORY_BMI2:
    case ZYDIS_CATEGORY_LZCNT:
    case ZYDIS_CATEGORY_ADOX_ADCX:
      return Role::integer;
    default:
      return Role::other;
  }
}

int register_bits(ZydisRegister reg) { return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, reg); }

/// `data_bits` is the width of the register that a gather fills or a scatter empties.
int indexed_bytes(std::string_view name, const ZydisDecodedOperand& memory, int data_bits) {
  if (memory.mem.type != ZYDIS_MEMOP_TYPE_VSIB)
    return memory.mem.index == ZYDIS_REGISTER_NONE ? 0 : memory.size / 8;
  // The index's size is the letter after the verb: vgatherqps, vpscatterdq.
  const int index_bits = name[name.find("er") + 2] == 'q' ? 64 : 32;
  return std::min(register_bits(memory.mem.index) / index_bits * memory.size, data_bits) / 8;
}

void describe_operands(const ZydisDecodedInstruction& raw, std::span<const ZydisDecodedOperand> operands,
                       Instruction& result) {
  for (const auto& operand : operands) {
    if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) continue;
    const auto reg = operand.reg.value;
    if (ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_MASK &&
        (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0)
      result.sets_mask = true;
    if (ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) == ZYDIS_REGISTER_R15 &&
        (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0)
      result.sets_loop_count = true;
    if ((reg >= ZYDIS_REGISTER_XMM0 && reg <= ZYDIS_REGISTER_ZMM31) ||
        ZydisRegisterGetClass(reg) == ZYDIS_REGCLASS_MMX)
      result.vector_bits = std::max(result.vector_bits, register_bits(reg));
  }
  if (is_single_lane(result.mnemonic)) result.vector_bits = 0;
  if (raw.meta.category == ZYDIS_CATEGORY_NOP || raw.meta.category == ZYDIS_CATEGORY_WIDENOP ||
      starts_with_any(result.mnemonic,
                      {"prefetch", "clflush", "clwb", "cldemote", "vgatherpf", "vscatterpf"})) {
    return;
  }
  result.stores = raw.mnemonic == ZYDIS_MNEMONIC_CLZERO;  // Zydis gives it no operand in memory
  for (const auto& operand : operands) {
    if (operand.type != ZYDIS_OPERAND_TYPE_MEMORY || operand.mem.type == ZYDIS_MEMOP_TYPE_AGEN) continue;
    result.loads = result.loads || (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
    result.stores = result.stores || (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    result.indexed_bytes += indexed_bytes(result.mnemonic, operand, result.vector_bits);
  }
}

Decoded decode(const std::byte* address) {
  ZydisDecoder decoder;
  ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
  ZydisDecodedInstruction raw;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
  if (!ZYAN_SUCCESS(
          ZydisDecoderDecodeFull(&decoder, address, ZYDIS_MAX_INSTRUCTION_LENGTH, &raw, operands.data()))) {
    throw Unavailable("it has an instruction that the decoder does not know");
  }
  Decoded result{.instruction = {.mnemonic = ZydisMnemonicGetString(raw.mnemonic)}, .length = raw.length};
  auto& instruction = result.instruction;
  const auto category = raw.meta.category;
  instruction.conditional = category == ZYDIS_CATEGORY_COND_BR;
  instruction.branch = instruction.conditional || category == ZYDIS_CATEGORY_UNCOND_BR ||
                       category == ZYDIS_CATEGORY_CALL || category == ZYDIS_CATEGORY_RET;
  instruction.indirect = instruction.branch && category != ZYDIS_CATEGORY_RET &&
                         operands[0].type != ZYDIS_OPERAND_TYPE_IMMEDIATE;
  describe_operands(raw, std::span(operands).first(raw.operand_count), instruction);
  instruction.role = role_of(raw, instruction);
  describe_arithmetic(raw, instruction);
  if (raw.avx.mask.reg > ZYDIS_REGISTER_K0) result.mask = raw.avx.mask.reg - ZYDIS_REGISTER_K0;
  instruction.masked = result.mask != 0 && instruction.operation != Operation::none;
  instruction.repeats =
      (raw.attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) != 0;
  // A gather or scatter that meets a page fault can trap between its lanes.
  result.traps_midway =
      instruction.repeats || instruction.role == Role::gather || instruction.role == Role::scatter;
  result.system_call = raw.mnemonic == ZYDIS_MNEMONIC_SYSCALL;
  if (instruction.conditional && raw.raw.imm[0].value.s == 0 && raw.mnemonic != ZYDIS_MNEMONIC_XBEGIN)
    result.jump_to_next = raw.opcode;
  return result;
}

bool condition_holds(std::uint8_t opcode, const Step& step) {
  const auto flag = [&](int bit) { return (step.flags >> bit & 1) != 0; };
  const bool carry = flag(0);
  const bool zero = flag(6);
  const bool less = flag(7) != flag(11);
  if (opcode == 0xe3) return step.rcx == 0;                                                  // jrcxz
  if (opcode >= 0xe0) return step.rcx != 1 && (opcode == 0xe2 || zero == (opcode == 0xe1));  // loop
  // O, B, E, BE, S, P, L and LE; the lowest bit negates.
  const std::array conditions{flag(11), carry, zero, carry || zero, flag(7), flag(2), less, less || zero};
  return conditions[opcode >> 1 & 7] != ((opcode & 1) != 0);
}

Instruction as_executed(const Decoded& decoded, const Step& step, const std::byte* next) {
  auto instruction = decoded.instruction;
  instruction.taken =
      instruction.branch && (!instruction.conditional || next != step.address + decoded.length);
  if (decoded.jump_to_next) instruction.taken = condition_holds(*decoded.jump_to_next, step);
  if (decoded.mask != 0) {
    const int per_bit = instruction.operation == Operation::dot_product ? 2 : 1;
    const auto lanes = (std::uint64_t{1} << (instruction.lanes / per_bit)) - 1;
    instruction.active_lanes = per_bit * std::popcount(step.masks[decoded.mask] & lanes);
  }
  return instruction;
}

}  // namespace

std::vector<Iteration> decode_steps(std::span<const Step> steps, std::span<const std::byte> loop) {
  std::unordered_map<const std::byte*, Decoded> known;
  std::vector<Iteration> iterations(1);
  for (std::size_t i = 0; i + 1 < steps.size(); ++i) {
    const auto* next = steps[i + 1].address;
    for (auto step = steps[i];;) {
      auto entry = known.find(step.address);
      if (entry == known.end()) entry = known.emplace(step.address, decode(step.address)).first;
      const auto& decoded = entry->second;
      if (decoded.traps_midway && next == step.address)
        break;  // it traps once per repetition, but retires once
      auto& executed = iterations.back().emplace_back(as_executed(decoded, step, next));
      const bool repeated = i > 0 && steps[i - 1].address == step.address;
      if (executed.repeats && step.rcx == 0 && !repeated) executed.loads = executed.stores = false;
      step.address += decoded.length;
      if (step.address == loop.data() + loop.size()) iterations.emplace_back();
      if (next == step.address || decoded.instruction.branch) break;
      // No trap follows a system call, so the instruction after it ran without a step of its own. Elsewhere,
      // as after a move to ss or an instruction that Linux emulates, there is no telling what ran.
      if (!decoded.system_call)
        throw Unavailable(
            fmt::format("single-stepping loses what follows its {}", decoded.instruction.mnemonic));
    }
  }
  iterations.pop_back();
  return iterations;
}

Instruction describe_instruction(const std::byte* address) { return decode(address).instruction; }

}  // namespace catkit
