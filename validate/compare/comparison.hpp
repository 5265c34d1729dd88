// Many recordings at once: grouped by PMU, each group fitted once, and its odd nodes picked out.
#pragma once

#include "catkit/validate/compare/difference.hpp"
#include "catkit/validate/fit/explanation.hpp"
#include "catkit/validate/fit/fit.hpp"

namespace catkit {

/// Nodes that should agree: they have one source, PMU, core type and suite.
struct NodeGroup {
  std::vector<const Node*> nodes;
  const Node* typical = nullptr;  ///< the one that differs least from the rest
  // These three are the typical node's.
  Observations observations;
  std::vector<Fit> fits;
  std::vector<Explanation> explanations;
  std::vector<std::size_t> holds_on;  ///< per fit, the nodes on which its formula holds
  std::vector<Difference> differences;
};

/// "flops on skx"
std::string title_of(const NodeGroup& group);

struct OddNode {
  const Node* node = nullptr;
  std::vector<std::string> reasons;
};

/// A node that could not be compared at all, so that finding no difference says nothing of it.
struct UncomparedNode {
  const Node* node = nullptr;
  std::string_view reason;  ///< reads on from "because of"
};

/// Its parts point into `nodes`, so it can be moved but not copied.
struct Comparison {
  Comparison() = default;
  Comparison(Comparison&&) = default;

  std::vector<Node> nodes;
  std::vector<UnreadableInput> unreadable;
  std::vector<NodeGroup> groups;  ///< the largest first
  std::vector<Difference> between_groups;
  std::vector<OddNode> odd;
  std::vector<UncomparedNode> uncompared;
  LoadOptions options;
  bool tables_parted = false;  ///< some that look alike disagree, and name no PMU

  /// Those of every group and between groups that have this standing.
  [[nodiscard]] std::vector<const Difference*> differences(Difference::Standing standing) const;
  /// The nodes that have a peer in their group, and enough in common with one.
  [[nodiscard]] std::size_t compared() const;
  /// Whether no node differs, but some that should agree could not be compared.
  [[nodiscard]] bool inconclusive() const;
  /// Whether nodes that should agree do not.
  [[nodiscard]] bool differs() const;
};

/// `files` that cannot be read join `unreadable`.
Comparison compare_files(std::span<const std::string> files, const LoadOptions& options,
                         std::vector<UnreadableInput> unreadable = {});

}  // namespace catkit
