#include "catkit/harness/kernel/bindings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "catkit/base/file.hpp"
#include "catkit/base/text.hpp"
#include "catkit/harness/presets/formula.hpp"

namespace catkit {
namespace {

struct UntoldValue : InputError {
  using InputError::InputError;
};

void spend(int& fuel, int depth) {
  if (--fuel < 0 || depth > 32) throw InputError("parameters refer to each other in a circle, or too often");
}

}  // namespace

template <typename Work>
auto Bindings::resolve_at(const Toml& value, Work work) const {
  if (expansion_->steps > Expansion::most_steps) expansion_->check(value.where());
  constexpr int full = 1'000'000;
  int fuel = full;
  try {
    auto result = work(fuel);
    expansion_->steps += 1 + full - fuel;
    return result;
  } catch (const InputError& error) {
    value.fail(error.what());
  }
}

void Bindings::bind(const std::string& name, const Toml& value) {
  expansion_->steps += 1 + (name.size() + (value.is_text() ? value.text().size() : 0)) / 64;
  if (value.is_number()) {
    values_[name] = value.number();
  } else if (!value.is_table()) {
    values_[name] = value.text();
  } else {
    bind(name, value.at("name"));
    for (const auto& [key, field] : value.entries()) {
      ++expansion_->steps;
      if (!field.is_table() && !field.is_list()) bind(name + "." + key, field);
    }
  }
}

std::string Bindings::text(const Toml& value) const {
  const auto raw = value.text();
  return resolve_at(value, [&](int& fuel) { return fill(raw, fuel, 0); });
}

double Bindings::number(const Toml& value) const {
  if (!value.is_text()) return value.number();
  return resolve_at(value, [&](int& fuel) { return evaluate(value.text(), fuel, 0); });
}

std::optional<double> Bindings::number_if_known(const Toml& value) const {
  if (!value.is_text()) return value.number();
  return resolve_at(value, [&](int& fuel) -> std::optional<double> {
    try {
      return evaluate(value.text(), fuel, 0);
    } catch (const UntoldValue&) {
      return std::nullopt;
    }
  });
}

std::string Bindings::label(const std::string& name, const Toml& value) const {
  return resolve_at(value, [&](int& fuel) { return lookup(name, fuel, 0); });
}

std::string Bindings::fill(std::string_view text, int& fuel, int depth) const {
  fuel -= static_cast<int>(text.size() / 64);
  std::string result;
  for (auto open = text.find("${"); open != std::string_view::npos; open = text.find("${")) {
    const auto close = text.find('}', open);
    if (close == std::string_view::npos) throw InputError("\"${\" is never closed");
    result += text.substr(0, open);
    result += lookup(std::string(trim(text.substr(open + 2, close - open - 2))), fuel, depth + 1);
    if (result.size() > 16 * mebibyte) throw InputError("the text grows past the limit of 16 MiB");
    text.remove_prefix(close + 1);
  }
  fuel -= static_cast<int>(result.size() / 64);
  return result.append(text);
}

std::string Bindings::lookup(const std::string& name, int& fuel, int depth) const {
  spend(fuel, depth);
  const auto bound = values_.find(name);
  const auto* text = bound == values_.end() ? nullptr : std::get_if<std::string>(&bound->second);
  if (text != nullptr) return fill(*text, fuel, depth);
  return fmt::format("{}",
                     bound == values_.end() ? evaluate(name, fuel, depth) : std::get<double>(bound->second));
}

double Bindings::evaluate(std::string_view formula, int& fuel, int depth) const {
  spend(fuel, depth);
  const auto parsed = Formula::parse(fill(formula, fuel, depth), Formula::Hyphens::subtract);
  fuel -= static_cast<int>(parsed.steps().size() / 4);
  std::vector<double> numbers;
  for (const auto& name : parsed.names()) {
    const auto bound = values_.find(name);
    if (bound == values_.end() && std::ranges::count(supplied_, name) > 0) {
      const auto number = supplier_(name);
      if (!number)
        throw UntoldValue(
            fmt::format("\"{}\" is unknown for this footprint, so only \"expect\" can use it", name));
      numbers.push_back(*number);
      continue;
    }
    if (bound == values_.end()) {
      auto known = texts_of(supplied_);
      for (const auto& entry : values_) known.push_back(entry.first);
      throw InputError(fmt::format("unknown parameter \"{}\"{}", name, suggestion(name, known)));
    }
    const auto* text = std::get_if<std::string>(&bound->second);
    numbers.push_back(text != nullptr ? evaluate(*text, fuel, depth + 1) : std::get<double>(bound->second));
  }
  const double value = parsed.evaluate(numbers);
  if (!std::isfinite(value)) throw InputError(fmt::format("\"{}\" has no finite value", formula));
  return value;
}

}  // namespace catkit
