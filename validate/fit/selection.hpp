// Choosing which events a formula might use, by forward-backward beam selection on their Gram matrix.
#pragma once

#include <vector>

#include "catkit/validate/fit/gram.hpp"

namespace catkit {

/// Beyond this many events, pairs are not tried: their Gram matrix would take over 72 MB.
inline constexpr Eigen::Index most_for_all_pairs = 3000;

/// Whether one path of forward selection, a pair or a triple accounts for four fifths of the target. On a few
/// kernels, some always do. Adds to `path` some of the sets that it passes through.
bool comes_near(Gram& gram, std::vector<Proposal>& path);

/// Selects forward along several paths, well past the longest formula, then eliminates backward.
/// May set aside up to `most_aside` rows.
std::vector<Proposal> grow(Gram& gram, std::size_t most_aside);
/// Tries pairs and triples, then grows two events at a time. This finds a difference of two large counts,
/// neither of which resembles the target.
std::vector<Proposal> combine(Gram& gram);
/// Starts from the events that a fit of all at once leans on most. This finds several counts that cancel.
std::vector<Proposal> narrow(Gram& gram, const std::vector<std::size_t>& aside);
/// Grows and narrows without the noisy copies of the target. A mean of those is always a little closer, so
/// selection would add one after another and never start on an exact difference.
std::vector<Proposal> look_past_copies(Gram& gram);
/// Completes `start`, then chooses afresh among all events that are sums or differences of its own.
std::vector<Proposal> rebuild(Gram& gram, const Proposal& start);
/// Replaces each event of `start` in turn by the others that would do about as well.
std::vector<Proposal> exchange_events(Gram& gram, const Proposal& start);

}  // namespace catkit
