#include "catkit/validate/fit/gram.hpp"

#include <Eigen/Cholesky>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "catkit/base/text.hpp"
#include "catkit/validate/fit/least_squares.hpp"

namespace catkit {

using Eigen::Index;
using Eigen::VectorXd;

namespace {

void keep_best(std::vector<NextColumns>& list, std::size_t count) {
  std::ranges::sort(list, std::less<>{});
  if (list.size() > count) list.resize(count);
}

/// The lower triangle of `matrix` times its transpose.
Eigen::MatrixXd row_products(const Eigen::MatrixXd& matrix) {
  Eigen::MatrixXd result = Eigen::MatrixXd::Zero(matrix.rows(), matrix.rows());
  result.selfadjointView<Eigen::Lower>().rankUpdate(matrix);
  return result;
}

/// Ridge regression, through whichever of the two normal systems is smaller.
VectorXd shortest_weights(const Eigen::MatrixXd& columns, const VectorXd& target) {
  const bool wide = columns.cols() > columns.rows();
  Eigen::MatrixXd system = row_products(wide ? columns : Eigen::MatrixXd(columns.transpose()));
  system.diagonal().array() += 1e-6;  // the ridge, beside columns of length 1 at most
  VectorXd solved = wide ? target : columns.transpose() * target;
  Eigen::LLT<Eigen::MatrixXd>(system).solveInPlace(solved);
  return wide ? columns.transpose() * solved : solved;
}

}  // namespace

std::vector<double> row_scales(const Problem& problem, Weighting weighting) {
  std::vector<double> scales;
  for (const auto& row : problem.rows) {
    if (row.exercised()) scales.push_back(row.allowed);
  }
  const double usual = median_of(std::exchange(scales, {}));
  for (const auto& row : problem.rows) {
    const double least = weighting == Weighting::even ? usual : row.exercised() ? 0 : usual / 100;
    scales.push_back(std::max(row.allowed, least));
  }
  return scales;
}

Gram::Gram(const Problem& problem, Weighting weighting)
    : problem_(problem),
      events_(std::ssize(problem.events)),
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
    auto column = matrix_.col(j);
    const double* values = problem.events[j]->values.data();
    for (Index i = 0; i < rows_; ++i) column[i] = values[problem.rows[i].row] * inverse[i];
    for (Index i = std::isnan(column.sum()) ? 0 : rows_; i < rows_; ++i) {
      if (!std::isnan(column[i])) continue;
      column[i] = 0;
      gaps_[j].push_back(events_ + i);
    }
    if (2 * std::ssize(gaps_[j]) > rows_) gaps_[j].clear();  // or it would fit by saying nothing
    const double constant = constant_.dot(column);
    column -= constant * constant_;
    const double length = column.norm();
    root_.lengths[j] = length > independent * std::abs(constant) ? 1 : 0;
    column *= root_.lengths[j] > 0 ? 1 / length : 0;
    root_.overlaps[j] = column.dot(target);
  }
  root_.overlaps.tail(rows_) = target;
  root_.lengths.tail(rows_) -= constant_.cwiseAbs2();
  root_.squares = target.squaredNorm();
  noise_ = std::max(limits_.squaredNorm(), 1e-12 * root_.squares);
}

std::size_t Gram::room() const { return std::min<std::size_t>(4 * most_terms, rows_ * 3 / 4 + 1); }

ColumnSet Gram::weightiest(const std::vector<Index>& events, const std::vector<std::size_t>& aside,
                           std::size_t count) {
  auto kept = transformed(events, [](Index j) { return std::pair(1.0, j); });  // by share, the largest first
  while (kept.size() > count) {
    Eigen::MatrixXd favoured(rows_, std::ssize(kept));
    VectorXd favour(favoured.cols());
    for (Index k = 0; k < favoured.cols(); ++k) {
      favour[k] = std::sqrt(kept[k].first / kept[0].first);
      favoured.col(k) = favour[k] * matrix_.col(kept[k].second);
    }
    for (const auto row : aside) favoured.row(static_cast<Index>(row)).setZero();
    const auto weights = shortest_weights(favoured, root_.overlaps.tail(rows_));
    if (!weights.allFinite() || weights.squaredNorm() == 0) return with({.aside = aside});
    for (Index k = 0; k < favoured.cols(); ++k) kept[k].first = std::abs(weights[k]) * favour[k];
    std::ranges::sort(kept, std::greater{});
    kept.resize(std::max(count, kept.size() * 3 / 4));
  }
  auto selection = with({.aside = aside});
  for (const auto& [share, j] : kept) selection = with(std::move(selection), {&j, 1});
  return selection;
}

