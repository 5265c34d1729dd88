// Judging the typical node's formula on the readings of every node in its group.
#pragma once

#include "catkit/validate/compare/comparison.hpp"

namespace catkit {

/// What became of the formula on one node.
struct Replay {
  enum class Result {
    holds,
    doubtful,  ///< noise could explain its misses
    fails,
    unjudged,  ///< there is too little to judge it by, and that need be no fault
    unusable,  ///< the node's counters cannot give it, whatever they count
  };

  Result result = Result::holds;
  std::string text;
  std::size_t flaws = 0;  ///< rows that it misses, or that have no steady reading

  /// Whether the node has a say on what its counters count.
  [[nodiscard]] bool judged() const { return result != Result::unjudged && result != Result::unusable; }
};

/// Whether to judge a formula also on the rows where it did not agree on the typical node.
enum class ReplayOn { agreeing_rows, all_rows };

/// One for each node.
std::vector<Replay> replay_on_all(const NodeGroup& group, const Fit& fit, ReplayOn rows);

/// The node's count of the formula's events as one group. Null if it made none.
const Recount* recount_of(const Node& node, const Fit& fit);

}  // namespace catkit
