#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "field/correlation.hpp"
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
  // If not zero, the free parameters are a length and the nugget, and the likelihood has a ridge
  // on which the nugget times this power of the length stays the same.
  double ridge_power;

  Index slots() const { return kTermSlots * length(terms) + 1; }
};

// The Gaussian likelihood of `size` values about a linear trend, for one data set in each lane.
//
// Or else for one `alone`, which suits a few large problems. Then every lane holds the same
// vectors and results, and a pack of the matrix holds kLanes of its rows.
class Likelihood {
 public:
  Likelihood(const CovarianceModel& model, Index size, Index trend_terms, bool alone);

  // The data sets that it holds.
  int lanes() const { return alone_ ? 1 : kLanes; }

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

  // A strip is the rows that share packs. These are named by the first of them, `top`.
  Index height() const { return alone_ ? kLanes : 1; }
  Index offset(Index top) const { return top * (top + height()) / (alone_ ? 2 * kLanes : 2); }
  Real* strip(Index top) { return front_.data() + offset(top); }
  Real at(Index i, Index j) const;
  void put(Index i, Index j, Real value);
  // A vector's entries for a strip's rows, and the reverse, which leaves a `total` to be taken.
  template <class Entry>
  Real across(Index top, const Entry& entry) const;
  Place across(Index top, const Place* places) const;
  void add_across(Index top, Real values, Real* vector) const;
  Real total(Real parts) const { return alone_ ? sum(parts) : parts; }
  // `value` in a strip's rows that come after row j, and zero in the others.
  Real after(Index j, Index top, Real value) const;

  const CovarianceModel& model_;
  bool alone_;
  // The front's rows are the covariance, the trend's terms, the values, and the identity. The
  // trend and the identity each start a strip.
  Index size_, trend_at_, values_at_, identity_at_;
  bool with_slopes_ = false;
  std::vector<Place> places_, scaled_, moved_;  // moved_: how each free parameter moves scaled_
  std::vector<Real> sides_, variances_, pushes_, gradient_, information_;
  Buffer<Real> front_;
  Real nugget_, squares_, scale_;
};

}  // namespace infobound
