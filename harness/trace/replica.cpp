#include "catkit/harness/trace/replica.hpp"

#if defined(__x86_64__)

#include <Zydis/Zydis.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <cstring>
#include <exception>
#include <unordered_map>
#include <utility>

#include "catkit/harness/trace/decoder.hpp"
#include "catkit/harness/trace/trap_handler.hpp"

namespace catkit {
namespace {

using Address = const std::byte*;

/// A block is copied when it is first reached: each way out of one starts as a breakpoint, which is then
/// replaced by a jump. Added code leaves registers and flags as it found them, and calls push their original
/// return addresses, so the kernel cannot tell.
class Replica {
 public:
  Replica(std::span<const std::byte> loop, void (*on_step)()) : loop_(loop), on_step_(on_step) {}

  /// No library's code is running at a trap, so this may allocate.
  void on_trap(greg_t* registers) {
    auto* at = reinterpret_cast<std::byte*>(registers[REG_RIP]);
    Exit exit{.target = at};
    if ((registers[REG_EFL] & trap_flag) != 0) {
      if (at != loop_.data()) return;
      registers[REG_EFL] &= ~trap_flag;
      at = nullptr;
    } else if (const auto found = exits_.find(--at); found != exits_.end()) {
      exit = found->second;
    } else {
      return;  // the kernel's own breakpoint
    }
    if (on_step_ != nullptr) on_step_();
    if (exit.ends_iteration && !std::exchange(warm_, true))
      std::fill_n(words_ + first_counter, counted_.size(), 0);
    const auto* target =
        exit.target != nullptr ? exit.target : reinterpret_cast<Address>(words_[branch_target]);
    // The original code takes over after the loop, and wherever copying fails.
    registers[REG_RIP] = reinterpret_cast<greg_t>(target);
    if (target == loop_.data() + loop_.size()) return;
    try {
      protect(PROT_READ | PROT_WRITE);
      const auto* copy = exit.target != nullptr ? block_at(target) : test_for(target);
      if (at != nullptr) link(at, copy);
      protect(PROT_READ | PROT_EXEC);
      registers[REG_RIP] = reinterpret_cast<greg_t>(copy);
    } catch (...) {
      failure_ = std::current_exception();
    }
  }

  /// Adds the counts since the first iteration, and drops a quantity that has become unknown.
  void add_counts(std::map<std::string, double>& totals) const {
    if (failure_) std::rethrow_exception(failure_);
    for (std::size_t i = 0; i < counted_.size(); ++i) {
      const auto times = static_cast<double>(words_[first_counter + i]);
      if (times == 0) continue;
      const auto counts = count_quantities(counted_[i]);
      std::erase_if(totals, [&](const auto& total) { return !counts.contains(total.first); });
      for (auto& [name, total] : totals) total += times * counts.at(name);
    }
  }

 private:
  struct Exit {
    Address target = nullptr;  ///< null for an indirect branch
    bool ends_iteration = false;
  };
  enum Word : std::uint8_t { saved_rax, saved_rcx, branch_target, first_counter };
  enum Register : std::uint8_t { rax = 0x05, rcx = 0x0d };  // as ModRM bytes, with an operand relative to rip
  static constexpr std::size_t half = std::size_t{4} << 20;  // for code, and for counters

  [[noreturn]] static void refuse(std::string_view cause) {
    throw Unavailable(fmt::format("its counts cannot be checked at full length: {}", cause));
  }
  void protect(int rights) {
    if (::mprotect(pages_.data(), half, rights) != 0) refuse(std::strerror(errno));
  }

  void copy_bytes(const void* bytes, std::size_t size) {
    if (end_ + size > pages_.data() + half) refuse("it runs too much code");
    std::memcpy(end_, bytes, size);
    end_ += size;
  }
  void emit(std::initializer_list<std::uint8_t> bytes) { copy_bytes(bytes.begin(), bytes.size()); }
  void emit_number(auto number) { copy_bytes(&number, sizeof number); }
  /// Makes the displacement at `field`, of an instruction that ends at `next`, lead to `target`.
  static void aim(std::byte* field, Address next, const void* target) {
    const auto distance = reinterpret_cast<std::intptr_t>(target) - reinterpret_cast<std::intptr_t>(next);
    if (!std::in_range<std::int32_t>(distance)) refuse("its code is too far from the copy");
    std::memcpy(field, &distance, sizeof(std::int32_t));
  }
  static void link(std::byte* exit, Address copy) {
    aim(exit + 1, exit + 5, copy);
    *exit = std::byte{0xe9};  // jmp
  }
  void with_word(std::uint8_t opcode, Register reg, std::size_t word) {
    emit({0x48, opcode, reg, 0, 0, 0, 0});
    aim(end_ - 4, end_, words_ + word);
  }
  void load(Register reg, std::size_t word) { with_word(0x8b, reg, word); }
  void store(std::size_t word, Register reg) { with_word(0x89, reg, word); }
  void leave(Exit exit) {
    exits_[end_] = exit;
    emit({0xcc, 0, 0, 0, 0});
  }
  /// A short conditional jump, and the code for each outcome. The first must not run on into the second.
  void either(std::uint8_t opcode, const auto& not_taken, const auto& taken) {
    emit({opcode, 0});
    auto* const start = end_;
    not_taken();
    start[-1] = static_cast<std::byte>(end_ - start);
    taken();
  }

