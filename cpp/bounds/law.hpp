#pragma once

#include <span>
#include <vector>

#include "bounds/budget.hpp"
#include "bounds/solver.hpp"
#include "lanes/check.hpp"
#include "tally/cluster.hpp"

namespace infobound {

// A law on finitely many atoms between `low` and `high`, ready to be tilted toward either end.
// Throughout, `sign` is +1 for the high end and -1 for the low end.
class Law {
 public:
  // Both ends must be given some weight before finish().
  Law(double low, double high);

  // A power of two above high - low. Distances are kept in this unit, so no scale overflows.
  double unit() const { return unit_; }

  void add(double value, double weight);
  void add(const Cluster& cluster);
  // The same, for a cluster whose limits are distances from one end, in units.
  void add_near(int sign, const Cluster& cluster);
  void finish();
  // A cluster's atoms overstate the weight at its limits, so the true weight there may be given.
  void set_weight_at_end(int sign, double weight) { sides_[sign > 0].share = weight / total_; }

  double end(int sign) const { return sign > 0 ? high_ : low_; }
  double share_at_end(int sign) const { return side(sign).share; }
  double mean() const;
  double deviation() const { return unit_ * deviation_; }

  // The worst case reweights a value at distance d from the end by w = e^{-cd} under a budget of
  // order 1, and otherwise works with w = max(1 - cd, 0)^{order / (order - 1)}.
  struct Weights {
    double log_mean, relative_variance;
  };
  // For tilt c, with d counted from `beyond` past the end; both are in units. With `outward`,
  // binning can only raise the mean.
  Weights weights(int sign, double tilt, double order, double beyond = 0,
                  bool outward = false) const;

  // The most extreme mean within the budget, and its tilt in the values' own units. The tilt is
  // infinite where the budget is enough to put all weight on the end.
  Optimum worst_mean(int sign, Budget budget) const;

 private:
  struct Side {
    std::vector<double> distances;
    double mean = 0, share = 0;
  };
  const Side& side(int sign) const { return sides_[sign > 0]; }
  void resize(Index size);
  void add_atom(double above_low, double below_high, double weight, double edge_weight);
  template <class Place>
  void add_atoms(const Cluster& cluster, const Place& place);

  double low_, high_, unit_, total_ = 0, deviation_ = 0;
  Index atoms_ = 0;
  Side sides_[2];
  std::vector<double> weights_;
  std::vector<double> edge_weights_;  // with each cluster spread to its two limits
};

// The convex K for which the bound lies K(c) / c past the point that distances are counted from.
double cumulant(double log_mean_weight, Budget budget);

}  // namespace infobound