ColumnSet Gram::plainest(std::vector<Index> events, const std::vector<std::size_t>& aside) {
  std::vector<Index> firing(events_);
  for (const auto j : events) {
    const auto& values = problem_.events[j]->values;
    firing[j] =
        std::ranges::count_if(problem_.rows, [&](auto& row) { return values[row.row] > row.allowed; });
  }
  std::ranges::stable_sort(events, {}, [&](Index j) { return firing[j]; });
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
  // With many rows set aside this takes much of the time, so one pass subtracts four vectors.
  const auto part = [&](std::size_t k) { return (*selection.factor[k])[j] * *selection.factor[k]; };
  std::size_t k = 0;
  for (; k + 4 <= selection.factor.size(); k += 4)
    *direction -= part(k) + part(k + 1) + part(k + 2) + part(k + 3);
  for (; k < selection.factor.size(); ++k) *direction -= part(k);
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
  return transformed(std::span(gains).first(count), [&](const auto& each) {
    return NextColumns{selection.squares + each.first, {each.second}};
  });
}

void Gram::offer_pair(const ColumnSet& selection, Index j, Index end, std::size_t count,
                      std::vector<NextColumns>& best) const {
  const double length = selection.lengths[j];
  if (length < independent) return;
  const double along = selection.overlaps[j] / length;
  const double alone = selection.squares - along * selection.overlaps[j];
  const double bar = best.size() < count ? selection.squares : best.back().squares;
  Eigen::ArrayXd shared = columns_[j].head(end);
  for (const auto& earlier : selection.factor) shared -= (*earlier)[j] * earlier->head(end).array();
  const auto overlaps = (selection.overlaps.head(end).array() - along * shared).square();
  const auto lengths =
      (selection.lengths.head(end).array() - shared.square() * (1 / length)).max(independent);
  // Few partners beat the bar, and this test of them needs no division.
  if (!((overlaps - (alone - bar) * lengths).maxCoeff() > 0)) return;
  const Eigen::ArrayXd gains = overlaps / lengths;
  const auto partner = std::ranges::max_element(gains) - gains.begin();
  best.push_back({alone - gains[partner], {partner, j}});
  keep_best(best, count);
}

std::vector<NextColumns> Gram::best_pairs(const ColumnSet& selection, std::size_t count) {
  complete();
  std::vector<NextColumns> best;
  for (Index j = 1; j < events_; ++j) offer_pair(selection, j, j, count, best);
  return best;
}

std::vector<NextColumns> Gram::best_triples(const std::vector<NextColumns>& pairs, std::size_t count) {
  std::vector<NextColumns> triples;
  const auto add_triples = [&](Index first, std::vector<NextColumns> rests) {
    for (auto& next : rests) {
      next.columns.push_back(first);
      std::ranges::sort(next.columns);
      if (std::ranges::count(triples, next.columns, &NextColumns::columns) == 0) triples.push_back(next);
    }
    keep_best(triples, count);
  };
  std::set<Index> leaders;
  for (const auto& list : {pairs, best_singles(root_, 0, count)}) {
    for (const auto& next : list) leaders.insert(next.columns.begin(), next.columns.end());
  }
  for (const auto first : leaders) add_triples(first, best_pairs(with(root_, {&first, 1}), 2));
  // Once the target is projected out, three events that give it lie in a plane. So two of them are within 60
  // degrees of each other, and only such pairs need a third. The limit is a little wider, for noise.
  const VectorXd along = root_.overlaps.head(events_) / std::sqrt(root_.squares);
  for (Index first = 1; first < events_ && events_ <= most_for_all_triples; ++first) {
    std::optional<ColumnSet> selection;
    std::vector<NextColumns> rests;
    for (Index j = 0; j < first; ++j) {
      const double shared = columns_[first][j] - along[first] * along[j];
      if (shared * shared <= 0.2 * (1 - along[first] * along[first]) * (1 - along[j] * along[j])) continue;
      if (!selection) selection = with(root_, {&first, 1});
      offer_pair(*selection, j, events_, 2, rests);
    }
    add_triples(first, std::move(rests));
  }
  return triples;
}

std::vector<ColumnSet> Gram::widen(const std::vector<ColumnSet>& beam, std::size_t most_aside,
                                   std::size_t width) {
  std::vector<NextColumns> ways;
  for (Index parent = 0; parent < std::ssize(beam); ++parent) {
    for (const auto& next : best_singles(beam[parent], most_aside, width == 1 ? 1 : 4 * width)) {
      ways.push_back({next.squares, {next.columns[0], parent}});
    }
  }
  std::ranges::sort(ways, std::less<>{});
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
      auto proposal = proposal_of(transformed(kept, [&](Index a) { return chosen[a]; }));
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
