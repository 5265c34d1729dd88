#include "catkit/validate/fit/gram.hpp"

#include <cmath>
#include <set>
#include <utility>

#include "catkit/validate/fit/least_squares.hpp"
#include "catkit/validate/fit/reweighting.hpp"

namespace catkit {

using Eigen::Index;
using Eigen::VectorXd;

void keep_best(std::vector<NextColumns>& list, std::size_t count) {
  std::ranges::sort(list, std::less<>{});
  if (list.size() > count) list.resize(count);
}

Gram::Gram(const Problem& problem, Weighting weighting)
    : events_(std::ssize(problem.events)),
      rows_(std::ssize(problem.rows)),
      matrix_(rows_, events_),
      limits_(rows_),
      gaps_(events_),
      columns_(events_ + rows_) {
  const auto scales = row_scales(problem, weighting);
  VectorXd inverse(rows_);
  VectorXd target(rows_);
  for (Index i = 0; i < rows_; ++i) {
    inverse[i] = 1 / scales[i];
    target[i] = problem.rows[i].expected * inverse[i];
    limits_[i] = problem.rows[i].allowed * inverse[i];
  }
  constant_ = problem.intercept ? inverse.normalized() : VectorXd::Zero(rows_).eval();
  target -= constant_.dot(target) * constant_;
  root_ = {.overlaps = VectorXd(events_ + rows_), .lengths = VectorXd::Ones(events_ + rows_)};
  for (Index j = 0; j < events_; ++j) {
    const auto& values = problem.events[j]->values;
    for (Index i = 0; i < rows_; ++i) {
      const double value = values[problem.rows[i].row];
      matrix_(i, j) = std::isnan(value) ? 0 : value * inverse[i];
      if (std::isnan(value)) gaps_[j].push_back(events_ + i);
    }
    if (2 * std::ssize(gaps_[j]) > rows_) gaps_[j].clear();  // or it would fit by saying nothing
    const double whole = matrix_.col(j).norm();
    firing_.push_back((matrix_.col(j).array() > 1e-4 * whole).count());
    matrix_.col(j) -= constant_.dot(matrix_.col(j)) * constant_;
    if (matrix_.col(j).norm() < independent * whole) matrix_.col(j).setZero();
    const double length = matrix_.col(j).norm();
    if (length > 0) matrix_.col(j) *= 1 / length;
    root_.lengths[j] = length > 0 ? 1 : 0;
    root_.overlaps[j] = matrix_.col(j).dot(target);
  }
  root_.overlaps.tail(rows_) = target;
  root_.lengths.tail(rows_) -= constant_.cwiseAbs2();
  root_.squares = target.squaredNorm();
  noise_ = std::max(limits_.squaredNorm(), 1e-12 * root_.squares);
}

std::size_t Gram::room() const {
  constexpr std::size_t deepest = 48;
  return std::min<std::size_t>(deepest, rows_ * 3 / 4 + 1);
}

ColumnSet Gram::weightiest(const std::vector<Index>& events, const std::vector<std::size_t>& aside,
                           std::size_t count) {
  Eigen::MatrixXd columns(rows_, std::ssize(events));
  for (Index k = 0; k < columns.cols(); ++k) columns.col(k) = matrix_.col(events[k]);
  for (const auto row : aside) columns.row(static_cast<Index>(row)).setZero();
  auto chosen = weightiest_columns(columns, root_.overlaps.tail(rows_), count);
  for (auto& k : chosen) k = events[k];
  return with(with({.aside = aside}), chosen);
}

ColumnSet Gram::plainest(std::vector<Index> events, const std::vector<std::size_t>& aside) {
  std::ranges::stable_sort(events, {}, [&](Index j) { return firing_[j]; });
  auto selection = with({.aside = aside});
  for (const auto j : events) {
    if (selection.lengths[j] > alike && selection.chosen.size() < room())
      selection = with(std::move(selection), {&j, 1});
  }
  return selection;
}

ColumnSet Gram::deepened(ColumnSet selection, std::size_t size) {
  while (selection.chosen.size() < size) {
    const auto next = best_singles(selection, 0, 1);
    const bool marked = !next.empty() && next[0].squares < 0.75 * selection.squares - 1e-6 * noise_;
    if (next.empty() || (fits(selection) && !marked)) break;
    selection = with(std::move(selection), next[0].columns);
  }
  return selection;
}

bool Gram::fits(const ColumnSet& selection) const {
  return (selection.overlaps.tail(rows_).array().abs() <= limits_.array() + 0.02).all();
}

void Gram::add(ColumnSet& selection, Index j) {
  if (selection.lengths[j] < independent) return;
  auto direction = std::make_shared<VectorXd>(column(j));
  for (const auto& earlier : selection.factor) *direction -= (*earlier)[j] * *earlier;
  const double length = std::sqrt(selection.lengths[j]);
  const double along = selection.overlaps[j] / length;
  *direction *= 1 / length;
  selection.overlaps -= along * *direction;
  selection.lengths -= direction->cwiseAbs2();
  selection.lengths[j] = 0;
  selection.squares = selection.overlaps.tail(rows_).squaredNorm();
  selection.chosen.push_back(j);
  selection.factor.push_back(std::move(direction));
}

ColumnSet Gram::with(ColumnSet selection, std::span<const Index> columns) {
  for (const auto j : columns) {
    if (j < events_ && selection.lengths[j] >= independent) {
      for (const auto row : gaps_[j]) add(selection, row);
    }
    add(selection, j);
  }
  return selection;
}

double Gram::gain(const ColumnSet& selection, Index j) const {
  double overlap = selection.overlaps[j];
  double length = selection.lengths[j];
  if (j >= events_ || gaps_[j].empty()) return overlap * overlap / length;
  // The rows are set aside as if they were orthogonal, and are charged the mean square of the others.
  double squares = selection.squares;
  double rest = static_cast<double>(rows_) - static_cast<double>(selection.chosen.size());
  const double before = rest;
  for (const auto row : gaps_[j]) {
    if (selection.lengths[row] < alike) continue;
    double cross = matrix_(row - events_, j);
    for (const auto& earlier : selection.factor) cross -= (*earlier)[j] * (*earlier)[row];
    squares -= selection.overlaps[row] * selection.overlaps[row] / selection.lengths[row];
    overlap -= cross * selection.overlaps[row] / selection.lengths[row];
    length -= cross * cross / selection.lengths[row];
    --rest;
  }
  if (length > alike * selection.lengths[j]) squares -= overlap * overlap / length;
  return rest < 2 ? 0 : selection.squares - std::abs(squares) * before / rest;
}

ColumnSet Gram::with(const Proposal& proposal) {
  std::vector<Index> columns(proposal.events.begin(), proposal.events.end());
  for (const auto row : proposal.aside) columns.push_back(events_ + static_cast<Index>(row));
  return with(root_, columns);
}

std::vector<NextColumns> Gram::best_singles(const ColumnSet& selection, std::size_t most_aside,
                                            std::size_t count) const {
  const auto aside = std::ranges::count_if(selection.chosen, [&](Index j) { return j >= events_; });
  const Index columns = static_cast<std::size_t>(aside) < most_aside ? events_ + rows_ : events_;
  std::vector<std::pair<double, Index>> gains;
  gains.reserve(columns);
  for (Index j = 0; j < columns; ++j) {
    if (selection.lengths[j] < independent) continue;
    gains.emplace_back(-gain(selection, j), j);
  }
  count = std::min(count, gains.size());
  std::partial_sort(gains.begin(), gains.begin() + static_cast<Index>(count), gains.end());
  std::vector<NextColumns> result;
  result.reserve(count);
  for (const auto& [change, j] : std::span(gains).first(count))
    result.push_back({selection.squares + change, {j}});
  return result;
}

std::vector<NextColumns> Gram::best_pairs(const ColumnSet& selection, Index end, std::size_t count) {
  complete();
  std::vector<NextColumns> result;
  double bar = 0;
  VectorXd cross(events_);
  Eigen::ArrayXd gains(events_);
  for (Index j = 1; j < end; ++j) {
    const double length = selection.lengths[j];
    if (length < independent) continue;
    const double along = selection.overlaps[j] / length;
    cross.head(j) = columns_[j].head(j);
    for (const auto& earlier : selection.factor) cross.head(j) -= (*earlier)[j] * earlier->head(j);
    const auto shared = cross.head(j).array();
    gains.head(j) = (selection.overlaps.head(j).array() - along * shared).square() /
                    (selection.lengths.head(j).array() - shared.square() * (1 / length)).max(independent);
    const double most = gains.head(j).maxCoeff();
    const double gain = most + along * selection.overlaps[j];
    if (!(gain > bar)) continue;
    result.push_back(
        {selection.squares - gain, {std::find(gains.data(), gains.data() + j, most) - gains.data(), j}});
    keep_best(result, count);
    if (result.size() == count) bar = selection.squares - result.back().squares;
  }
  return result;
}

std::vector<ColumnSet> Gram::widen(const std::vector<ColumnSet>& beam, std::size_t most_aside,
                                   std::size_t width) {
  std::vector<NextColumns> ways;
  for (Index parent = 0; parent < std::ssize(beam); ++parent) {
    for (const auto& next : best_singles(beam[parent], most_aside, width == 1 ? 1 : 4 * width)) {
      ways.push_back({next.squares, {next.columns[0], parent}});
    }
  }
  keep_best(ways, ways.size());
  std::vector<ColumnSet> children;
  for (const auto& way : ways) {
    const auto& parent = beam[way.columns[1]];
    const auto j = way.columns[0];
    const auto spans = [&](const ColumnSet& child) {
      const auto within = [&](Index column) { return child.lengths[column] < independent; };
      return child.lengths[j] < alike * parent.lengths[j] && std::ranges::all_of(parent.chosen, within);
    };
    if (std::ranges::any_of(children, spans)) continue;
    children.push_back(with(parent, {&j, 1}));
    if (children.size() == width) break;
  }
  return children;
}

std::vector<Proposal> Gram::prune(const ColumnSet& selection) {
  const auto& chosen = selection.chosen;
  const auto size = std::ssize(chosen);
  Eigen::MatrixXd gram(size, size);
  VectorXd moments(size);
  for (Index a = 0; a < size; ++a) {
    moments[a] = root_.overlaps[chosen[a]];
    for (Index b = 0; b < size; ++b) gram(b, a) = column(chosen[a])[chosen[b]];
  }
  LeastSquares fit(std::move(gram), moments, root_.squares);
  std::set<Index> kept;
  for (Index a = 0; a < size; ++a) kept.insert(a);
  std::vector<Proposal> result;
  // Beyond this, rows are off by a tenth on average: only the first such set is of interest, as the
  // nearest.
  const double hopeless = std::max(noise_, root_.squares / 100);
  while (!kept.empty() && (result.empty() || fit.squares() < hopeless)) {
    const auto cheapest = *std::ranges::min_element(kept, {}, [&](Index a) { return fit.price(a, 0); });
    if (fit.price(cheapest, 0) > 0.25 * fit.squares() + std::min(0.5, 0.05 * noise_)) {
      std::vector<Index> columns;
      columns.reserve(kept.size());
      for (const auto a : kept) columns.push_back(chosen[a]);
      auto proposal = proposal_of(columns);
      if (!proposal.events.empty() && proposal.events.size() <= most_terms + 2) result.push_back(proposal);
    }
    fit.fix(cheapest, 0);
    kept.erase(cheapest);
  }
  return result;
}

Proposal Gram::proposal_of(std::vector<Index> columns) const {
  std::ranges::sort(columns);
  Proposal proposal;
  for (const auto j : columns)
    (j < events_ ? proposal.events : proposal.aside).push_back(j < events_ ? j : j - events_);
  return proposal;
}

const VectorXd& Gram::column(Index j) {
  auto& column = columns_[j];
  if (column.size() > 0) return column;
  column = VectorXd::Zero(events_ + rows_);
  if (j < events_) {
    column.head(events_).noalias() = matrix_.transpose() * matrix_.col(j);
    column.tail(rows_) = matrix_.col(j);
  } else {
    for (Index k = 0; k < events_; ++k) column[k] = matrix_(j - events_, k);
    column.tail(rows_) = -constant_[j - events_] * constant_;
    column[j] += 1;
  }
  return column;
}

void Gram::complete() {
  if (std::exchange(complete_, true)) return;
  const auto gram = row_products(matrix_.transpose());
  for (Index j = 0; j < events_; ++j) {
    columns_[j].resize(events_ + rows_);
    for (Index k = 0; k < events_; ++k) columns_[j][k] = k < j ? gram(j, k) : gram(k, j);
    columns_[j].tail(rows_) = matrix_.col(j);
  }
}

}  // namespace catkit
