#include "catkit/validate/fit/refit.hpp"

#include <algorithm>
#include <cmath>

#include "catkit/validate/fit/fraction.hpp"
#include "catkit/validate/fit/least_squares.hpp"

namespace catkit {
namespace {

/// The proposal's events on the rows that can be used, each row times the weight that it has in the fit.
struct WeightedRows {
  Eigen::MatrixXd events;
  Eigen::VectorXd target;
};

/// Iterates towards rows in units of their tolerance, where a row that is far off has lost its weight.
WeightedRows robust_rows(const Problem& problem, const Proposal& proposal, std::span<const double> scales) {
  constexpr int rounds = 4;
  const bool intercept = problem.intercept && (problem.own_overhead > 0 ||
                                               std::ranges::any_of(proposal.events, [&](std::size_t event) {
                                                 return problem.events[event]->lowest > 0;
                                               }));
  const auto count = std::ssize(problem.rows);
  WeightedRows raw{Eigen::MatrixXd::Zero(count, std::ssize(proposal.events)), Eigen::VectorXd::Zero(count)};
  Eigen::VectorXd row_weight(count);
  Eigen::VectorXd ones = Eigen::VectorXd::Zero(count);  // the intercept's column
  for (Eigen::Index i = 0; i < count; ++i) {
    const auto& row = problem.rows[i];
    row_weight[i] = 1 / scales[i];
    const auto usable = [&](std::size_t event) {
      return is_usable(*problem.events[event], row.row, row.allowed);
    };
    if (!std::ranges::all_of(proposal.events, usable)) continue;
    raw.target[i] = row.expected;
    ones[i] = intercept ? 1 : 0;
    for (Eigen::Index j = 0; j < raw.events.cols(); ++j) {
      raw.events(i, j) = problem.events[proposal.events[j]]->values[row.row];
    }
  }
  for (const auto row : proposal.aside) row_weight[static_cast<Eigen::Index>(row)] = 0;

  auto rows = raw;
  for (int round = 0;; ++round) {
    const Eigen::VectorXd constant = ones.cwiseProduct(row_weight).normalized();
    const auto weighted = [&](const Eigen::Ref<const Eigen::VectorXd>& column) {
      return (column.cwiseProduct(row_weight) - constant.dot(column.cwiseProduct(row_weight)) * constant)
          .eval();
    };
    rows.target = weighted(raw.target);
    for (Eigen::Index j = 0; j < raw.events.cols(); ++j) rows.events.col(j) = weighted(raw.events.col(j));
    if (round == rounds) return rows;
    const Eigen::VectorXd weights = LeastSquares(rows.events, rows.target).weights();
    Eigen::VectorXd excess = raw.events * weights - raw.target;
    if (const double sum = constant.dot(row_weight); sum > 0)
      excess -= constant.dot(excess.cwiseProduct(row_weight)) / sum * ones;
    const Eigen::VectorXd gross = raw.events.cwiseAbs() * weights.cwiseAbs();
    for (Eigen::Index i = 0; i < count; ++i) {
      // Where large terms cancel, their noise and the first estimate's error are both large beside the
      // target.
      const double cancelled = std::max(0.0, gross[i] - std::abs(raw.target[i] + excess[i]));
      const auto& row = problem.rows[i];
      const double scale =
          std::max(row.allowed + 1e-3 * cancelled, row.expected > row.allowed ? 0 : 1e-3 * scales[i]);
      row_weight[i] = 1 / std::sqrt(scale * scale + excess[i] * excess[i]);  // Cauchy's weights
    }
  }
}

double to_four_digits(double value) {
  const double unit = std::pow(10.0, 3 - std::floor(std::log10(std::abs(value))));
  return std::round(value * unit) / unit;
}

/// Fixes one weight at a time, so that each gains from the precision of those before. A term is dropped if
/// no row would move by more than `slack` tolerances without it.
std::vector<WeightedEvent> snap(const WeightedRows& rows, const Proposal& proposal, double slack) {
  LeastSquares fit(rows.events, rows.target);
  const auto active = static_cast<double>((rows.events.array() != 0).rowwise().any().count());
  const double deviation = std::sqrt(fit.squares() / std::max(1.0, active - static_cast<double>(fit.size())));
  // How far a weight can move, with the free ones following, before some row moves by its tolerance.
  const auto reach = [&](Eigen::Index j) {
    return 1 / (rows.events * fit.response(j)).cwiseAbs().maxCoeff();
  };
  std::vector<Eigen::Index> free(fit.size());
  for (Eigen::Index j = 0; j < fit.size(); ++j) free[j] = j;
  const auto price = [&](Eigen::Index j) { return fit.price(j, 0); };
  while (!free.empty()) {
    const auto j = *std::ranges::min_element(free, {}, price);
    if (std::abs(fit.weights()[j]) > slack * reach(j)) break;
    fit.fix(j, 0);
    std::erase(free, j);
  }

  std::vector<WeightedEvent> terms;
  while (!free.empty()) {
    const auto j = *std::ranges::max_element(free, {}, price);
    const double estimate = fit.weights()[j];
    std::erase(free, j);
    if (!std::isnormal(estimate)) continue;
    const double room = reach(j);
    const double error = deviation * std::sqrt(fit.variance(j)) + 0.02 * std::min(room, std::abs(estimate));
    const double weight = simple_fraction(estimate, error, room).value_or(to_four_digits(estimate));
    fit.fix(j, weight);
    if (std::isnormal(weight)) terms.push_back({proposal.events[j], weight});
  }
  return terms;
}

/// The weight of one event by the median of its ratios, which many wild rows cannot move.
std::optional<double> median_weight(const Problem& problem, const ObservedEvent& event) {
  std::vector<double> ratios;
  for (const auto& row : problem.rows) {
    if (row.exercised() && event.values[row.row] > 0) ratios.push_back(row.expected / event.values[row.row]);
  }
  if (ratios.empty()) return std::nullopt;
  const double ratio = median_of(std::move(ratios));
  return simple_fraction(ratio, 0, ratio * problem.quantity->tolerance.relative);
}

}  // namespace

std::optional<Candidate> refit(const Problem& problem, const Proposal& proposal,
                               std::span<const double> scales) {
  const auto rows = robust_rows(problem, proposal, scales);
  std::optional<Candidate> best;
  for (const double slack : {1.0, 0.2}) {
    auto terms = snap(rows, proposal, slack);
    const bool all_kept = terms.size() == proposal.events.size();
    if (!terms.empty() && terms.size() <= most_terms) {
      auto candidate = assess(problem, std::move(terms));
      if (!best || is_better(candidate, *best)) best = std::move(candidate);
    }
    if (all_kept || (best && best->proven)) break;
  }
  if (proposal.events.size() != 1 || (best && best->faults.empty())) return best;
  if (const auto weight = median_weight(problem, *problem.events[proposal.events[0]])) {
    auto candidate = assess(problem, {{proposal.events[0], *weight}});
    if (!best || is_better(candidate, *best)) best = std::move(candidate);
  }
  return best;
}

}  // namespace catkit