  std::size_t add_counter(Iteration instructions) {
    if (first_counter + counted_.size() == half / sizeof *words_) refuse("it runs too much code");
    counted_.push_back(std::move(instructions));
    return first_counter + counted_.size() - 1;
  }
  void count(Iteration instructions) {
    const auto counter = add_counter(std::move(instructions));
    store(saved_rax, rax);
    load(rax, counter);
    emit({0x48, 0x8d, 0x40, 0x01});  // lea rax, [rax + 1]
    store(counter, rax);
    load(rax, saved_rax);
  }

  /// Has a counter for each number of lanes that the mask can leave on.
  void count_masked(Instruction instruction, std::uint8_t mask) {
    const int per_bit = instruction.operation == Operation::dot_product ? 2 : 1;
    const int bits = instruction.lanes / per_bit;
    const auto first = first_counter + counted_.size();
    for (int on = 0; on <= bits; ++on) {
      instruction.active_lanes = on * per_bit;
      add_counter({instruction});
    }
    emit({0x48, 0x8d, 0x64, 0x24, 0x80, 0x9c, 0x50,
          0x51});  // lea rsp, [rsp - 128]; pushfq; push rax; push rcx
    emit({0xc5, static_cast<std::uint8_t>(bits > 16 ? 0xfb : 0xf8), 0x93,
          static_cast<std::uint8_t>(0xc0 | mask)});  // kmov eax, k
    emit({0x25});                                    // and eax
    emit_number(static_cast<std::uint32_t>((std::uint64_t{1} << bits) - 1));
    emit({0xf3, 0x0f, 0xb8, 0xc0});                                   // popcnt eax, eax
    with_word(0x8d, rcx, first);                                      // lea
    emit({0x48, 0xff, 0x04, 0xc1});                                   // inc qword ptr [rcx + 8 * rax]
    emit({0x59, 0x58, 0x9d, 0x48, 0x8d, 0xa4, 0x24, 0x80, 0, 0, 0});  // the same pops; lea rsp, [rsp + 128]
  }

  /// Copies an instruction from byte `from` on, and keeps an operand that is relative to rip.
  void copy_instruction(Address at, const ZydisDecodedInstruction& raw, std::size_t from = 0) {
    copy_bytes(at + from, raw.length - from);
    if ((raw.attributes & ZYDIS_ATTRIB_HAS_MODRM) != 0 && raw.raw.modrm.mod == 0 && raw.raw.modrm.rm == 5)
      aim(end_ - raw.length + raw.raw.disp.offset, end_, at + raw.length + raw.raw.disp.value);
  }

  void fetch_target(Address at, const ZydisDecodedInstruction& raw) {
    store(saved_rax, rax);
    if (raw.mnemonic == ZYDIS_MNEMONIC_RET) {
      emit({0x58, 0x48, 0x8d, 0xa4, 0x24});  // pop rax; lea rsp, [rsp + its operand]
      emit_number(static_cast<std::uint32_t>(raw.raw.imm[0].value.u));
    } else {
      // mov rax, its operand
      emit({static_cast<std::uint8_t>(0x48 | raw.raw.rex.X << 1 | raw.raw.rex.B), 0x8b,
            static_cast<std::uint8_t>(raw.raw.modrm.mod << 6 | raw.raw.modrm.rm)});
      copy_instruction(at, raw, raw.raw.modrm.offset + 1);
    }
    store(branch_target, rax);
    load(rax, saved_rax);
  }

