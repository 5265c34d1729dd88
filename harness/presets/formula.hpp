// Arithmetic over named values: a preset over events, or an expected count over a kernel's parameters.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace catkit {

struct Term {
  std::string name;
  double weight = 0;

  bool operator==(const Term&) const = default;
};

/// The text form has numbers, names, `+ - * /` and brackets, with the usual precedence.
/// Any name can be written in braces: `{cpu/event=0x3/}`.
class Formula {
 public:
  /// Whether `a-b` is one name, as `page-faults` is, or a difference.
  enum class Hyphens { join, subtract };

  /// One step of the formula in postfix order.
  struct Step {
    enum class Kind : std::uint8_t { number, name, add, subtract, multiply, divide };
    Kind kind = Kind::number;
    double number = 0;
    std::size_t name = 0;  ///< an index into names()

    bool operator==(const Step&) const = default;
  };

  static constexpr std::size_t deepest = 64;

  /// The constant 0.
  Formula() : steps_{Step{}} {}
  /// These throw InputError, with the cause but no location.
  Formula(std::vector<std::string> names, std::vector<Step> steps);
  static Formula parse(std::string_view text, Hyphens hyphens = Hyphens::join);
  /// A weight that is a simple fraction is kept as one, so that it prints and exports exactly.
  static Formula sum(std::span<const Term> terms);

  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }

  /// `values` follow the order of names(). Allocates nothing.
  [[nodiscard]] double evaluate(std::span<const double> values) const;
  /// The weight of each name, if the formula is a weighted sum with no constant part.
  [[nodiscard]] std::optional<std::vector<Term>> terms() const;
  [[nodiscard]] std::string text() const;

  bool operator==(const Formula&) const = default;

 private:
  std::vector<std::string> names_;
  std::vector<Step> steps_;
};

/// The formula that is just this name.
Formula single_term(const std::string& name);
/// `outer` with each of its names replaced by the formula at the same position.
Formula substituted(const Formula& outer, const std::vector<Formula>& inner);
Formula with_term_renamed(const Formula& formula, const std::string& term, const std::string& name);

}  // namespace catkit
