#include "catkit/harness/presets/formula.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <map>

#include "catkit/base/error.hpp"
#include "catkit/base/text.hpp"
#include "catkit/base/user_text.hpp"

namespace catkit {
namespace {

using StepKind = Formula::Step::Kind;

bool starts_name(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// The length of the name that opens `text`, where no braces mark it.
std::size_t bare_name_length(std::string_view text, Formula::Hyphens hyphens) {
  if (text.empty() || !starts_name(text[0])) return 0;
  std::size_t length = 1;
  for (; length < text.size(); ++length) {
    const char c = text[length];
    const bool joins = c == '-' && hyphens == Formula::Hyphens::join && length + 1 < text.size() &&
                       starts_name(text[length + 1]);
    if (!joins && !starts_name(c) && std::string_view("0123456789.:=").find(c) == std::string_view::npos)
      break;
  }
  return length;
}

/// Finding a name, and each step of terms(), takes time in proportion to their number.
void refuse_many_names(const std::vector<std::string>& names) {
  constexpr std::size_t most = 1024;
  if (names.size() > most) throw InputError(fmt::format("a formula has more than {} names", most));
}

std::size_t index_of_name(std::vector<std::string>& names, std::string_view name) {
  const std::size_t index = std::ranges::find(names, name) - names.begin();
  if (index == names.size()) names.emplace_back(name);
  refuse_many_names(names);
  return index;
}

class FormulaParser {
 public:
  FormulaParser(std::string_view text, Formula::Hyphens hyphens)
      : text_(text), rest_(text), hyphens_(hyphens) {}

  Formula parse() {
    constexpr std::size_t longest = 65536;
    if (text_.size() > longest)
      throw InputError(fmt::format("a formula is longer than {} characters", longest));
    sum(0);
    if (!trim(rest_).empty()) fail("an operator");
    return {std::move(names_), std::move(steps_)};
  }

 private:
  [[noreturn]] void fail(std::string_view wanted) const {
    const auto place = trim(rest_).empty() ? "the end" : fmt::format("\"{:.20}\"", trim(rest_));
    throw InputError(fmt::format("formula \"{:.80}\": expected {} at {}{}", text_, wanted, place,
                                 punctuation_note(rest_)));
  }

  bool take(char c) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void sum(std::size_t depth) {
    product(depth);
    for (bool add = false; (add = take('+')) || take('-');) {
      product(depth);
      steps_.push_back({add ? StepKind::add : StepKind::subtract});
    }
  }

  void product(std::size_t depth) {
    operand(depth);
    for (bool multiply = false; (multiply = take('*')) || take('/');) {
      operand(depth);
      steps_.push_back({multiply ? StepKind::multiply : StepKind::divide});
    }
  }

  void operand(std::size_t depth) {
    if (depth > Formula::deepest)
      throw InputError(fmt::format("a formula nests deeper than {}", Formula::deepest));
    if (take('(')) {
      sum(depth + 1);
      if (!take(')')) fail("\")\"");
    } else if (take('-')) {
      steps_.push_back({StepKind::number, 0});
      operand(depth + 1);
      steps_.push_back({StepKind::subtract});
    } else if (take('{')) {
      const auto length = rest_.find('}');
      if (length == std::string_view::npos || length == 0) fail("a name and \"}\"");
      name(length);
      rest_.remove_prefix(1);
    } else if (const auto length = bare_name_length(rest_, hyphens_); length > 0) {
      name(length);
    } else {
      double value = 0;
      const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
      if (error != std::errc{}) fail("a name or a number");
      rest_.remove_prefix(end - rest_.data());
      steps_.push_back({StepKind::number, value});
    }
  }

  void name(std::size_t length) {
    steps_.push_back({StepKind::name, 0, index_of_name(names_, rest_.substr(0, length))});
    rest_.remove_prefix(length);
  }

  std::string_view text_;
  std::string_view rest_;
  Formula::Hyphens hyphens_;
  std::vector<std::string> names_;
  std::vector<Formula::Step> steps_;
};

bool is_operand(const Formula::Step& step) {
  return step.kind == StepKind::number || step.kind == StepKind::name;
}

/// How tightly the step binds: 0 for a sum, 1 for a product, 2 for an operand.
int binding_of(const Formula::Step& step) {
  return is_operand(step) ? 2 : (static_cast<int>(step.kind) - static_cast<int>(StepKind::add)) / 2;
}

/// The least denominator that makes `value` whole, or 1 if there is no small one.
double denominator_of(double value) {
  for (int denominator = 1; denominator <= 1024; ++denominator) {
    const double scaled = value * denominator;
    if (std::abs(scaled - std::round(scaled)) <= 1e-12 * scaled) return denominator;
  }
  return 1;
}

}  // namespace

Formula::Formula(std::vector<std::string> names, std::vector<Step> steps)
    : names_(std::move(names)), steps_(std::move(steps)) {
  refuse_many_names(names_);
  // Brackets count as well as the stack, so that parse() takes back whatever text() gives.
  struct Part {
    int binding;
    std::size_t brackets;
  };
  std::vector<Part> stack;
  for (const auto& step : steps_) {
    if (step.kind == StepKind::name && step.name >= names_.size()) {
      throw InputError(fmt::format("a formula uses term {}, but has only {}", step.name + 1, names_.size()));
    }
    Part part{binding_of(step), 0};
    if (!is_operand(step)) {
      if (stack.size() < 2) throw InputError("an operator in a formula lacks an operand");
      const auto left = stack.end()[-2];
      const auto right = stack.back();
      part.brackets = std::max(left.brackets + (left.binding < part.binding ? 1 : 0),
                               right.brackets + (right.binding <= part.binding ? 1 : 0));
      stack.resize(stack.size() - 2);
    }
    stack.push_back(part);
    if (std::max(stack.size(), part.brackets) > deepest)
      throw InputError(fmt::format("a formula nests deeper than {}", deepest));
  }
  if (stack.size() != 1)
    throw InputError(fmt::format("a formula leaves {} values instead of one", stack.size()));
}

Formula Formula::parse(std::string_view text, Hyphens hyphens) {
  return FormulaParser(text, hyphens).parse();
}

Formula Formula::sum(std::span<const Term> terms) {
  if (terms.empty()) return {};
  // Positive terms go first, so that a difference needs no leading zero.
  std::vector<Term> ordered(terms.begin(), terms.end());
  std::stable_partition(ordered.begin(), ordered.end(), [](const Term& term) { return term.weight >= 0; });
  std::vector<std::string> names;
  std::vector<Step> steps;
  if (ordered[0].weight < 0) steps.push_back({StepKind::number, 0});
  for (const auto& term : ordered) {
    const bool first = steps.empty();
    const double size = std::abs(term.weight);
    const double denominator = denominator_of(size);
    const double numerator = denominator == 1 ? size : std::round(size * denominator);
    if (numerator != 1) steps.push_back({StepKind::number, numerator});
    steps.push_back({StepKind::name, 0, index_of_name(names, term.name)});
    if (numerator != 1) steps.push_back({StepKind::multiply});
    if (denominator != 1) steps.insert(steps.end(), {{StepKind::number, denominator}, {StepKind::divide}});
    if (!first) steps.push_back({term.weight < 0 ? StepKind::subtract : StepKind::add});
  }
  return {std::move(names), std::move(steps)};
}

double Formula::evaluate(std::span<const double> values) const {
  std::array<double, deepest> stack;
  double* top = stack.data();
  double value = 0;  // the top of the stack, kept in a register
  for (const auto& step : steps_) {
    switch (step.kind) {
      case StepKind::number:
        *top++ = value;
        value = step.number;
        break;
      case StepKind::name:
        *top++ = value;
        value = values[step.name];
        break;
      case StepKind::add:
        value = *--top + value;
        break;
      case StepKind::subtract:
        value = *--top - value;
        break;
      case StepKind::multiply:
        value = *--top * value;
        break;
      case StepKind::divide:
        value = *--top / value;
        break;
    }
  }
  return value;
}

std::optional<std::vector<Term>> Formula::terms() const {
  // Each value is a weight per name, then a constant.
  const auto constant = names_.size();
  std::vector<std::vector<double>> stack;
  const auto is_constant = [](const std::vector<double>& value) {
    return std::all_of(value.begin(), value.end() - 1, [](double weight) { return weight == 0; });
  };
  for (const auto& step : steps_) {
    if (is_operand(step)) {
      const bool named = step.kind == StepKind::name;
      stack.emplace_back(constant + 1)[named ? step.name : constant] = named ? 1 : step.number;
      continue;
    }
    auto right = std::move(stack.back());
    stack.pop_back();
    auto& left = stack.back();
    if (step.kind == StepKind::add || step.kind == StepKind::subtract) {
      for (std::size_t i = 0; i <= constant; ++i)
        left[i] += step.kind == StepKind::add ? right[i] : -right[i];
      continue;
    }
    const bool multiply = step.kind == StepKind::multiply;
    if (multiply && is_constant(left)) std::swap(left, right);
    if (!is_constant(right) || (!multiply && right.back() == 0)) return std::nullopt;
    for (auto& weight : left) weight = multiply ? weight * right.back() : weight / right.back();
  }
  const auto finite = [](double weight) { return std::isfinite(weight); };
  if (stack[0].back() != 0 || !std::ranges::all_of(stack[0], finite)) return std::nullopt;
  std::vector<Term> result;
  for (std::size_t i = 0; i < constant; ++i) result.push_back({names_[i], stack[0][i]});
  return result;
}

std::string Formula::text() const {
  struct Part {
    std::string text;
    int rank;  // as from binding_of()
  };
  std::vector<Part> stack;
  for (const auto& step : steps_) {
    if (step.kind == StepKind::number) {
      stack.push_back({fmt::format("{}", step.number), 2});
    } else if (step.kind == StepKind::name) {
      const auto& name = names_[step.name];
      stack.push_back({bare_name_length(name, Hyphens::join) == name.size() ? name : "{" + name + "}", 2});
    } else {
      constexpr std::array<std::string_view, 4> signs{" + ", " - ", "*", "/"};
      const auto sign = static_cast<int>(step.kind) - static_cast<int>(StepKind::add);
      const int rank = binding_of(step);
      const auto right = std::move(stack.back());
      stack.pop_back();
      auto& left = stack.back();
      if (left.rank < rank) left.text = "(" + left.text + ")";
      left.text += signs[sign];
      left.text += right.rank <= rank ? "(" + right.text + ")" : right.text;
      left.rank = rank;
    }
  }
  return stack[0].text;
}

Formula single_term(const std::string& name) { return {{name}, {{Formula::Step::Kind::name}}}; }

Formula substituted(const Formula& outer, const std::vector<Formula>& inner) {
  // Definitions that each name the one before twice would otherwise double in size with every line.
  constexpr std::size_t most_steps = 4096;
  constexpr std::size_t most_letters = 32768;
  std::map<std::string, std::size_t> positions;
  std::vector<std::string> names;
  std::vector<Formula::Step> steps;
  for (const auto& step : outer.steps()) {
    if (step.kind != Formula::Step::Kind::name) {
      steps.push_back(step);
      continue;
    }
    for (auto part : inner[step.name].steps()) {
      if (part.kind == Formula::Step::Kind::name) {
        const auto [entry, added] = positions.emplace(inner[step.name].names()[part.name], names.size());
        if (added) names.push_back(entry->first);
        part.name = entry->second;
      }
      steps.push_back(part);
    }
    if (steps.size() > most_steps)
      throw InputError(fmt::format("the formula has more than {} steps", most_steps));
  }
  std::size_t letters = 0;
  for (const auto& step : steps)
    letters += step.kind == Formula::Step::Kind::name ? names[step.name].size() : 0;
  if (letters > most_letters)
    throw InputError(fmt::format("the formula's terms have more than {} characters", most_letters));
  return {std::move(names), std::move(steps)};
}

Formula with_term_renamed(const Formula& formula, const std::string& term, const std::string& name) {
  const auto renamed = [&](const std::string& each) { return single_term(each == term ? name : each); };
  return substituted(formula, transformed(formula.names(), renamed));
}

}  // namespace catkit
