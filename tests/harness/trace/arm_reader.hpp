// Says what an AArch64 instruction was, from objdump's text.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "catkit/harness/trace/instruction.hpp"

namespace catkit::test {

/// Give it every instruction in the order executed: it follows the predicates that `ptrue` sets, and the
/// reservation that a store-exclusive needs.
class ArmReader {
 public:
  explicit ArmReader(int sve_bits) : sve_bits_(sve_bits) {}

  Instruction read(std::string_view text);

 private:
  using Fields = std::vector<std::string_view>;

  void describe_shape(const Fields& fields, Instruction& result) const;
  Role role_of(const Fields& fields, const Instruction& instruction);

  int sve_bits_;
  std::map<std::string, int> active_;
  bool reserved_ = false;
};

}  // namespace catkit::test