  void end_block(Address at, const ZydisDecodedInstruction& raw, Iteration block) {
    constexpr auto odd = ZYDIS_ATTRIB_HAS_OPERANDSIZE | ZYDIS_ATTRIB_HAS_ADDRESSSIZE |
                         ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS;
    const auto branch = block.back();
    if ((raw.attributes & odd) != 0 ||
        (raw.meta.branch_type != ZYDIS_BRANCH_TYPE_SHORT && raw.meta.branch_type != ZYDIS_BRANCH_TYPE_NEAR) ||
        raw.mnemonic == ZYDIS_MNEMONIC_XBEGIN)
      refuse(fmt::format("the tracer cannot follow its {}", branch.mnemonic));
    const auto* next = at + raw.length;
    const bool direct = !branch.indirect && branch.role != Role::function_return;
    // The harness's loop falls through once a run, which is no part of a slope.
    const bool ends_iteration = next == loop_.data() + loop_.size();
    const auto go = [&](bool taken) {
      block.back().taken = taken || ends_iteration;
      count(block);
      leave({!taken ? next : direct ? next + raw.raw.imm[0].value.s : nullptr, taken && ends_iteration});
    };
    if (branch.conditional) {
      // loop and jrcxz have only their short forms.
      const auto opcode =
          static_cast<std::uint8_t>(raw.opcode >= 0xe0 ? raw.opcode : 0x70 | (raw.opcode & 15));
      return either(
          opcode, [&] { go(false); }, [&] { go(true); });
    }
    if (!direct) fetch_target(at, raw);
    if (branch.role == Role::call) {
      store(saved_rax, rax);
      emit({0x48, 0xb8});  // mov rax
      emit_number(reinterpret_cast<std::uintptr_t>(next));
      emit({0x50});  // push rax
      load(rax, saved_rax);
    }
    go(true);
  }

  Address block_at(Address at) {
    const auto [entry, fresh] = blocks_.emplace(at, end_);
    if (!fresh) return entry->second;
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecodedInstruction raw;
    for (Iteration block;; at += raw.length) {
      auto instruction = describe_instruction(at);
      ZydisDecoderDecodeInstruction(&decoder, nullptr, at, ZYDIS_MAX_INSTRUCTION_LENGTH, &raw);
      if (instruction.masked) {
        count_masked(instruction, raw.raw.evex.aaa);
      } else if (instruction.repeats) {
        auto idle = instruction;
        idle.loads = idle.stores = false;
        const auto busy = [&] {
          count({instruction});
          emit({0xeb, 32});  // over the other count
        };
        either(0xe3, busy, [&] { count({idle}); });  // jrcxz
      } else {
        block.push_back(instruction);
      }
      if (instruction.branch) {
        end_block(at, raw, std::move(block));
        return entry->second;
      }
      copy_instruction(at, raw);
    }
  }

  /// One more link in an indirect branch's chain of comparisons with the targets that it has had.
  Address test_for(Address target) {
    const auto* start = end_;
    store(saved_rax, rax);
    store(saved_rcx, rcx);
    load(rcx, branch_target);
    emit({0x48, 0xb8});  // mov rax
    emit_number(-reinterpret_cast<std::uintptr_t>(target));
    emit({0x48, 0x8d, 0x0c, 0x01});  // lea rcx, [rcx + rax]
    load(rax, saved_rax);
    const auto go = [&](Address to) {
      load(rcx, saved_rcx);
      leave({to});
    };
    either(
        0xe3, [&] { go(nullptr); }, [&] { go(target); });  // jrcxz
    return start;
  }

  std::span<const std::byte> loop_;
  void (*on_step_)();
  Pages pages_{2 * half};
  std::byte* end_ = pages_.data();
  std::uint64_t* words_ = reinterpret_cast<std::uint64_t*>(pages_.data() + half);
  std::vector<Iteration> counted_;  ///< what each counter stands for
  std::unordered_map<Address, Address> blocks_;
  std::unordered_map<Address, Exit> exits_;
  bool warm_ = false;
  std::exception_ptr failure_;
};

Replica* running_replica = nullptr;

}  // namespace

std::map<std::string, double> mean_counts(Program& program, std::uint64_t iterations, void (*on_step)()) {
  // State that carries on from run to run can hide a path from any one of them.
  constexpr int runs = 3;
  const TrapHandler handler([](int, siginfo_t*, void* context) {
    running_replica->on_trap(static_cast<ucontext_t*>(context)->uc_mcontext.gregs);
  });
  auto means = count_quantities({});
  for (int run = 0; run < runs; ++run) {
    Replica replica(program.loop(), on_step);
    running_replica = &replica;
    program.run(1 + iterations, trap_flag);
    running_replica = nullptr;
    replica.add_counts(means);
  }
  for (auto& entry : means) entry.second /= runs * static_cast<double>(iterations);
  return means;
}

}  // namespace catkit

#else

std::map<std::string, double> catkit::mean_counts(Program&, std::uint64_t, void (*)()) { return {}; }

#endif
