#include "catkit/tests/harness/trace/arm_reader.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "catkit/base/text.hpp"

namespace catkit::test {
namespace {

bool among(std::string_view word, std::string_view list) {
  for (auto at = list.find(word); at != std::string_view::npos; at = list.find(word, at + 1)) {
    const auto end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

int lane_bits(char letter) {
  return letter == 'b'                    ? 8
         : letter == 'h'                  ? 16
         : letter == 's' || letter == 'w' ? 32
         : letter == 'q'                  ? 128
                                          : 64;
}

Operation arm_operation(std::string_view name) {
  using enum Operation;
  if (among(name, "fadd fsub fsubr")) return add;
  if (among(name, "fmul fnmul")) return multiply;
  if (among(name, "fdiv fdivr")) return divide;
  if (name == "fsqrt") return square_root;
  if (among(name, "fmadd fmsub fnmadd fnmsub fmla fmls fmad fmsb")) return fma;
  if (name == "bfdot") return dot_product;
  if (name.starts_with("fmin") || name.starts_with("fmax")) return min_max;
  if (among(name, "fcmp fcmpe fcmeq fcmge fcmgt")) return compare;
  if (name.starts_with("fcvt")) return convert;
  if (among(name, "frecpe frsqrte")) return reciprocal;
  return name.starts_with('f') && !among(name, "fmov fdup") ? unknown : none;
}

/// The first letter of the index register in an address such as [x0, z1.d, lsl #3], or 0.
char index_letter(const std::vector<std::string_view>& fields) {
  const auto base = std::ranges::find_if(fields, [](auto field) { return field.starts_with('['); });
  const bool more = base != fields.end() && base + 1 != fields.end() && !base->ends_with(']');
  return more && base[1][0] != '#' ? base[1][0] : '\0';
}

}  // namespace

Instruction ArmReader::read(std::string_view text) {
  static std::set<std::string> mnemonics;  // Instruction only points to its name
  auto fields = words(text);
  for (auto& field : fields) {
    field.remove_prefix(field.starts_with('{') ? 1 : 0);
    field = field.substr(0, field.find_first_of(",}"));
  }
  const std::string_view name = *mnemonics.emplace(fields[0]).first;
  Instruction result{.mnemonic = name, .operation = arm_operation(name)};
  result.conditional = name.starts_with("b.") || among(name, "cbz cbnz tbz tbnz");
  result.indirect = among(name, "br blr");
  result.branch = result.conditional || result.indirect || among(name, "b bl ret");
  result.loads = name.starts_with("ld");
  result.stores = name.starts_with("st");
  if (name == "ptrue") {
    const bool limited = fields.size() > 2 && fields[2].starts_with("vl");
    active_[std::string(split(fields[1], '.')[0])] =
        limited ? std::stoi(std::string(fields[2].substr(2))) : 256;
  }
  if (fields.size() > 1 && !result.branch) describe_shape(fields, result);
  result.role = role_of(fields, result);
  if (result.role == Role::atomic) result.loads = result.stores = true;
  if ((result.loads || result.stores) && index_letter(fields) != 0)
    result.indexed_bytes = (result.vector_bits > 0 ? result.vector_bits : lane_bits(fields[1][0])) / 8;
  return result;
}

void ArmReader::describe_shape(const Fields& fields, Instruction& result) const {
  const auto target = fields[1];  // d0, q0, v0.2d or z0.d
  const auto dot = target.find('.');
  const bool vector =
      dot != std::string_view::npos && (target[0] == 'v' || target[0] == 'z') && !target.ends_with(']');
  const int bits = lane_bits(vector ? target.back() : target[0]);
  if (vector) {
    result.lanes = target[0] == 'z' ? sve_bits_ / bits : std::stoi(std::string(target.substr(dot + 1)));
    result.vector_bits = result.lanes * bits;
  } else if (target[0] == 'q' || target[0] == 'z') {
    result.vector_bits = target[0] == 'q' ? 128 : sve_bits_;
  }
  result.scalable = target[0] == 'z';
  if (result.operation == Operation::none) return;
  result.float_bits = bits;
  if (result.operation == Operation::dot_product) result.lanes *= 2;
  const bool predicated = fields.size() > 2 && fields[2].ends_with("/m");
  result.active_lanes =
      predicated ? std::min(result.lanes, active_.at(std::string(split(fields[2], '/')[0]))) : result.lanes;
}

Role ArmReader::role_of(const Fields& fields, const Instruction& instruction) {
  const auto name = instruction.mnemonic;
  if (among(name, "ldxr ldaxr clrex svc")) reserved_ = instruction.loads;
  if (among(name, "stxr stlxr"))
    return std::exchange(reserved_, false) ? Role::exclusive_store_success : Role::exclusive_store_failure;
  if (among(name, "bl blr")) return Role::call;
  if (name == "ret") return Role::function_return;
  if (among(name, "dmb dsb isb")) return Role::barrier;
  if (name.starts_with("ldadd") || name.starts_with("swp") || name.starts_with("cas")) return Role::atomic;
  if (index_letter(fields) == 'z') return instruction.loads ? Role::gather : Role::scatter;
  if (instruction.vector_bits > 0)
    return among(name, "add sub mul mla mls") ? Role::vector_integer : Role::other;
  const bool integer = among(
      name,
      "add adds sub subs neg mul madd msub udiv sdiv and ands orr eor bic mvn lsl lsr asr ror cmp cmn tst");
  return integer && (fields[1][0] == 'x' || fields[1][0] == 'w') ? Role::integer : Role::other;
}

}  // namespace catkit::test
