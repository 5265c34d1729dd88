// One executed instruction, described without regard to its instruction set, and what it counts as.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>

namespace catkit {

enum class Operation : std::uint8_t {
  none,
  add,  ///< or subtract
  multiply,
  divide,
  square_root,
  fma,
  dot_product,
  min_max,
  compare,
  convert,
  reciprocal,
  unknown,  ///< floating-point work that cannot be counted, such as a sine or a tile product
};

/// What an instruction is, where a quantity counts such instructions. Nothing is two of these.
enum class Role : std::uint8_t {
  other,
  integer,         ///< arithmetic, logic, shift or compare on general registers
  vector_integer,  ///< add, subtract or multiply
  call,
  function_return,
  barrier,
  atomic,
  exclusive_store_success,
  exclusive_store_failure,
  gather,
  scatter,
};

struct Instruction {
  std::string_view mnemonic;
  Role role = Role::other;
  Operation operation = Operation::none;
  int float_bits = 0;     ///< the precision of `operation`
  int vector_bits = 0;    ///< 0 for a scalar instruction
  int lanes = 1;          ///< for a dot product, its products
  int active_lanes = 1;   ///< those that the mask leaves on
  int indexed_bytes = 0;  ///< loaded or stored through an index register
  bool x87 = false;
  bool scalable = false;  ///< SVE
  bool masked = false;    ///< arithmetic whose lanes a mask register selects
  bool sets_mask = false;
  bool repeats = false;          ///< a string instruction, which moves nothing if its count is 0
  bool sets_loop_count = false;  ///< it writes the register that counts the harness's loop
  bool branch = false;
  bool conditional = false;
  bool indirect = false;  ///< a jump or call; not a return
  bool taken = false;
  bool loads = false;
  bool stores = false;
};

/// Every quantity that a trace gives. Those of floating point are left out if an operation is unknown.
std::map<std::string, double> count_quantities(std::span<const Instruction> instructions);

}  // namespace catkit
