// Factorisations of a covariance matrix that is given block by block.
#pragma once

#include <Eigen/Core>
#include <memory>
#include <optional>

#include "field/factor.hpp"
#include "field/strips.hpp"
#include "lanes/memory.hpp"

namespace infobound {

// The entries in rows [top, bottom) and columns [left, right). It may throw, to interrupt.
using Blocks = std::function<Eigen::MatrixXd(Index top, Index bottom, Index left, Index right)>;

// The Cholesky factor of a matrix that is zero more than `band` places off its diagonal; it is
// dense when band = size - 1. Null if a pivot falls below `least_pivot`.
std::unique_ptr<Sampler> banded_cholesky(const Blocks& blocks, Index size, Index band,
                                         double least_pivot);

// A pivoted Cholesky factor that leaves out no more than `tolerance` of any entry, plus
// independent noise of variance `nugget`. Null if that takes more than `most_rank` columns.
std::unique_ptr<FactorSampler> pivoted_cholesky(const Blocks& blocks, Eigen::VectorXd diagonal,
                                                double nugget, double tolerance, Index most_rank);

// A lower triangle in strips, kept within `band` of the diagonal, and filled out to whole strips
// with the identity.
class Triangle {
 public:
  Triangle(Index size, Index band);
  Triangle(Triangle&&) = default;
  Triangle& operator=(Triangle&&) = default;

  // Sets the rows from `top`, a multiple of kLanes, to a block that ends at their diagonal.
  void set(Index top, const Eigen::MatrixXd& block);
  // Factors rows [top, bottom), after the earlier ones. False if a pivot is below `least_pivot`.
  bool factor(Index top, Index bottom, double least_pivot);
  // A factor's entry.
  double operator()(Index row, Index column) const {
    const double stored = strips_[row / kLanes].columns[column][row % kLanes];
    return row == column ? 1 / stored : stored;
  }
  std::span<const Strip> strips() const { return strips_; }

 private:
  Index stored_from(Index strip) const;

  Index band_;
  Buffer<Real> packs_;
  std::vector<Strip> strips_;
};

// The relative entropy of N(shift, other) from N(0, base), for small matrices. Nothing unless both
// are surely conditioned better than `worst`, in the 1-norm.
std::optional<double> relative_entropy(const Eigen::MatrixXd& other, const Eigen::MatrixXd& base,
                                       std::span<const double> shift, double worst);

// The factor of some observations' covariance. One that earlier pivots decide to within the
// variance `tolerance` is given no weight.
//
// `with_field` holds their covariances with `count` values of a field, a row for each observation.
class Whitener {
 public:
  Whitener(const Eigen::MatrixXd& covariance, double tolerance);

  Index size() const { return spread_.rows(); }
  // A factor of the covariance, with one column for each pivot.
  const Eigen::MatrixXd& spread() const { return spread_; }
  // Writes a row for each value, which takes the observations to its conditional mean.
  void gain(const double* with_field, Index count, double* out) const;
  // Writes the variance of each value's conditional mean.
  void explained(const double* with_field, Index count, double* out) const;
  // Multiplies by the inverse covariance. `work` holds size() packs, rounded up to kLanes.
  void solve(Real* values, Real* work) const;

 private:
  // Whitens the pivots' values. If `and_back`, it leaves their weights instead, in reverse order.
  void solve(std::span<const Strip> group, bool and_back) const;
  // Calls use(first value, number of values, strip) for the whitened covariances.
  void whiten(const double* with_field, Index count, bool and_back,
              const std::function<void(Index, Index, const Real*)>& use) const;

  Eigen::MatrixXd spread_;
  std::vector<Index> pivots_;
  // The pivots' rows of the spread, and their transpose with rows and columns in reverse order.
  Triangle forward_, backward_;
};

}  // namespace infobound
