#include "catkit/validate/compare/difference.hpp"

#include <array>
#include <unordered_map>

namespace catkit {

std::string_view name_of(Difference::Kind kind) {
  constexpr std::array<std::string_view, 7> names{"source", "machine", "kernels", "preset",
                                                  "event",  "cache",   "rate"};
  return names[static_cast<std::size_t>(kind)];
}

std::string_view name_of(Difference::Standing standing) {
  constexpr std::array<std::string_view, 3> names{"odd", "undecided", "remark"};
  return names[static_cast<std::size_t>(standing)];
}

void vote(NodeList nodes, const Ballot& ballot, std::vector<Difference>& differences) {
  Difference difference{ballot.kind, ballot.subject};
  auto& sides = difference.sides;
  std::unordered_map<std::string_view, std::size_t> places;
  std::size_t voters = 0;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (ballot.answers[i].empty()) continue;
    const auto [place, is_new] = places.try_emplace(ballot.answers[i], sides.size());
    if (is_new) sides.push_back({ballot.answers[i]});
    sides[place->second].nodes.push_back(nodes[i]);
    ++voters;
  }
  if (sides.size() < 2) return;
  std::ranges::stable_sort(sides, std::greater{}, [](const auto& side) { return side.nodes.size(); });
  if (!ballot.harmless) {
    difference.standing =
        2 * sides[0].nodes.size() > voters ? Difference::Standing::odd : Difference::Standing::undecided;
  }
  differences.push_back(std::move(difference));
}

Consensus consensus_of(std::vector<float>& values) {
  if (values.size() <= 2) return {values[0], 0};
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  const float centre = *middle;
  for (auto& value : values) value = std::abs(value - centre);
  std::ranges::nth_element(values, middle);
  return {centre, *middle};
}

}  // namespace catkit
