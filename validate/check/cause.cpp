#include "catkit/validate/check/cause.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "catkit/base/text.hpp"

namespace catkit {
namespace {

/// Each question gives a cause, or an empty text if the misses do not have its pattern.
class MissPattern {
 public:
  MissPattern(const Observations& observations, const ObservedQuantity& quantity, const Formula& formula,
              const Judgement& judgement, const std::vector<Term>& better)
      : observations_(observations), quantity_(quantity), operations_(quantity.name.ends_with("_ops")) {
    for (const auto& row : judgement.rows) {
      if (row.core && row.outcome == Outcome::misses) missed_.push_back(row);
      if (row.core && row.outcome == Outcome::agrees) agreed_.push_back(row);
    }
    for (const auto& term : formula.terms().value_or(std::vector<Term>{})) ours_[term.name] += term.weight;
    for (const auto& term : better) better_[term.name] += term.weight;
  }

  [[nodiscard]] std::string fma_counted_once() const {
    const auto* fma = find_quantity(observations_, "fma_instructions");
    if (!operations_ || fma == nullptr) return "";
    const auto fused = [&](const JudgedRow& row) { return fma->expected[row.row] > 0 && row.exercised(); };
    const bool fits =
        std::ranges::none_of(agreed_, fused) && std::ranges::all_of(missed_, [&](const JudgedRow& row) {
          return fused(row) && row.measured < row.expected && row.measured >= row.expected / 2 - row.allowed;
        });
    return fits ? "a fused multiply-add is counted once, though it is two operations" : "";
  }

  [[nodiscard]] std::string instructions_for_operations() const {
    const auto* instructions = find_quantity(observations_, "fp_instructions");
    const bool by_count = instructions != nullptr && std::ranges::all_of(missed_, [&](const JudgedRow& row) {
                            return reads(row, instructions->expected[row.row]) && row.exercised();
                          });
    // Unweighted events, where the better formula gives some of the same ones a vector's lanes.
    const bool by_weight =
        std::ranges::all_of(
            ours_, [&](auto& term) { return term.second == 1 && weight(better_, term.first) >= 1; }) &&
        std::ranges::any_of(ours_, [&](auto& term) { return weight(better_, term.first) > 1; }) &&
        ours_.size() > 1 && std::ranges::any_of(missed_, [](auto& row) {
          return row.measured < row.expected / 2 - row.allowed && row.measured > row.allowed;
        });
    return operations_ && (by_count || by_weight)
               ? "instructions are counted for operations, so a vector's lanes count as one"
               : "";
  }

  [[nodiscard]] std::string missing_terms() const {
    std::vector<std::string> missing;
    for (const auto& [name, value] : better_) {
      if (!ours_.contains(name) && value > 0) missing.push_back(name);
    }
    const bool rest_right =
        !ours_.empty() && missing.size() + ours_.size() == better_.size() &&
        std::ranges::all_of(ours_, [&](auto& term) { return weight(better_, term.first) == term.second; });
    const auto* what =
        operations_ ? "a width or a kind of operation is missing" : "a kind of work is missing";
    if (rest_right && !missing.empty()) return fmt::format("{}: the formula lacks {}", what, join(missing));
    if (!std::ranges::all_of(missed_, [&](const JudgedRow& row) { return reads(row, 0); })) return "";
    return std::ranges::any_of(agreed_, &JudgedRow::exercised)
               ? fmt::format("{}: it reads nothing on these kernels", what)
               : "it reads nothing on any kernel that does this work";
  }

  [[nodiscard]] std::string another_quantity() const {
    for (const auto& other : observations_.quantities) {
      const auto matches = [&](const JudgedRow& row) { return reads(row, other.expected[row.row]); };
      const auto allows = [&](const JudgedRow& row) {
        return std::isnan(other.expected[row.row]) || matches(row);
      };
      if (&other != &quantity_ && std::ranges::all_of(missed_, matches) &&
          std::ranges::all_of(agreed_, allows))
        return fmt::format("it counts {}, not {}", other.name, quantity_.name);
    }
    return "";
  }

  [[nodiscard]] std::string one_factor() const {
    const auto& largest = *std::ranges::max_element(missed_, {}, &JudgedRow::expected);
    if (!largest.exercised() || missed_.size() < 2) return "";
    const double factor = largest.measured / largest.expected;
    if (!std::ranges::all_of(missed_,
                             [&](const JudgedRow& row) { return reads(row, factor * row.expected); }))
      return "";
    const bool everywhere = std::ranges::none_of(agreed_, &JudgedRow::exercised);
    const bool half = operations_ && reads(largest, largest.expected / 2);
    return fmt::format(
        "it reads {:.3g} times the true count on {}{}", factor, everywhere ? "every kernel" : "these kernels",
        half ? ", as when a fused multiply-add is counted once or a width has half its weight" : "");
  }

  [[nodiscard]] std::string wrong_weights() const {
    if (ours_.empty() ||
        !std::ranges::equal(ours_, better_, [](auto& a, auto& b) { return a.first == b.first; }))
      return "";
    std::vector<std::string> changes;
    for (const auto& [name, value] : better_) {
      if (value != ours_.at(name))
        changes.push_back(fmt::format("{} should weigh {:g}, not {:g}", name, value, ours_.at(name)));
    }
    return join(changes, "; ");
  }

  [[nodiscard]] std::string other_work() const {
    const bool fits = std::ranges::all_of(missed_, [](auto& row) { return row.measured > row.expected; }) &&
                      std::ranges::any_of(missed_, [](auto& row) { return row.expected == 0; });
    return fits ? "it also counts other work: it fires on kernels that do none of this" : "";
  }

 private:
  [[nodiscard]] bool reads(const JudgedRow& row, double value) const {
    return std::abs(row.measured - value) <=
           row.allowed + quantity_.tolerance.relative * (std::abs(value) - row.expected);
  }

  static double weight(const std::map<std::string, double>& weights, const std::string& name) {
    return weights.contains(name) ? weights.at(name) : 0;
  }

  const Observations& observations_;
  const ObservedQuantity& quantity_;
  bool operations_;
  std::vector<JudgedRow> missed_;
  std::vector<JudgedRow> agreed_;
  std::map<std::string, double> ours_;
  std::map<std::string, double> better_;
};

}  // namespace

std::string likely_cause(const Observations& observations, const ObservedQuantity& quantity,
                         const Formula& formula, const Judgement& judgement,
                         const std::vector<Term>& better) {
  const MissPattern pattern(observations, quantity, formula, judgement, better);
  for (const auto question :
       {&MissPattern::fma_counted_once, &MissPattern::instructions_for_operations,
        &MissPattern::missing_terms, &MissPattern::another_quantity, &MissPattern::one_factor,
        &MissPattern::wrong_weights, &MissPattern::other_work}) {
    if (auto cause = (pattern.*question)(); !cause.empty()) return cause;
  }
  return "";
}

}  // namespace catkit
