// Which nodes could not be compared at all, so that finding no difference says nothing of them.
#pragma once

#include "catkit/validate/compare/node.hpp"

namespace catkit {

struct UncomparedNode {
  const Node* node = nullptr;
  std::string_view reason;  ///< reads on from "because of"
};

/// `nodes` are one group. A node that is alone in it is not listed.
std::vector<UncomparedNode> uncompared_nodes(NodeList nodes);

}  // namespace catkit
