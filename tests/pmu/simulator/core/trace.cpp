#include "catkit/tests/pmu/simulator/core/trace.hpp"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <map>
#include <optional>

#include "catkit/harness/kernel/frame.hpp"

namespace catkit::simulator {
namespace {

constexpr auto long_mode = ZYDIS_MACHINE_MODE_LONG_64;

struct Decoded {
  Executed executed;
  std::size_t length = 1;
  std::optional<ZydisDecodedOperandMem> memory;
  std::uintptr_t target = 0;  ///< of a direct branch
  bool stops = false;         ///< the front end goes no further
  bool system_call = false;
  bool flushes = false;
};

int whole_register(ZydisRegister reg) {
  const auto whole = ZydisRegisterGetLargestEnclosing(long_mode, reg);
  return whole == ZYDIS_REGISTER_NONE ? reg : whole;
}

void add_operand(const ZydisDecodedInstruction& raw, const ZydisDecodedOperand& operand, Decoded& decoded) {
  auto& executed = decoded.executed;
  const bool read = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_READ) != 0;
  const bool written = (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
  if (operand.type == ZYDIS_OPERAND_TYPE_MEMORY) {
    const bool accessed = operand.mem.type != ZYDIS_MEMOP_TYPE_AGEN;
    for (const auto reg : {operand.mem.base, operand.mem.index})
      (accessed ? executed.address_sources : executed.sources).push_back(whole_register(reg));
    if (accessed) decoded.memory = operand.mem;
    if (accessed && read) executed.signals[loads] = 1;
    if (accessed && written) executed.signals[stores] = 1;
  }
  if (operand.type != ZYDIS_OPERAND_TYPE_REGISTER) return;
  const auto kind = ZydisRegisterGetClass(operand.reg.value);
  if (kind == ZYDIS_REGCLASS_IP) return;
  if (kind == ZYDIS_REGCLASS_FLAGS ? raw.cpu_flags->tested != 0 : read)
    executed.sources.push_back(whole_register(operand.reg.value));
  if (written) executed.results.push_back(whole_register(operand.reg.value));
  if (kind == ZYDIS_REGCLASS_XMM) executed.signals[xmm] = 1;
  if (kind == ZYDIS_REGCLASS_YMM) executed.signals[ymm] = 1;
  if (kind == ZYDIS_REGCLASS_ZMM) executed.signals[zmm] = 1;
}

class Decoder {
 public:
  Decoder(const Code& code, const Core& core) : code_(code), core_(core) {}

  const Decoded& at(std::uintptr_t address) {
    const auto known = known_.find(address);
    return known != known_.end() ? known->second : known_[address] = decode(address);
  }

  /// From `address` on, with no conditional branch taken.
  std::vector<Signals> straight_path(std::uintptr_t address) {
    constexpr std::size_t longest = 128;
    std::vector<Signals> path;
    while (path.size() < longest && code_.holds(address) && !at(address).stops) {
      const auto& decoded = at(address);
      core_.signals.derive(path.emplace_back(decoded.executed.signals));
      const bool jumps = decoded.target != 0 && path.back()[conditional] == 0;
      address =
          jumps || address + decoded.length == code_.loop_end ? decoded.target : address + decoded.length;
    }
    return path;
  }

 private:
  [[nodiscard]] Decoded decode(std::uintptr_t address) const {
    const auto* bytes = code_.holds(address) ? &code_.bytes[address - code_.base]
                                             : reinterpret_cast<const std::uint8_t*>(address);
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, long_mode, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction raw;
    std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;
    Decoded decoded;
    auto& signals = decoded.executed.signals;
    signals[instructions] = 1;
    decoded.stops = !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, 15, &raw, operands.data()));
    if (decoded.stops) return decoded;

