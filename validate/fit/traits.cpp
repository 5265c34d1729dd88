#include "catkit/validate/fit/traits.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "catkit/base/text.hpp"

namespace catkit {
namespace {

/// Calls `found(trait, row, value)` for the words of the kernels' names. Words that take the same place in
/// one family's names are values of one trait, in whichever family and place they turn up.
template <typename Found>
void find_traits_in_names(const std::vector<ObservedKernel>& kernels, Found found) {
  constexpr std::size_t most_parts = 5;
  std::map<std::string_view, std::string_view> links;
  const auto root = [&](std::string_view word) {
    auto top = word;
    while (links.contains(top)) top = links[top];
    if (top != word) links[word] = top;
    return top;
  };
  const auto for_each_word = [&](auto visit) {
    for (std::size_t row = 0; row < kernels.size(); ++row) {
      const auto parts = split(kernels[row].name, '/');
      for (std::size_t i = 1; i < std::min(parts.size(), most_parts); ++i) {
        if (!parse_number(parts[i])) visit(row, std::pair(parts[0], i), parts[i]);
      }
    }
  };
  std::map<std::pair<std::string_view, std::size_t>, std::string_view> firsts;
  for_each_word([&](std::size_t, auto place, std::string_view word) {
    const auto first = root(firsts.try_emplace(place, word).first->second);
    if (const auto own = root(word); own != first) links[own] = first;
  });
  for_each_word([&](std::size_t row, auto, std::string_view word) { found(root(word), row, word); });
  for (std::size_t row = 0; row < kernels.size(); ++row) found("/", row, kernels[row].family);
}

}  // namespace

std::vector<Trait> traits_of(const Observations& observations) {
  constexpr std::size_t rarest = 64;  // one kernel in so many has it
  const auto& kernels = observations.kernels;
  std::map<std::string_view, std::vector<std::pair<std::size_t, std::string_view>>> named;
  const auto found = [&](std::string_view trait, std::size_t row, std::string_view value) {
    named[trait].emplace_back(row, value);
  };
  for (std::size_t row = 0; row < kernels.size(); ++row) {
    for (const auto& [name, value] : kernels[row].parameters) {
      if (!parse_number(value)) found(name, row, value);  // a bare number would say nothing in a sentence
    }
  }
  if (named.empty()) find_traits_in_names(kernels, found);
  std::vector<Trait> traits;
  for (const auto& [name, values] : named) {
    if (values.size() * rarest < kernels.size()) continue;
    auto& trait = traits.emplace_back(Trait{{""}, std::vector<std::size_t>(kernels.size())});
    std::unordered_map<std::string_view, std::size_t> numbers{{"", 0}};
    for (const auto& [row, value] : values) {
      trait.values[row] = numbers.try_emplace(value, numbers.size()).first->second;
      if (numbers.size() > trait.names.size()) trait.names.push_back(value);
    }
  }
  return traits;
}

}  // namespace catkit
