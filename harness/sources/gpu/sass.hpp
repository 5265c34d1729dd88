// Counts what a kernel's loop does from its disassembled machine code, which ptxas was free to rewrite.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace catkit::gpu {

/// Per thread and iteration, by quantity. The bounds differ where only some threads may do the work.
struct LoopCounts {
  std::map<std::string, double> least;
  std::map<std::string, double> most;
  std::string obstacle;  ///< why the loop could not be counted, or empty
};

/// The last loop of each function in the output of `nvdisasm --print-code`.
std::map<std::string, LoopCounts> count_loops(std::string_view disassembly);

/// The same for a cubin. Throws Unavailable if nvdisasm is not on PATH or cannot read it.
std::map<std::string, LoopCounts> disassemble_loops(std::string_view cubin);

struct Confirmation {
  enum class Outcome { confirmed, unknown, contradicted };
  Outcome outcome;
  std::string reason;
};

/// Compares `declared`, per iteration, with the counts. Quantities that code cannot show are passed over.
Confirmation confirm(const std::map<std::string, double>& declared, const LoopCounts& counts);

}  // namespace catkit::gpu
