#include "catkit/validate/compare/difference.hpp"

#include <array>
#include <numeric>
#include <unordered_map>

#include "catkit/validate/compare/voters.hpp"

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
  struct Party {
    Difference::Side side;
    std::vector<std::size_t> members;
    double votes = 0;
  };
  std::vector<Party> parties;
  std::unordered_map<std::string_view, std::size_t> places;
  std::vector<bool> taking_part(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (ballot.answers[i].empty()) continue;
    const auto [place, is_new] = places.try_emplace(ballot.answers[i], parties.size());
    if (is_new) parties.push_back({{ballot.answers[i]}});
    parties[place->second].members.push_back(i);
    taking_part[i] = true;
  }
  if (parties.size() < 2 || (!ballot.sound.empty() && !places.contains(ballot.sound))) return;
  const auto shares = Voters(nodes).shares(taking_part);
  for (auto& party : parties) {
    for (const auto i : party.members) {
      party.side.nodes.push_back(nodes[i]);
      party.votes += shares[i];
    }
  }
  std::ranges::stable_sort(parties, std::greater{}, [&](const Party& party) {
    return std::pair(party.side.text == ballot.sound, party.votes);
  });
  const bool decided =
      !ballot.sound.empty() || is_majority(parties[0].votes, std::reduce(shares.begin(), shares.end()));
  auto& difference = differences.emplace_back(Difference{ballot.kind, ballot.subject});
  if (!ballot.harmless)
    difference.standing = decided ? Difference::Standing::odd : Difference::Standing::undecided;
  for (auto& party : parties) difference.sides.push_back(std::move(party.side));
}

}  // namespace catkit
