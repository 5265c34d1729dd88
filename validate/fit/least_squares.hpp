// A small least-squares fit in which weights are fixed one at a time, and the others follow.
#pragma once

#include <Eigen/Core>
#include <algorithm>

namespace catkit {

class LeastSquares {
 public:
  /// From the normal equations; `total` is the target's sum of squares.
  LeastSquares(Eigen::MatrixXd gram, const Eigen::VectorXd& moments, double total)
      : inverse_(std::move(gram)), weights_(Eigen::VectorXd::Zero(moments.size())) {
    // The ridge keeps dependent columns solvable: they get a huge variance, and so are the first to go.
    inverse_.diagonal().array() = inverse_.diagonal().array() * (1 + 1e-12) + 1e-150;
    for (Eigen::Index j = 0; j < size(); ++j) sweep(j);
    inverse_ *= -1;
    for (Eigen::Index j = 0; j < size(); ++j) weights_ += moments[j] * inverse_.col(j);
    squares_ = std::max(0.0, total - weights_.dot(moments));
  }

  LeastSquares(const Eigen::MatrixXd& columns, const Eigen::VectorXd& target)
      : LeastSquares(columns.transpose().lazyProduct(columns), columns.transpose() * target,
                     target.squaredNorm()) {}

  [[nodiscard]] Eigen::Index size() const { return weights_.size(); }
  [[nodiscard]] const Eigen::VectorXd& weights() const { return weights_; }
  /// The sum of squared residuals.
  [[nodiscard]] double squares() const { return squares_; }
  /// Of a free weight, if residuals have variance 1.
  [[nodiscard]] double variance(Eigen::Index j) const { return std::max(inverse_(j, j), 1e-300); }
  /// How far each weight moves when weight `j` is moved by 1.
  [[nodiscard]] Eigen::VectorXd response(Eigen::Index j) const { return inverse_.col(j) / variance(j); }
  /// What fixing weight `j` at `value` would add to squares().
  [[nodiscard]] double price(Eigen::Index j, double value) const {
    return (weights_[j] - value) * (weights_[j] - value) / variance(j);
  }

  void fix(Eigen::Index j, double value) {
    squares_ += price(j, value);
    const Eigen::VectorXd moves = response(j);
    const Eigen::VectorXd column = inverse_.col(j);
    weights_ += (value - weights_[j]) * moves;
    weights_[j] = value;
    for (Eigen::Index i = 0; i < size(); ++i) {
      if (moves[i] != 0) inverse_.col(i) -= moves[i] * column;
    }
    inverse_.col(j).setZero();
    inverse_.row(j).setZero();
  }

 private:
  /// Sweeping every pivot of a symmetric matrix leaves the negative of its inverse.
  void sweep(Eigen::Index j) {
    const double pivot = std::max(inverse_(j, j), 1e-150);
    const Eigen::VectorXd column = inverse_.col(j);
    for (Eigen::Index i = 0; i < size(); ++i) inverse_.col(i) -= column[i] / pivot * column;
    for (Eigen::Index i = 0; i < size(); ++i) inverse_(i, j) = inverse_(j, i) = column[i] / pivot;
    inverse_(j, j) = -1 / pivot;
  }

  Eigen::MatrixXd inverse_;
  Eigen::VectorXd weights_;
  double squares_ = 0;
};

}  // namespace catkit
