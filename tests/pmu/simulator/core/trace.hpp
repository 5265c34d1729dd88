// What a kernel executed, instruction by instruction. It shares no code with catkit's tracer, which it
// checks.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "catkit/tests/pmu/simulator/core/memory.hpp"
#include "catkit/tests/pmu/simulator/model/model.hpp"

namespace catkit::simulator {

/// The state before one instruction.
struct Step {
  std::uintptr_t address = 0;
  std::array<std::uint64_t, 16> registers{};  ///< in the order of their encoding
};

/// A kernel's code as it was loaded, before any patch.
struct Code {
  std::uintptr_t base = 0;
  std::vector<std::uint8_t> bytes;
  std::uintptr_t loop_start = 0;
  std::uintptr_t loop_end = 0;

  [[nodiscard]] bool holds(std::uintptr_t address) const { return address - base < bytes.size(); }
};

/// An operand is a register, by Zydis's number, or one of many words of memory, by its address.
inline constexpr int first_word = 512;
inline constexpr int operand_count = 4096;

struct Executed {
  Signals signals{};
  std::vector<int> sources;
  std::vector<int> address_sources;
  std::vector<int> results;
  std::vector<Signals> wrong_path;  ///< what would follow it on the path that was predicted instead
};

struct Trace {
  std::vector<Executed> instructions;
  std::size_t iterations = 0;
};

/// The whole iterations among `steps`, but for the first, which is a warm-up.
Trace decode_trace(std::span<const Step> steps, const Code& code, const Core& core);

/// The loop, with no branch taken but its last.
Trace straight_trace(const Code& code, const Core& core);

/// The loads in the loop whose address is r14, which carries a chase.
std::size_t chained_loads(const Code& code, const Core& core);

/// What the partner's code, which stands before the loop, does to the lines.
Holding holding_of_partner(const Code& code, const Core& core);

/// The length of the instruction if it belongs to a vector extension, which a host may lack. Otherwise 0.
std::size_t extension_length(std::uintptr_t address);

}  // namespace catkit::simulator
