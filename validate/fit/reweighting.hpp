// FOCUSS: iteratively reweighted minimum-norm solutions over all events at once. It finds large counts that
// cancel, where forward selection cannot.
#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <vector>

namespace catkit {

/// The `count` columns that matter most, largest share first. Solves for the shortest weights that give the
/// target, again and again, each time favouring the columns that had large ones and dropping the least.
std::vector<Eigen::Index> weightiest_columns(const Eigen::MatrixXd& columns, const Eigen::VectorXd& target,
                                             std::size_t count);

/// The lower triangle of `matrix` times its transpose.
Eigen::MatrixXd row_products(const Eigen::MatrixXd& matrix);

}  // namespace catkit
