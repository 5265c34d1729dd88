#include "catkit/validate/check/identity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "catkit/base/text.hpp"

namespace catkit {

std::optional<std::string> plain_encoding(std::string_view encoding) {
  const auto text = lower(encoding);
  constexpr std::array<std::string_view, 3> keys{"config", "config1", "config2"};
  std::array<std::uint64_t, 3> config{};
  const auto parts = split(text, '/');
  if (const auto raw = text.starts_with('r') ? parse_unsigned(text.substr(1), 16) : std::nullopt) {
    config[0] = *raw;
  } else if (parts.size() == 3 && parts[0] == "cpu" && parts[2].empty()) {
    for (const auto field : split(parts[1], ',')) {
      const auto pair = split(field, '=');
      const auto* key = std::ranges::find(keys, pair[0]);
      if (key == keys.end() || pair.size() != 2) return std::nullopt;
      const auto value = parse_unsigned(pair[1]);
      if (!value) return std::nullopt;
      config[key - keys.begin()] = *value;
    }
  } else {
    return std::nullopt;
  }
  auto plain = fmt::format("cpu/config={:#x}", config[0]);
  for (std::size_t i = 1; i < keys.size(); ++i) {
    if (config[i] != 0) plain += fmt::format(",{}={:#x}", keys[i], config[i]);
  }
  return config[1] == 0 && config[2] == 0 ? fmt::format("r{:x}", config[0]) : plain + "/";
}

PmuView::PmuView(const PmuPresets& block, std::string name, const EventCatalogue& catalogue)
    : block_(&block), name_(std::move(name)) {
  if (const auto found = catalogue.find(pmu_key(block, name_)); found != catalogue.end())
    entries_ = &found->second;
}

const CatalogueEntry* PmuView::entry(const std::string& term) const {
  if (entries_ == nullptr) return nullptr;
  const auto found = entries_->find(term);
  return found == entries_->end() ? nullptr : &found->second;
}

std::string PmuView::identity(const std::string& term) const {
  const auto given = block_->encodings.find(term);
  const auto* known = entry(term);
  const auto& text = given != block_->encodings.end()               ? given->second
                     : known != nullptr && !known->encoding.empty() ? known->encoding
                                                                    : term;
  return plain_encoding(text).value_or(lower(text));
}

std::optional<std::map<std::string, double>> PmuView::weights(const Formula& formula) const {
  const auto terms = formula.terms();
  if (!terms) return std::nullopt;
  std::map<std::string, double> result;
  for (const auto& term : *terms) result[identity(term.name)] += term.weight;
  std::erase_if(result, [](const auto& entry) { return std::abs(entry.second) < 1e-12; });
  return result;
}

std::vector<PmuView> views_of(const PmuPresets& block, const EventCatalogue& catalogue) {
  std::vector<PmuView> views;
  for (const auto& name : names_of(block)) {
    PmuView view(block, name, catalogue);
    const auto same = [&](const std::string& alias) { return equal_ignoring_case(alias, name); };
    if (view.listed() || block.aliases.empty() || std::ranges::any_of(block.aliases, same))
      views.push_back(std::move(view));
  }
  return views;
}

}  // namespace catkit
