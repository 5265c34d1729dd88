#include "catkit/harness/sources/gpu/sass.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <vector>

#include "catkit/base/error.hpp"
#include "catkit/base/file.hpp"
#include "catkit/base/process.hpp"
#include "catkit/base/text.hpp"

namespace catkit::gpu {
namespace {

constexpr std::array visible_quantities{"gpu_fp16_ops",        "gpu_fp32_ops",        "gpu_fp64_ops",
                                        "gpu_fp16_fma",        "gpu_bf16_fma",        "gpu_fp32_fma",
                                        "gpu_fp64_fma",        "gpu_tensor_fp8_ops",  "gpu_tensor_fp16_ops",
                                        "gpu_tensor_bf16_ops", "gpu_tensor_tf32_ops", "gpu_tensor_fp64_ops",
                                        "gpu_load_bytes",      "gpu_store_bytes"};

using Counts = std::map<std::string, double>;

/// `@P0 HFMA2.MMA R4, R4, 1, 1, R2 ;`
struct Instruction {
  bool predicated = false;
  std::vector<std::string_view> opcode;  ///< the mnemonic, then its modifiers
  std::vector<std::string_view> operands;

  [[nodiscard]] bool is(std::initializer_list<std::string_view> mnemonics) const {
    return std::ranges::count(mnemonics, opcode.front()) > 0;
  }
  [[nodiscard]] bool has(std::string_view modifier) const {
    return std::ranges::any_of(opcode, [&](auto part) { return part.starts_with(modifier); });
  }
  /// The label in "`(.L_x_0)".
  [[nodiscard]] std::string_view target() const {
    if (operands.empty() || !operands.back().starts_with("`(")) return {};
    return operands.back().substr(2, operands.back().size() - 3);
  }
};

std::optional<Instruction> parse_instruction(std::string_view line) {
  const auto start = line.find("*/");
  const auto end = line.rfind(';');
  if (!line.starts_with("/*") || end == std::string_view::npos || end <= start) return std::nullopt;
  auto text = trim(line.substr(start + 2, end - start - 2));
  const auto take_word = [&] {
    const auto word = text.substr(0, text.find(' '));
    text = trim(text.substr(word.size()));
    return word;
  };
  Instruction instruction;
  if (text.starts_with('@')) instruction.predicated = take_word() != "@PT";
  instruction.opcode = split(take_word(), '.');
  for (const auto operand : split(text, ',')) instruction.operands.push_back(trim(operand));
  return instruction;
}

/// Half-precision instructions work on a pair of lanes, and ptxas uses them for much else.
Counts count_half(const Instruction& instruction) {
  if (instruction.is({"HADD2"}) && instruction.has("F32")) return {};  // a conversion
  const auto sources = std::span(instruction.operands).subspan(1);
  const auto one_half = [](std::string_view operand) {
    return operand.find("H0_H0") != std::string_view::npos || operand.find("H1_H1") != std::string_view::npos;
  };
  const double lanes = std::ranges::all_of(sources, one_half) ? 1 : 2;
  bool fused = instruction.is({"HFMA2", "HFMA2_32I"}) && sources.size() >= 3;
  if (fused && sources[0] == "-RZ" && sources[1] == "RZ") return {};  // -0 * 0 + c loads a constant
  // To spread work over two pipes, it writes an add as x * 1 + y and a multiply as x * y - 0.
  if (fused && ((sources[1] == "1" && sources[2] == "1") || sources.back() == "-RZ")) fused = false;
  if (instruction.has("BF16")) return {{"gpu_bf16_fma", fused ? 1 : 0}};
  return {{"gpu_fp16_ops", fused ? 2 * lanes : lanes}, {"gpu_fp16_fma", fused ? 1 : 0}};
}

/// M * N * K of a shape written "16x8x16", or "16816" on older chips.
double shape_volume(std::string_view shape) {
  double volume = 1;
  if (shape.find('x') != std::string_view::npos) {
    for (const auto side : split(shape, 'x')) volume *= parse_number(side).value_or(0);
    return volume;
  }
  while (!shape.empty()) {
    const std::size_t digits = shape.front() == '4' || shape.front() == '8' ? 1 : 2;
    volume *= parse_number(shape.substr(0, digits)).value_or(0);
    shape.remove_prefix(std::min(digits, shape.size()));
  }
  return volume;
}

/// One product is shared by a warp, or by a group of four.
std::optional<Counts> count_tensor(const Instruction& instruction) {
  const auto shape = std::ranges::find_if(instruction.opcode,
                                          [](auto part) { return part.find_first_of("0123456789") == 0; });
  // Volta spreads one product over several steps.
  if (shape == instruction.opcode.end() || instruction.has("STEP")) return std::nullopt;
  const double threads = instruction.is({"HGMMA", "QGMMA"}) ? 128 : 32;
  const auto* type = instruction.is({"DMMA"})            ? "fp64"
                     : instruction.is({"QMMA", "QGMMA"}) ? "fp8"
                     : instruction.has("BF16")           ? "bf16"
                     : instruction.has("TF32")           ? "tf32"
                                                         : "fp16";
  return Counts{{fmt::format("gpu_tensor_{}_ops", type), 2 * shape_volume(*shape) / threads}};
}

double access_bytes(const Instruction& instruction) {
  constexpr std::array<std::pair<std::string_view, double>, 7> sizes{
      {{"U8", 1}, {"S8", 1}, {"U16", 2}, {"S16", 2}, {"64", 8}, {"128", 16}, {"256", 32}}};
  for (const auto& [modifier, bytes] : sizes) {
    if (std::ranges::count(instruction.opcode, modifier) > 0) return bytes;
  }
  return 4;
}

/// Nothing for an instruction whose counts its text does not give.
std::optional<Counts> count_instruction(const Instruction& instruction) {
  if (instruction.is({"FADD", "FMUL", "FADD32I", "FMUL32I"})) return Counts{{"gpu_fp32_ops", 1}};
  if (instruction.is({"FFMA", "FFMA32I"})) return Counts{{"gpu_fp32_ops", 2}, {"gpu_fp32_fma", 1}};
  if (instruction.is({"DADD", "DMUL"})) return Counts{{"gpu_fp64_ops", 1}};
  if (instruction.is({"DFMA"})) return Counts{{"gpu_fp64_ops", 2}, {"gpu_fp64_fma", 1}};
  if (instruction.is({"HADD2", "HMUL2", "HFMA2", "HADD2_32I", "HMUL2_32I", "HFMA2_32I"})) {
    return count_half(instruction);
  }
  if (instruction.is({"HMMA", "DMMA", "QMMA", "HGMMA", "QGMMA"})) return count_tensor(instruction);
  if (instruction.is({"LDG"})) return Counts{{"gpu_load_bytes", access_bytes(instruction)}};
  if (instruction.is({"STG"})) return Counts{{"gpu_store_bytes", access_bytes(instruction)}};
  // Jumps; accesses that may or may not be global; and arithmetic that only Blackwell has.
  if (instruction.is({"BRA", "BRX", "JMP", "JMX", "CALL", "RET", "EXIT", "LD", "ST", "FADD2", "FMUL2",
                      "FFMA2", "UFADD", "UFMUL", "UFFMA"})) {
    return std::nullopt;
  }
  return Counts{};
}

LoopCounts count_body(std::span<const Instruction> before, std::span<const Instruction> body) {
  const bool all_threads =
      std::ranges::none_of(before, [](const auto& earlier) { return earlier.is({"EXIT"}); });
  LoopCounts loop;
  for (const auto* quantity : visible_quantities) loop.least[quantity] = loop.most[quantity] = 0;
  for (const auto& instruction : body) {
    const auto counts = count_instruction(instruction);
    if (!counts)
      return {.obstacle = fmt::format("its loop holds a {} instruction", instruction.opcode.front())};
    for (const auto& [quantity, count] : *counts) {
      loop.most[quantity] += count;
      if (all_threads && !instruction.predicated) loop.least[quantity] += count;
    }
  }
  return loop;
}

}  // namespace

std::map<std::string, LoopCounts> count_loops(std::string_view disassembly) {
  std::map<std::string, LoopCounts> loops;
  std::string function;
  std::vector<Instruction> code;
  std::map<std::string_view, std::size_t> labels;
  bool returned = false;
  for (auto line : split(disassembly, '\n')) {
    line = trim(line);
    if (line.starts_with(".text.") && line.ends_with(':')) {
      function = line.substr(6, line.size() - 7);
      loops[function].obstacle = "its machine code has no loop";
      code.clear();
      labels.clear();
      returned = false;
    } else if (line.ends_with(':')) {
      labels[line.substr(0, line.size() - 1)] = code.size();
    } else if (auto instruction = parse_instruction(line); instruction && !returned) {
      // What follows the kernel's end is padding and subroutines, with loops of their own.
      returned = instruction->is({"EXIT"}) && !instruction->predicated;
      if (const auto start = labels.find(instruction->target());
          instruction->is({"BRA"}) && start != labels.end()) {
        loops[function] =
            count_body(std::span(code).first(start->second), std::span(code).subspan(start->second));
      }
      code.push_back(*std::move(instruction));
    }
  }
  return loops;
}

std::map<std::string, LoopCounts> disassemble_loops(std::string_view cubin) {
  const ScratchFolder folder;
  const auto result =
      run_program({"nvdisasm", "--print-code", "--no-dataflow", folder.write("kernels.cubin", cubin)});
  if (result.status != 0) throw Unavailable(fmt::format("nvdisasm failed: {:.200}", trim(result.err)));
  return count_loops(result.out);
}

Confirmation confirm(const std::map<std::string, double>& declared, const LoopCounts& counts) {
  using Outcome = Confirmation::Outcome;
  if (!counts.obstacle.empty()) return {Outcome::unknown, counts.obstacle};
  Confirmation result{Outcome::unknown, "it declares nothing that machine code shows"};
  bool exact = true;
  for (const auto& [quantity, least] : counts.least) {
    const auto claim = declared.find(quantity);
    if (claim == declared.end()) continue;
    const double most = counts.most.at(quantity);
    if (claim->second < least - 1e-6 || claim->second > most + 1e-6) {
      return {Outcome::contradicted,
              fmt::format("declares {} = {} per iteration, but its machine code executes {}", quantity,
                          claim->second,
                          least == most ? fmt::format("{}", most) : fmt::format("{} to {}", least, most))};
    }
    exact = exact && least == most;
    result = exact ? Confirmation{Outcome::confirmed, ""}
                   : Confirmation{
                         Outcome::unknown,
                         "only some threads do its work; its counts lie within what the machine code allows"};
  }
  return result;
}

}  // namespace catkit::gpu
