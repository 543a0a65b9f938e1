#pragma once

namespace infobound {

// A limit on the Renyi divergence of some order >= 1. Order 1 is relative entropy.
struct Budget {
  double size, order;
};

// The greatest (sign +1) or least (sign -1) probability that a model within the budget gives to an
// event of this nominal probability. It rounds outward.
double event_bound(double probability, Budget budget, int sign);

// The nominal probability, above (sign +1) or below (sign -1) `target`, from which the budget just
// reaches `target`.
double event_origin(double target, Budget budget, int sign);

}  // namespace infobound
