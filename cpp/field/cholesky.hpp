// Factorisations of a covariance matrix that is given block by block.
#pragma once

#include <memory>

#include "field/factor.hpp"
#include "lanes/eigen.hpp"

namespace infobound {

// The entries in rows [top, bottom) and columns [left, right). It may throw, to interrupt.
using Blocks = std::function<Eigen::MatrixXd(Index top, Index bottom, Index left, Index right)>;

// The Cholesky factor of a matrix that is zero more than `band` places off its diagonal; it is
// dense when band = size - 1. Null if a pivot falls below `least_pivot`.
std::unique_ptr<FactorSampler> banded_cholesky(const Blocks& blocks, Index size, Index band,
                                               double least_pivot);

// A pivoted Cholesky factor that leaves out no more than `tolerance` of any entry, plus
// independent noise of variance `nugget`. Null if that takes more than `most_rank` columns.
std::unique_ptr<FactorSampler> pivoted_cholesky(const Blocks& blocks, Eigen::VectorXd diagonal,
                                                double nugget, double tolerance, Index most_rank);

// For observations with this covariance, and `with_field` as their covariance with a field.
struct Whitening {
  Eigen::MatrixXd spread;  // a factor of the covariance, with one column for each pivot
  Eigen::MatrixXd gain;    // takes the observations to the field's conditional mean
};
// An observation that earlier pivots decide to within the variance `tolerance` gets no gain.
Whitening whiten(const Eigen::MatrixXd& covariance, const Eigen::MatrixXd& with_field,
                 double tolerance);

}  // namespace infobound
