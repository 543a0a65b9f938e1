#pragma once

#include "fit/likelihood.hpp"

namespace infobound {

// The nugget's slot on the likelihood's ridge, once the log of the nugget has fallen by `fall`.
double along_ridge(double slot, double fall);

// Climbs one likelihood within the parameters' limits, by Newton steps in a trust region. The
// caller evaluates each trial, so that many climbs can share the lanes.
class Ascent {
 public:
  // It stops when a step would gain less than `tolerance`, or after `most_steps` trials.
  Ascent(const CovarianceModel& model, const Small& start, double tolerance, int most_steps);

  const Small& trial() const { return trial_; }
  // Takes the likelihood at the trial. Returns whether there is another.
  bool advance(const Likelihood::Point& point);

  // Whether the next trial is so near this maximum that the climb can only end there.
  bool joins(const Small& slots, double log_likelihood) const;

  const Small& slots() const { return slots_; }
  const Likelihood::Point& best() const { return best_; }
  int steps() const { return steps_; }
  bool converged() const { return converged_; }

 private:
  void propose();
  void bend();

  const CovarianceModel* model_;
  double tolerance_, radius_ = 1, expected_gain_ = 0;
  int most_steps_, steps_ = -1;
  bool converged_ = false, damped_ = false;
  Small slots_, trial_, step_;
  double bend_slope_ = 0;  // of what `bend` added to the nugget's slot, by the length's step
  Likelihood::Point best_;
};

}  // namespace infobound
