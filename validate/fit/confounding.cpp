#include "catkit/validate/fit/confounding.hpp"

#include "catkit/validate/fit/least_squares.hpp"

namespace catkit {

std::vector<std::string> confounded_terms(const Observations& observations, std::span<const Term> terms,
                                          const Judgement& judgement) {
  // Each term's part on each row, in tolerances.
  Eigen::MatrixXd parts = Eigen::MatrixXd::Zero(std::ssize(judgement.rows), std::ssize(terms));
  for (Eigen::Index j = 0; j < parts.cols(); ++j) {
    const auto& values = find_event(observations, terms[j].name)->values;
    for (Eigen::Index i = 0; i < parts.rows(); ++i) {
      const auto& row = judgement.rows[i];
      if (row.core && row.outcome == Outcome::agrees)
        parts(i, j) = terms[j].weight * values[row.row] / row.allowed;
    }
  }
  const LeastSquares none(parts.transpose().lazyProduct(parts), Eigen::VectorXd::Zero(parts.cols()), 0);
  std::vector<std::string> names;
  for (Eigen::Index j = 0; j < parts.cols(); ++j) {
    const Eigen::VectorXd moves = none.response(j);
    const Eigen::VectorXd rest = parts.lazyProduct(moves);
    if (parts.col(j).lpNorm<Eigen::Infinity>() > 1 && rest.lpNorm<Eigen::Infinity>() <= 1)
      names.push_back(terms[j].name);
  }
  return names;
}

}  // namespace catkit
