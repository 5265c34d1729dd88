// Tables hold counts of whole runs, so the same kernel has other counts where it ran a little longer.
#pragma once

#include "catkit/validate/compare/node.hpp"

namespace catkit {

/// Gives one identity to rows that have one name and did the same work at nearly the same length, and scales
/// their readings to the first such row's length. Uses up NodeKernel::work.
void match_run_lengths(std::span<Node* const> tables);

}  // namespace catkit
