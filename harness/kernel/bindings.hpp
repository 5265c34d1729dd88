// The values that one kernel of a family gives to its parameters, and text and formulas filled in from them.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "catkit/base/toml.hpp"
#include "catkit/harness/kernel/expansion.hpp"

namespace catkit {

class Bindings {
 public:
  /// Gives a name's value when it is first needed, or nothing if that cannot be told on this machine.
  using Supplier = std::function<std::optional<double>(std::string_view name)>;

  explicit Bindings(Expansion& expansion) : expansion_(&expansion) {}

  /// Whatever is bound hides these names.
  void supply(std::span<const std::string_view> names, Supplier supplier) {
    supplied_ = names;
    supplier_ = std::move(supplier);
  }
  void bind(const std::string& name, double number) { values_[name] = number; }
  /// A record binds `name` to its own "name" field, and `name.field` to each of the others.
  void bind(const std::string& name, const Toml& value);

  /// The text with each `${name}` or `${formula}` replaced. Errors are reported at `value`.
  [[nodiscard]] std::string text(const Toml& value) const;
  /// A number, or the value of a formula.
  [[nodiscard]] double number(const Toml& value) const;
  /// The same, or nothing if it depends on a value that cannot be told.
  [[nodiscard]] std::optional<double> number_if_known(const Toml& value) const;
  /// How a bound name appears in a kernel's name.
  [[nodiscard]] std::string label(const std::string& name, const Toml& value) const;

 private:
  // Parameters can refer to each other. `fuel` ends cycles and references that multiply.
  std::string fill(std::string_view text, int& fuel, int depth) const;
  std::string lookup(const std::string& name, int& fuel, int depth) const;
  double evaluate(std::string_view formula, int& fuel, int depth) const;

  /// Runs `work` on fresh fuel, charges what it used, and reports its errors at `value`.
  template <typename Work>
  auto resolve_at(const Toml& value, Work work) const;

  Expansion* expansion_;
  std::map<std::string, std::variant<double, std::string>> values_;
  std::span<const std::string_view> supplied_;
  Supplier supplier_;
};

}  // namespace catkit
