#include "catkit/validate/compare/voters.hpp"

#include <unordered_map>

namespace catkit {

Consensus consensus_of(std::vector<float>& values) {
  const auto voters = values.size();
  if (voters <= 2) return {voters == 0 ? 0 : values[0], 0, voters};
  // The median of so many, evenly spaced, is as good as that of all.
  if (constexpr std::size_t enough = 255; voters > enough) {
    for (std::size_t i = 0; i < enough; ++i) values[i] = values[i * voters / enough];
    values.resize(enough);
  }
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  const float centre = *middle;
  for (auto& value : values) value = std::abs(value - centre);
  std::ranges::nth_element(values, middle);
  return {centre, *middle, voters};
}

Voters::Voters(NodeList nodes) {
  const bool one_host = std::ranges::all_of(
      nodes, [&](const Node* node) { return node->header.machine.host == nodes[0]->header.machine.host; });
  std::unordered_map<std::string_view, std::size_t> hosts;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto& host = nodes[i]->header.machine.host;
    const auto voter = one_host || host.empty() ? count() : hosts.try_emplace(host, count()).first->second;
    if (voter == count()) recordings_.emplace_back();
    recordings_[voter].insert(recordings_[voter].begin(), i);
    voter_.push_back(voter);
  }
}

std::vector<double> Voters::shares(const std::vector<bool>& taking_part) const {
  std::vector<double> result(voter_.size());
  for (const auto& nodes : recordings_) {
    const auto sharing = std::ranges::count_if(nodes, [&](std::size_t node) { return taking_part[node]; });
    for (const auto node : nodes) result[node] = taking_part[node] ? 1.0 / sharing : 0;
  }
  return result;
}

}  // namespace catkit
