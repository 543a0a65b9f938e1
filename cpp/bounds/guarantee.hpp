#pragma once

#include <map>
#include <optional>

#include "bounds/law.hpp"

namespace infobound {

// How a law's atoms were drawn.
struct Sampling {
  double count;  // independent draws, or their equivalent
  // For unequal weights p: the same values with weights p^2, which decide the variance.
  const Law* squared = nullptr;
  // For weights that are e^G of a penalty G <= limit: the log of the mean of e^{G - limit}, and of
  // the mean of its square. Budgets are then sizes added to G - limit.
  struct Penalty {
    double log_mean, log_mean_square;
  };
  std::optional<Penalty> penalty;
};

// One side of a bound that includes sampling error.
//
// Every tilt gives a valid bound, once the mean of its weights is replaced by an upper confidence
// limit. The risk is shared over a ladder of tilts that is fixed before the data are seen, so the
// best rung may be chosen afterwards, and one sample serves every budget at the same risk.
class Guarantee {
 public:
  // No value can lie beyond `limit`, which is finite. `span` is the support's width, or infinite.
  Guarantee(const Law& law, Sampling sampling, int sign, double limit, double span, double order,
            double risk);

  // `tilt` is where the search starts, in the values' own units.
  double operator()(double budget, double tilt);

 private:
  double tilt_of(int rung) const;
  double log_mean_weight(int rung);

  const Law& law_;
  Sampling sampling_;
  int sign_;
  double limit_, beyond_, log2_centre_, spread_, order_, risk_;
  std::map<int, double> known_;
};

}  // namespace infobound
