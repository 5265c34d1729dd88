#include "catkit/harness/formats/papi_formula.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <climits>
#include <cmath>

#include "catkit/base/text.hpp"
#include "catkit/harness/presets/table.hpp"

namespace catkit {
namespace {

/// Operands, operators and brackets.
using Tokens = std::vector<std::string>;

constexpr std::string_view papi_operators = "+-*/";  // in the order of Formula::Step::Kind

void add_formula_fault(std::vector<Finding>& faults, const std::string& rule, const std::string& message,
                       Severity severity = Severity::error) {
  if (std::ranges::find(faults, rule, &Finding::rule) == faults.end())
    faults.push_back({.severity = severity, .rule = rule, .message = message});
}

/// 1 for a sum, 2 for a product, 0 for anything that is no operator.
int rank_of(const std::string& token) {
  const auto position = papi_operators.find(token[0]);
  return position == std::string_view::npos ? 0 : static_cast<int>(position / 2) + 1;
}

Tokens tokens_of(std::string_view text, bool infix, std::vector<Finding>& faults) {
  const auto misread = [&](const std::string& message) {
    add_formula_fault(faults, "misread-formula", message);
  };
  Tokens tokens;
  while (!text.empty()) {
    const char c = text[0];
    const bool term = c == 'N' || c == 'n';
    auto length =
        std::min(text.find_first_not_of(term ? "0123456789" : "0123456789.", term ? 1 : 0), text.size());
    const auto token = text.substr(0, length = std::max<std::size_t>(length, 1));
    text.remove_prefix(length);
    if (c == '|') continue;
    if (c == ' ' || c == '\t') {
      misread("PAPI stops at a space in a formula and returns its first operand; remove the spaces");
      continue;
    }
    const auto number = parse_number(token);
    if (term && length > 1) {
      if (c == 'n') misread(fmt::format("PAPI stops at \"{}\" in a formula; write a capital N", token));
    } else if (number && token.find('.') != std::string_view::npos) {
      misread(
          fmt::format("PAPI stops at the decimal point of {} and returns its first operand; "
                      "multiply and divide by whole numbers",
                      token));
    } else if (number) {
      if (*number > INT_MAX || length > 15)
        misread(fmt::format("{} overflows the int that PAPI reads it into", token));
    } else if (c == '%' || c == '^') {
      throw InputError(
          fmt::format("PAPI has no operator \"{}\": it stops there and returns its first operand", c));
    } else if (std::string_view(infix ? "+-*/#()" : "+-*/#").find(c) == std::string_view::npos) {
      throw InputError(
          fmt::format("unexpected \"{:.20}\" in the formula", std::string(token) + std::string(text)));
    }
    tokens.push_back(upper(token));
  }
  return tokens;
}

void require_alternation(const Tokens& infix) {
  bool want_operand = true;
  for (const auto& token : infix) {
    if (want_operand == (rank_of(token) > 0 || token == ")")) {
      throw InputError(fmt::format("expected an {} before \"{}\" in the formula",
                                   want_operand ? "operand" : "operator", token));
    }
    want_operand = rank_of(token) > 0 || token == "(";
  }
}

/// Dijkstra's shunting yard. PAPI groups operators of equal rank from the right; `regrouped` is set if that
/// changes the value.
Tokens postfix_of(const Tokens& infix, bool from_right, bool& regrouped) {
  Tokens postfix;
  Tokens waiting;
  const auto release = [&](int least_rank) {
    for (; !waiting.empty() && rank_of(waiting.back()) >= least_rank; waiting.pop_back())
      postfix.push_back(waiting.back());
  };
  for (const auto& token : infix) {
    if (const int rank = rank_of(token); rank > 0) {
      release(from_right ? rank + 1 : rank);
      if (!waiting.empty() && waiting.back() == (rank == 1 ? "-" : "/")) regrouped = true;
      waiting.push_back(token);
    } else if (token == "(") {
      waiting.push_back(token);
    } else if (token == ")") {
      release(1);
      if (waiting.empty()) throw InputError("the formula closes a bracket that it did not open");
      waiting.pop_back();
    } else {
      postfix.push_back(token);
    }
  }
  release(1);
  if (!waiting.empty()) throw InputError("the formula leaves a bracket open");
  return postfix;
}

std::size_t stack_depth(const Tokens& postfix) {
  long depth = 0;
  long deepest = 0;
  for (const auto& token : postfix) deepest = std::max(deepest, depth += rank_of(token) > 0 ? -1 : 1);
  return deepest;
}

Tokens written_postfix(const PapiArithmetic& arithmetic, std::vector<Finding>& faults) {
  const bool infix = arithmetic.kind == "DERIVED_INFIX";
  auto meant = tokens_of(arithmetic.formula, infix, faults);
  auto depth = stack_depth(meant);
  if (infix) {
    require_alternation(meant);
    bool regrouped = false;
    depth = stack_depth(postfix_of(meant, true, regrouped));
    if (regrouped) {
      add_formula_fault(faults, "infix-grouping",
                        "PAPI groups operators of equal rank from the right, so that a-b-c is a-(b-c) and "
                        "a/b*c is a/(b*c); add brackets");
    }
    meant = postfix_of(meant, false, regrouped);
  }
  if (depth > papi_most_terms) {
    add_formula_fault(
        faults, "stack-too-deep",
        fmt::format("the formula needs a stack of {} values, and PAPI's holds {}", depth, papi_most_terms));
  }
  return meant;
}

/// The kinds that have no formula, as one.
Tokens implied_postfix(const PapiArithmetic& arithmetic, std::vector<Finding>& faults) {
  const auto& kind = arithmetic.kind;
  const auto count = arithmetic.terms.size();
  const bool rate = kind.ends_with("_PS");
  if (rate && count < 2) throw InputError(fmt::format("{} needs a cycle count and then a term", kind));
  Tokens postfix{rate ? "N1" : "N0"};
  if (kind.starts_with("DERIVED_ADD") || kind == "DERIVED_SUB") {
    for (std::size_t i = rate ? 2 : 1; i < count; ++i)
      postfix.insert(postfix.end(), {fmt::format("N{}", i), kind == "DERIVED_SUB" ? "-" : "+"});
    if (count == 1) {
      add_formula_fault(faults, "one-term-derived",
                        fmt::format("{} has a single term; add the missing one, or write NOT_DERIVED", kind),
                        Severity::warning);
    }
  }
  if (rate) postfix.insert(postfix.end(), {"#", "*", "N0", "/"});
  return postfix;
}

Formula::Step step_of(const std::string& token, std::size_t terms) {
  using Kind = Formula::Step::Kind;
  if (rank_of(token) > 0)
    return {static_cast<Kind>(static_cast<int>(Kind::add) + papi_operators.find(token[0]))};
  if (token == clock_rate_name) return {Kind::name, 0, terms};
  const auto number = parse_number(token.substr(token[0] == 'N' ? 1 : 0));
  if (token[0] != 'N') return {Kind::number, number.value_or(0)};
  if (!number || *number >= static_cast<double>(terms))
    throw InputError(fmt::format("the formula uses {:.20}, but the last term is N{}", token, terms - 1));
  return {Kind::name, 0, static_cast<std::size_t>(*number)};
}

/// PAPI has no decimals, so a number that is not whole becomes a quotient.
void append_number(Tokens& postfix, double number) {
  const auto whole = [](double value) {
    return value <= INT_MAX && std::abs(value - std::round(value)) <= 1e-13 * value;
  };
  for (long denominator = 1; denominator <= INT_MAX;
       denominator = denominator < 10'000 ? denominator + 1 : denominator * 10) {
    const double numerator = number * static_cast<double>(denominator);
    if (!whole(numerator)) continue;
    postfix.push_back(fmt::format("{:.0f}", numerator));
    if (denominator > 1) postfix.insert(postfix.end(), {std::to_string(denominator), "/"});
    return;
  }
  throw InputError(fmt::format("{} is no quotient of the whole numbers that PAPI reads", number));
}

PapiArithmetic as_postfix(const Formula& formula) {
  PapiArithmetic arithmetic{.kind = "DERIVED_POSTFIX"};
  Tokens operands;
  for (const auto& name : formula.names()) {
    operands.push_back(name == clock_rate_name ? name : fmt::format("N{}", arithmetic.terms.size()));
    if (name != clock_rate_name) arithmetic.terms.push_back(name);
  }
  Tokens postfix;
  for (const auto& step : formula.steps()) {
    using Kind = Formula::Step::Kind;
    if (step.kind == Kind::number) {
      append_number(postfix, step.number);
    } else if (step.kind == Kind::name) {
      postfix.push_back(operands[step.name]);
    } else {
      postfix.emplace_back(1, papi_operators[static_cast<int>(step.kind) - static_cast<int>(Kind::add)]);
    }
  }
  if (stack_depth(postfix) > papi_most_terms)
    throw InputError(fmt::format("its formula needs a deeper stack than PAPI's {}", papi_most_terms));
  arithmetic.formula = join(postfix, "|") + "|";
  return arithmetic;
}

}  // namespace

const std::vector<std::string>& papi_kinds() {
  static const std::vector<std::string> kinds{"NOT_DERIVED",     "DERIVED_ADD",  "DERIVED_SUB",
                                              "DERIVED_CMPD",    "DERIVED_PS",   "DERIVED_ADD_PS",
                                              "DERIVED_POSTFIX", "DERIVED_INFIX"};
  return kinds;
}

bool takes_formula(std::string_view kind) { return kind == "DERIVED_POSTFIX" || kind == "DERIVED_INFIX"; }

Formula formula_of(const PapiArithmetic& arithmetic, std::vector<Finding>& faults) {
  using Kind = Formula::Step::Kind;
  const auto count = arithmetic.terms.size();
  const auto postfix = takes_formula(arithmetic.kind) ? written_postfix(arithmetic, faults)
                                                      : implied_postfix(arithmetic, faults);
  auto names = arithmetic.terms;
  names.emplace_back(clock_rate_name);
  std::vector<Formula::Step> steps;
  std::vector<bool> used(names.size());
  for (const auto& token : postfix) {
    steps.push_back(step_of(token, count));
    if (steps.back().kind == Kind::name) used[steps.back().name] = true;
  }
  steps = Formula(names, steps).steps();  // refuses a formula that does not leave one value
  for (std::size_t i = 0; i < count; ++i) {
    if (used[i]) continue;
    steps.insert(steps.end(), {{Kind::number, 0}, {Kind::name, 0, i}, {Kind::multiply}, {Kind::add}});
    if (arithmetic.kind == "DERIVED_CMPD") continue;
    // A formula may leave a term out on purpose, as DERIVED_CMPD does. The other kinds cannot mean to.
    add_formula_fault(
        faults, "unused-term",
        fmt::format("{} takes a counter but does not enter the value of this {}", names[i], arithmetic.kind),
        takes_formula(arithmetic.kind) ? Severity::warning : Severity::error);
  }
  return {std::move(names), std::move(steps)};
}

PapiArithmetic papi_arithmetic(const Formula& formula) {
  const auto& names = formula.names();
  const auto clocks = static_cast<std::size_t>(std::ranges::count(names, clock_rate_name));
  if (names.size() == clocks) throw InputError("it has no event");
  if (names.size() - clocks > papi_most_terms)
    throw InputError(
        fmt::format("it has {} terms, and PAPI reads {}", names.size() - clocks, papi_most_terms));
  auto terms = formula.terms();
  if (!terms || clocks > 0) return as_postfix(formula);
  std::stable_partition(terms->begin(), terms->end(), [](const Term& term) { return term.weight > 0; });
  const auto plain = [&](double weight) {
    return terms->front().weight == 1 && std::all_of(terms->begin() + 1, terms->end(),
                                                     [&](const Term& term) { return term.weight == weight; });
  };
  if (!plain(1) && !plain(-1) && !plain(0)) return as_postfix(Formula::sum(*terms));
  PapiArithmetic arithmetic{.kind = plain(1) ? "DERIVED_ADD" : plain(-1) ? "DERIVED_SUB" : "DERIVED_CMPD"};
  if (terms->size() == 1) arithmetic.kind = "NOT_DERIVED";
  for (const auto& term : *terms) arithmetic.terms.push_back(term.name);
  return arithmetic;
}

}  // namespace catkit
