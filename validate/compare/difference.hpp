// A difference between nodes, and the vote that decides which of them is the odd one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "catkit/validate/compare/node.hpp"

namespace catkit {

struct Difference {
  enum class Kind { source, machine, kernels, preset, event, cache, rate };
  enum class Standing {
    odd,        ///< the first side has the majority or is the only sound one; the others are odd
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
  std::vector<Side> sides;  ///< the sound one or else the largest first
};

std::string_view name_of(Difference::Kind kind);
std::string_view name_of(Difference::Standing standing);

/// What each node says on one subject.
struct Ballot {
  Difference::Kind kind = Difference::Kind::machine;
  std::string subject;
  std::vector<std::string> answers;  ///< per node; an empty one abstains
  bool harmless = false;             ///< makes any difference a remark
  /// If set, any other answer is a failure to count. That is odd beside this answer, however many give it.
  std::string sound;
};

/// Adds a difference, unless all answers agree. Each host has one vote: see Voters.
void vote(NodeList nodes, const Ballot& ballot, std::vector<Difference>& differences);

}  // namespace catkit
