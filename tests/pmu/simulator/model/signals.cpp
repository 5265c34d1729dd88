#include "catkit/tests/pmu/simulator/model/signals.hpp"

#include <algorithm>
#include <sstream>
#include <stdexcept>

namespace catkit::simulator {

SignalFormula::SignalFormula(std::string_view text, const std::vector<std::string>& names) : products_(1) {
  std::istringstream words{std::string(text)};
  for (std::string word; words >> word;) {
    const bool negated = word[0] == '!';
    const auto name = std::ranges::find(names, word.substr(negated ? 1 : 0));
    if (word == "+" || word == "-") {
      products_.push_back({word == "+" ? 1.0 : -1.0});
    } else if (name != names.end()) {
      products_.back().factors.push_back({static_cast<std::size_t>(name - names.begin()), negated});
    } else if (double number = 0; std::istringstream(word) >> number) {
      products_.back().weight *= number;
    } else {
      throw std::runtime_error("no signal is named " + word);
    }
  }
}

double SignalFormula::operator()(const Signals& signals) const {
  double sum = 0;
  for (auto const& [weight, factors] : products_) {
    double product = weight;
    for (const auto [signal, negated] : factors) product *= negated ? 1 - signals[signal] : signals[signal];
    sum += product;
  }
  return sum;
}

SignalTable::SignalTable()
    : names_{"instructions",
             "loads",
             "stores",
             "locked",
             "branch",
             "conditional",
             "indirect",
             "taken",
             "mispredicted",
             "fused",
             "x87",
             "xmm",
             "ymm",
             "zmm",
             "l1_miss",
             "l2_miss",
             "l3_miss",
             "peer",
             "peer_modified",
             "upgrade",
             "remote",
             "first_tlb_miss",
             "tlb_miss",
             "huge_page",
             "contiguous_page",
             "fetch_miss",
             "l1_fill",
             "l2_fill",
             "l3_fill",
             "fetch_tlb_miss",
             "cycles",
             "slots",
             "issued",
             "executed",
             "retired",
             "completed",
             "dividing",
             "recovering"} {}

std::size_t SignalTable::add_name(const std::string& name) {
  if (std::ranges::count(names_, name) > 0) throw std::runtime_error("two signals are named " + name);
  if (names_.size() == Signals().size()) throw std::runtime_error("too many signals");
  names_.push_back(name);
  return names_.size() - 1;
}

void SignalTable::add_class(const std::string& name, const std::string& pattern) {
  auto& compiled = classes_.emplace_back(add_name(name), regex_t{}).second;
  if (::regcomp(&compiled, ("^(" + pattern + ")$").c_str(), REG_EXTENDED | REG_NOSUB) != 0)
    throw std::runtime_error("the pattern of " + name + " is malformed");
}

void SignalTable::add_formula(const std::string& name, std::string_view text) {
  auto compiled = formula(text);
  formulas_.emplace_back(add_name(name), std::move(compiled));
}

void SignalTable::classify(const char* mnemonic, Signals& signals) const {
  for (const auto& [signal, pattern] : classes_)
    signals[signal] = ::regexec(&pattern, mnemonic, 0, nullptr, 0) == 0 ? 1 : 0;
}

void SignalTable::derive(Signals& signals) const {
  for (const auto& [signal, compiled] : formulas_) signals[signal] = static_cast<float>(compiled(signals));
}

}  // namespace catkit::simulator
