// Finds the nodes that could not be compared at all.

#include <optional>
#include <unordered_map>

#include "catkit/validate/compare/steps.hpp"
#include "catkit/validate/compare/voters.hpp"

namespace catkit {
namespace {

/// The voters that have something, as far as needed to tell whether any but a given one has.
class Holders {
 public:
  void add(std::size_t voter) {
    several_ |= any_besides(voter);
    last_ = voter;
  }
  [[nodiscard]] bool any_besides(std::size_t voter) const {
    return several_ || last_.value_or(voter) != voter;
  }

 private:
  std::optional<std::size_t> last_;
  bool several_ = false;
};

/// As with energy, which has no presets.
bool run_for_timings(const Node& node) {
  return node.presets.empty() && !node.header.characteristics.empty();
}

}  // namespace

std::vector<UncomparedNode> uncompared_nodes(NodeList nodes) {
  if (nodes.size() < 2) return {};
  const Voters voters(nodes);
  Holders timed;
  std::unordered_map<std::size_t, Holders> ran;
  std::unordered_map<std::size_t, Holders> read;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (run_for_timings(*nodes[i]) && !nodes[i]->disturbed()) timed.add(voters.of(i));
    for (const auto& kernel : nodes[i]->kernels) {
      ran[kernel.identity].add(voters.of(i));
      if (kernel.steady) read[kernel.identity].add(voters.of(i));
    }
  }
  std::vector<UncomparedNode> result;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto& node = *nodes[i];
    const auto voter = voters.of(i);
    // Footprints follow each node's own caches, so even healthy nodes do not share every kernel.
    const auto enough = [&](auto counts) {
      const auto count = std::ranges::count_if(node.kernels, counts);
      return count > 0 && 4 * count >= std::ssize(node.kernels);
    };
    if (run_for_timings(node) && !node.disturbed() && timed.any_besides(voter)) continue;
    if (enough([&](const NodeKernel& each) { return each.steady && read[each.identity].any_besides(voter); }))
      continue;
    std::string_view reason = "too few steady readings on the other nodes";
    if (node.events.empty()) {
      reason = run_for_timings(node) ? "a lack of undisturbed timings to compare" : "a lack of readings";
    } else if (!enough(&NodeKernel::steady)) {
      reason = "too few steady readings";
    } else if (!enough([&](const NodeKernel& each) { return ran[each.identity].any_besides(voter); })) {
      reason = "kernels that did other work on each node: their lengths, footprints or cache models differ";
    }
    result.push_back({&node, reason});
  }
  return result;
}

}  // namespace catkit
