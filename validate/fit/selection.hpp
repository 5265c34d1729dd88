// Choosing which events a formula might use, by forward-backward beam selection on their Gram matrix.
#pragma once

#include <memory>
#include <vector>

#include "catkit/validate/fit/problem.hpp"

namespace catkit {

/// Events that together come near the target, once some rows are set aside. Both lists are sorted.
struct Proposal {
  std::vector<std::size_t> events;  ///< into Problem::events
  std::vector<std::size_t> aside;   ///< into Problem::rows

  auto operator<=>(const Proposal&) const = default;  // NOLINT(modernize-use-nullptr): the 0 is implicit
};

/// How much say a row with a tight tolerance has. A control's can be so tight as to drown every other row.
enum class Weighting {
  strict,  ///< much, which at once rules out every event that fires on a control: right for a sum
  even,    ///< no more than a usual row, so that the parts of a difference may fire there
};

/// Per row, the difference that counts as 1 in a sum of squares.
std::vector<double> row_scales(const Problem& problem, Weighting weighting);

/// Up to this many events, every triple is tried.
inline constexpr std::size_t most_for_all_triples = 400;

class Gram;
struct ColumnSet;

/// Keeps the parts of the Gram matrix that it has computed.
class Selector {
 public:
  Selector(const Problem& problem, Weighting weighting);
  Selector(const Selector&) = delete;
  Selector& operator=(const Selector&) = delete;
  ~Selector();

  /// Selects forward along several paths, well past the longest formula, then eliminates backward.
  /// May set aside up to `most_aside` rows.
  std::vector<Proposal> grow(std::size_t most_aside);
  /// Tries every pair and, within a budget, every triple, then grows two events at a time. This finds a
  /// difference of two large counts, neither of which resembles the target.
  std::vector<Proposal> combine();
  /// Starts from the events that a fit of all at once leans on most. This finds several counts that cancel.
  std::vector<Proposal> narrow(const std::vector<std::size_t>& aside);
  /// Grows and narrows without the noisy copies of the target. A mean of those is always a little closer, so
  /// selection would add one after another and never start on an exact difference.
  std::vector<Proposal> look_past_copies();
  /// Completes `start`, then chooses afresh among all events that are sums or differences of its own.
  std::vector<Proposal> rebuild(const Proposal& start);
  /// Adds a few events to `start`, and proposes only what then fits every row.
  std::vector<Proposal> extend(const Proposal& start);
  /// Replaces each event of `start` in turn by the others that would do about as well.
  std::vector<Proposal> exchange(const Proposal& start);
  /// Whether the longest formula can fit every row, if its weights may be anything.
  bool spans();

 private:
  std::vector<Proposal> grow_from(const ColumnSet& root, std::size_t most_aside);

  std::unique_ptr<Gram> gram_;
};

}  // namespace catkit
