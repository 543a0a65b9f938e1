#pragma once

#include <span>
#include <vector>

#include "field/correlation.hpp"
#include "lanes/eigen.hpp"
#include "lanes/memory.hpp"

namespace infobound {

inline constexpr int kMostSlots = 32;
using Small = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kMostSlots>;
using SmallMatrix =
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, 0, kMostSlots, kMostSlots>;

// A covariance model. Its numbers lie in slots: for each term, the log of its variance, the logs of
// three lengths, and three angles in radians; and last, u for the nugget kNuggetUnit (e^u - 1),
// which can reach zero and yet is searched by ratios when it is large.
struct CovarianceModel {
  static constexpr Index kTermSlots = 7;
  static constexpr double kNuggetUnit = 0.05;

  // A parameter moves `count` neighbouring slots together. The limits are on the first.
  struct Free {
    Index slot, count;
    double low, high;
  };

  std::vector<Correlation> terms;
  std::vector<Free> free;
  bool scaled;      // the whole covariance has a free factor, which is profiled out
  bool restricted;  // REML

  Index slots() const { return kTermSlots * length(terms) + 1; }
};

// The Gaussian likelihood of `size` values about a linear trend, for one data set in each lane.
class Likelihood {
 public:
  Likelihood(const CovarianceModel& model, Index size, Index trend_terms);

  // A site is three coordinates and then the trend's terms. `rows` picks the sites.
  void load(int lane, const double* sites, const Id* rows, const double* values);
  void evaluate(std::span<const Small, kLanes> slots, bool with_slopes);

  // The log-likelihood is minus infinity where the covariance is too near singular.
  struct Point {
    double log_likelihood, scale;
    Small trend;
    // By the free parameters. The average information stands in for minus the Hessian.
    Small gradient;
    SmallMatrix information;
  };
  Point result(int lane) const;

 private:
  void place(std::span<const Small, kLanes> slots);
  void fill();
  void eliminate();
  void differentiate();
  Real* row(Index i) { return front_.data() + i * (i + 1) / 2; }
  const Real* row(Index i) const { return front_.data() + i * (i + 1) / 2; }

  const CovarianceModel& model_;
  // The front's rows are the covariance, the trend's terms, the values, and the identity.
  Index size_, values_at_, identity_at_;
  bool with_slopes_ = false;
  std::vector<Place> places_, scaled_, moved_;  // moved_: how each free parameter moves scaled_
  std::vector<Real> sides_, variances_, pushes_, gradient_, information_;
  Buffer<Real> front_;
  Real nugget_, squares_, scale_;
};

}  // namespace infobound
