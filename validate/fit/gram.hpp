// The Gram matrix of a problem, computed as it is needed, and the steps that a selection of columns can take.
#pragma once

#include <Eigen/Core>
#include <memory>
#include <span>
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
inline constexpr Eigen::Index most_for_all_triples = 400;

/// A column that keeps less than this of its squared length beside the chosen ones adds only rounding.
inline constexpr double independent = 1e-10;
/// Below this, it is within about 1% of a combination of them.
inline constexpr double alike = 1e-4;

/// Some columns, and what remains of the target and of every column once they are projected out.
struct ColumnSet {
  std::vector<Eigen::Index> chosen;
  /// The Cholesky factor of the Gram matrix, one vector per chosen column, shared with the parent selection.
  std::vector<std::shared_ptr<const Eigen::VectorXd>> factor;
  Eigen::VectorXd overlaps;  ///< of each column with the residual
  Eigen::VectorXd lengths;   ///< squared
  double squares = 0;
};

/// A way to go on from a selection, and the sum of squares that it leaves.
struct NextColumns {
  double squares;
  std::vector<Eigen::Index> columns;

  auto operator<=>(const NextColumns&) const = default;  // NOLINT(modernize-use-nullptr): the 0 is implicit
};

/// The columns are the events, scaled to length 1, and then a unit vector for each row. To choose a row's
/// column is to set that row aside, so one search weighs wild rows against further terms. Choosing an event
/// sets aside the rows that it has no reading on. Where there is an intercept, it is projected out of all
/// columns.
class Gram {
 public:
  Gram(const Problem& problem, Weighting weighting);

  [[nodiscard]] Eigen::Index events() const { return events_; }
  [[nodiscard]] const ColumnSet& root() const { return root_; }
  /// The largest sum of squares that a formula within tolerance can have.
  [[nodiscard]] double noise() const { return noise_; }
  /// Any more columns than this would fit whatever the target was.
  [[nodiscard]] std::size_t room() const;

  /// Starts afresh from the `count` events among `events` that a fit of them all leans on most. This is
  /// FOCUSS: it solves for the shortest weights that give the target, again and again, each time favouring
  /// the events that had large ones and dropping the least.
  ColumnSet weightiest(const std::vector<Eigen::Index>& events, const std::vector<std::size_t>& aside,
                       std::size_t count);

  /// Spans `events` by those of them that fire on the fewest rows: the parts, not their sums.
  ColumnSet plainest(std::vector<Eigen::Index> events, const std::vector<std::size_t>& aside);

  /// Adds events one at a time, up to `size` columns, while it does not fit or the next makes it fit markedly
  /// better.
  ColumnSet deepened(ColumnSet selection, std::size_t size);

  /// A row's overlap is its residual. Least squares can leave a row a little outside where a formula is not.
  [[nodiscard]] bool fits(const ColumnSet& selection) const;

  ColumnSet with(ColumnSet selection, std::span<const Eigen::Index> columns);

  ColumnSet with(const Proposal& proposal);

  [[nodiscard]] std::vector<NextColumns> best_singles(const ColumnSet& selection, std::size_t most_aside,
                                                      std::size_t count) const;

  /// The best pairs to add, no two with the same last event.
  std::vector<NextColumns> best_pairs(const ColumnSet& selection, std::size_t count);

  /// The best triples that have one of the best events or pairs in them. Up to 400 events, the best of all
  /// that could fit.
  std::vector<NextColumns> best_triples(const std::vector<NextColumns>& pairs, std::size_t count);

  /// The best `width` ways to add a column. Proportional events are one class, and take one place.
  std::vector<ColumnSet> widen(const std::vector<ColumnSet>& beam, std::size_t most_aside, std::size_t width);

  /// Eliminates backward, and proposes each set that cannot lose a column without a marked loss.
  std::vector<Proposal> prune(const ColumnSet& selection);

  [[nodiscard]] Proposal proposal_of(std::vector<Eigen::Index> columns) const;

 private:
  const Eigen::VectorXd& column(Eigen::Index j);
  void add(ColumnSet& selection, Eigen::Index j);

  /// What choosing the column takes off the sum of squares. That for an event with gaps is an estimate.
  [[nodiscard]] double gain(const ColumnSet& selection, Eigen::Index j) const;

  /// Offers `best` the event `j`, with the best partner that it has among the first `end` events.
  void offer_pair(const ColumnSet& selection, Eigen::Index j, Eigen::Index end, std::size_t count,
                  std::vector<NextColumns>& best) const;

  /// Computes every event's column at once, which is several times faster than one by one.
  void complete();

  const Problem& problem_;
  Eigen::Index events_;
  Eigen::Index rows_;
  Eigen::MatrixXd matrix_;
  Eigen::VectorXd limits_;
  Eigen::VectorXd constant_;                     ///< the intercept's column, of length 1, or zeros
  std::vector<std::vector<Eigen::Index>> gaps_;  ///< per event, the columns of the rows that it lacks
  std::vector<Eigen::VectorXd> columns_;
  ColumnSet root_;
  double noise_ = 0;
  bool complete_ = false;
};

}  // namespace catkit
