#pragma once

#include "lanes/check.hpp"
#include "lanes/eigen.hpp"

namespace infobound {

// The Gaussian likelihood of data with one correlation matrix, as a function of the nugget.
// One reduction to tridiagonal form makes each nugget cost O(n).
class NuggetProfile {
 public:
  NuggetProfile(const Eigen::MatrixXd& correlation, const Eigen::VectorXd& values);

  struct Fit {
    double log_likelihood, mean, sill;  // the sill is the variance plus the nugget
  };
  // The best mean and sill when the nugget is this share of the sill. The likelihood is -infinity
  // where the matrix is too near singular to resolve it.
  Fit operator()(double share) const;

 private:
  Eigen::VectorXd diagonal_, below_, ones_, values_;
  double least_eigenvalue_, greatest_eigenvalue_;
};

}  // namespace infobound