    decoded.length = raw.length;
    for (const auto& operand : std::span(operands).first(raw.operand_count))
      add_operand(raw, operand, decoded);
    core_.signals.classify(ZydisMnemonicGetString(raw.mnemonic), signals);
    const auto category = raw.meta.category;
    const bool has_target = category == ZYDIS_CATEGORY_COND_BR || category == ZYDIS_CATEGORY_UNCOND_BR ||
                            category == ZYDIS_CATEGORY_CALL;
    const bool direct = has_target && operands[0].type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (direct) decoded.target = address + raw.length + operands[0].imm.value.s;
    signals[branch] = has_target || category == ZYDIS_CATEGORY_RET;
    signals[conditional] = category == ZYDIS_CATEGORY_COND_BR;
    signals[indirect] = has_target && !direct;
    signals[locked] = (raw.attributes & ZYDIS_ATTRIB_HAS_LOCK) != 0 ||
                      (raw.mnemonic == ZYDIS_MNEMONIC_XCHG && signals[stores] != 0);
    signals[x87] = raw.meta.isa_ext == ZYDIS_ISA_EXT_X87;
    if (signals[zmm] != 0) signals[ymm] = 0;
    if (signals[zmm] + signals[ymm] != 0) signals[xmm] = 0;
    if (core_.no_access(signals) != 0) signals[loads] = signals[stores] = 0;
    decoded.system_call = raw.mnemonic == ZYDIS_MNEMONIC_SYSCALL;
    decoded.flushes = raw.mnemonic == ZYDIS_MNEMONIC_CLFLUSH || raw.mnemonic == ZYDIS_MNEMONIC_CLFLUSHOPT;
    decoded.stops = (signals[branch] != 0 && !direct) || decoded.system_call ||
                    raw.mnemonic == ZYDIS_MNEMONIC_UD2 || raw.mnemonic == ZYDIS_MNEMONIC_INT3;
    return decoded;
  }

  const Code& code_;
  const Core& core_;
  std::map<std::uintptr_t, Decoded> known_;
};

/// An ideal predictor: it learns any pattern that repeats, and otherwise expects the commonest target.
/// Gives 0 for a branch that it never gets wrong.
std::uintptr_t expected_target(const std::vector<std::uintptr_t>& targets) {
  for (std::size_t period = 1; period <= std::max<std::size_t>(targets.size() / 2, 1); ++period) {
    if (std::equal(targets.begin() + static_cast<long>(period), targets.end(), targets.begin())) return 0;
  }
  std::map<std::uintptr_t, int> counts;
  for (const auto target : targets) ++counts[target];
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

std::uintptr_t address_of(const ZydisDecodedOperandMem& memory, const Step& step) {
  const auto value = [&](ZydisRegister reg) -> std::uint64_t {
    const int number = whole_register(reg) - ZYDIS_REGISTER_RAX;
    return number >= 0 && number < 16 ? step.registers[number] : 0;
  };
  return value(memory.base) + value(memory.index) * memory.scale + memory.disp.value;
}

void add_access(std::uintptr_t address, Caches& caches, Executed& executed) {
  auto& signals = executed.signals;
  const int word = first_word + static_cast<int>(address / 8 % (operand_count - first_word));
  if (signals[loads] != 0) executed.address_sources.push_back(word);
  if (signals[stores] != 0) executed.results.push_back(word);
  if (signals[loads] + signals[stores] != 0) caches.access(address, signals);
}

/// One step for each instruction: a string instruction traps at each repetition, and a system call not at
/// all.
std::vector<Step> one_step_each(std::span<const Step> steps, Decoder& decoder) {
  std::vector<Step> each;
  for (const auto& step : steps) {
    if (!each.empty()) {
      const auto& last = decoder.at(each.back().address);
      const auto after = each.back().address + last.length;
      if (step.address == each.back().address && last.executed.signals[branch] == 0) continue;
      if (last.system_call && step.address != after) each.push_back({after, step.registers});
    }
    each.push_back(step);
  }
  return each;
}

}  // namespace

