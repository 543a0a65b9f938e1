#include "field/likelihood.hpp"

#include <Eigen/Eigenvalues>
#include <limits>
#include <numbers>

namespace infobound {

NuggetProfile::NuggetProfile(const Eigen::MatrixXd& correlation, const Eigen::VectorXd& values) {
  const Index n = values.size();
  check(n > 1 && correlation.rows() == n && correlation.cols() == n,
        "the correlation matrix does not match the values");
  const Eigen::Tridiagonalization<Eigen::MatrixXd> reduced(correlation);
  diagonal_ = reduced.diagonal();
  below_ = reduced.subDiagonal();
  ones_ = reduced.matrixQ().transpose() * Eigen::VectorXd::Ones(n);
  values_ = reduced.matrixQ().transpose() * values;
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> spectrum;
  spectrum.computeFromTridiagonal(diagonal_, below_, Eigen::EigenvaluesOnly);
  least_eigenvalue_ = spectrum.eigenvalues().minCoeff();
  greatest_eigenvalue_ = spectrum.eigenvalues().maxCoeff();
}

NuggetProfile::Fit NuggetProfile::operator()(double share) const {
  constexpr double kWorstCondition = 1e11;
  const auto mixed = [&](double entry) { return (1 - share) * entry + share; };
  if (!(mixed(least_eigenvalue_) * kWorstCondition > mixed(greatest_eigenvalue_)))
    return {-std::numeric_limits<double>::infinity(), 0, 0};

  // An LDL' factorisation, with a running weighted regression of the values on the ones.
  double pivot = 1, one = 0, value = 0, log_determinant = 0, weight = 0, mean = 0, squares = 0;
  for (Index i = 0; i < values_.size(); ++i) {
    const double link = i ? (1 - share) * below_[i - 1] : 0, multiplier = link / pivot;
    pivot = mixed(diagonal_[i]) - multiplier * link;
    one = ones_[i] - multiplier * one;
    value = values_[i] - multiplier * value;
    log_determinant += std::log(pivot);
    const double residual = value - mean * one, grown = weight + one * one / pivot;
    squares += residual * residual / pivot * (grown > 0 ? weight / grown : 1);
    if (grown > 0) mean += one * residual / pivot / grown;
    weight = grown;
  }
  const double n = double(values_.size()), sill = squares / n;
  return {-0.5 * (n * (std::log(2 * std::numbers::pi * sill) + 1) + log_determinant), mean, sill};
}

}  // namespace infobound
