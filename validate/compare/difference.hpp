// A difference between nodes, and the vote that decides which of them is the odd one.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "catkit/validate/compare/node.hpp"

namespace catkit {

/// The nodes that are compared. A `Node` outlives everything that points to it.
using NodeList = std::span<const Node* const>;

struct Difference {
  enum class Kind { source, machine, kernels, preset, event, cache, rate };
  enum class Standing {
    odd,        ///< most nodes are on the first side, and the others are odd
    undecided,  ///< the nodes differ, and no side has a majority
    remark,     ///< noise could explain it, or it is no fault
  };
  struct Side {
    std::string text;
    std::vector<const Node*> nodes;
  };

  Kind kind = Kind::machine;
  std::string subject;
  Standing standing = Standing::remark;
  std::vector<Side> sides;  ///< the largest first
};

std::string_view name_of(Difference::Kind kind);
std::string_view name_of(Difference::Standing standing);

/// What each node says on one subject.
struct Ballot {
  Difference::Kind kind = Difference::Kind::machine;
  std::string subject;
  std::vector<std::string> answers;  ///< per node; an empty one abstains
  bool harmless = false;             ///< makes any difference a remark
};

/// The answer of a node whose figure is like the others'. Of two nodes, that is merely the first.
inline std::string baseline_of(NodeList nodes) { return nodes.size() == 2 ? "the reference" : "the usual"; }

/// Adds a difference, unless all answers agree.
void vote(NodeList nodes, const Ballot& ballot, std::vector<Difference>& differences);

/// Where most values lie, and how far from there a usual one is. A minority of wild values moves neither.
struct Consensus {
  float centre = 0;
  float deviation = 0;  ///< the median absolute one

  /// Whether `value` lies outside the scatter: over five standard deviations, if that is normal.
  [[nodiscard]] bool excludes(double value, double doubt = 0) const {
    return std::abs(value - centre) > 8 * deviation + doubt;
  }
};

/// Of two values, the first is the centre. Overwrites `values`, which must not be empty.
Consensus consensus_of(std::vector<float>& values);

}  // namespace catkit