Trace decode_trace(std::span<const Step> raw_steps, const Code& code, const Core& core) {
  Decoder decoder(code, core);
  auto steps = one_step_each(raw_steps, decoder);
  std::vector<std::size_t> ends;  // of the iterations
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (steps[i].address + decoder.at(steps[i].address).length == code.loop_end) ends.push_back(i + 1);
  }
  // So that a short pattern shows in whole periods.
  if (ends.size() > 12) ends.resize((ends.size() - 1) / 12 * 12 + 1);
  if (ends.size() < 2) return {};
  steps.resize(ends.back());
  steps.push_back({code.loop_start});

  std::map<std::uintptr_t, std::vector<std::uintptr_t>> targets;
  for (auto i = ends[0]; i < ends.back(); ++i) targets[steps[i].address].push_back(steps[i + 1].address);
  std::map<std::uintptr_t, std::uintptr_t> expected;
  for (const auto& [address, list] : targets) expected[address] = expected_target(list);

  Trace trace{.iterations = ends.size() - 1};
  Caches caches;
  for (const auto& step : steps) {
    if (const auto& memory = decoder.at(step.address).memory) caches.foresee(address_of(*memory, step));
  }
  std::vector<std::uintptr_t> return_stack;
  for (std::size_t i = 0; i < ends.back(); ++i) {
    const auto& decoded = decoder.at(steps[i].address);
    const auto next = steps[i + 1].address;
    auto executed = decoded.executed;
    auto& signals = executed.signals;
    auto predicted = expected[steps[i].address];
    if (core.calls(signals) != 0) return_stack.push_back(steps[i].address + decoded.length);
    if (core.returns(signals) != 0 && !return_stack.empty()) {
      predicted = return_stack.back();
      return_stack.pop_back();
    }
    caches.fetch(steps[i].address, signals);
    if (decoded.memory) add_access(address_of(*decoded.memory, steps[i]), caches, executed);
    if (i < ends[0]) continue;
    signals[taken] =
        signals[branch] != 0 && (signals[conditional] == 0 || next != steps[i].address + decoded.length);
    signals[mispredicted] = predicted != 0 && predicted != next;
    signals[fused] = signals[conditional] *
                     static_cast<float>(core.fuses(decoder.at(steps[i - 1].address).executed.signals));
    if (signals[mispredicted] != 0) executed.wrong_path = decoder.straight_path(predicted);
    core.signals.derive(signals);
    trace.instructions.push_back(std::move(executed));
  }
  return trace;
}

Trace straight_trace(const Code& code, const Core& core) {
  Decoder decoder(code, core);
  std::vector<Step> steps;
  for (int iteration = 0; iteration < 2; ++iteration) {
    for (auto address = code.loop_start; address < code.loop_end; address += decoder.at(address).length)
      steps.push_back({address});
  }
  return decode_trace(steps, code, core);
}

std::size_t chained_loads(const Code& code, const Core& core) {
  Decoder decoder(code, core);
  std::size_t count = 0;
  for (auto address = code.loop_start; address < code.loop_end; address += decoder.at(address).length) {
    const auto& decoded = decoder.at(address);
    if (decoded.memory && decoded.memory->base == ZYDIS_REGISTER_R14 && decoded.executed.signals[loads] != 0)
      ++count;
  }
  return count;
}

Holding holding_of_partner(const Code& code, const Core& core) {
  Decoder decoder(code, core);
  auto holding = Holding::shared;
  for (auto address = code.base + sizeof(SectionHeader); address < code.loop_start;
       address += decoder.at(address).length) {
    const auto& decoded = decoder.at(address);
    if (!decoded.memory || decoded.memory->base == ZYDIS_REGISTER_RSP) continue;
    if (decoded.flushes) holding = Holding::clean;
    if (decoded.executed.signals[stores] != 0) holding = Holding::modified;
  }
  return holding;
}

std::size_t extension_length(std::uintptr_t address) {
  ZydisDisassembledInstruction decoded;
  const bool known =
      ZYAN_SUCCESS(ZydisDisassembleIntel(long_mode, 0, reinterpret_cast<const void*>(address), 15, &decoded));
  const auto encoding = decoded.info.encoding;
  return known && (encoding == ZYDIS_INSTRUCTION_ENCODING_VEX || encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
             ? decoded.info.length
             : 0;
}

}  // namespace catkit::simulator
