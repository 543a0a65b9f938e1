#include "fit/ascent.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

namespace infobound {

double along_ridge(double slot, double fall) {
  return std::log1p(std::expm1(slot) * std::exp(-fall));
}

Ascent::Ascent(const CovarianceModel& model, const Small& start, double tolerance, int most_steps)
    : model_(&model),
      tolerance_(tolerance),
      most_steps_(most_steps),
      slots_(start),
      trial_(start) {}

bool Ascent::advance(const Likelihood::Point& point) {
  if (++steps_ == 0) {
    best_ = point;
    if (!std::isfinite(point.log_likelihood)) return false;
  } else {
    const double gain = point.log_likelihood - best_.log_likelihood;
    const double size = step_.lpNorm<Eigen::Infinity>();
    radius_ = gain < 0.1 * expected_gain_ ? 0.3 * size : std::clamp(2 * size, radius_, 2.0);
    // On the ridge, while the information foretells each gain, only the region holds a climb back.
    const bool striding = model_->ridge_power > 0 && damped_ &&
                          slots_[model_->slots() - 1] < std::numbers::ln2 &&
                          gain > 0.5 * expected_gain_;
    if (striding) {
      radius_ = std::min(2 * radius_, 2.0);
      best_ = point;
      slots_ = trial_;
    } else if (gain > 0) {
      Small fall = best_.gradient - point.gradient;
      fall[0] -= bend_slope_ * point.gradient[fall.size() - 1];
      const SmallMatrix learnt = best_.information;
      best_ = point;
      slots_ = trial_;
      // A long climb is on a ridge that the information misjudges, so the corrections add up.
      if (steps_ > 8 && gain < 0.5) best_.information = learnt;
      // Near the top, a BFGS update corrects the information along the last step.
      const Small predicted = best_.information * step_;
      const double seen = fall.dot(step_), expected = predicted.dot(step_);
      if (gain < 0.5 && expected > 0 && seen > 0.02 * expected)
        best_.information +=
            fall * fall.transpose() / seen - predicted * predicted.transpose() / expected;
      else if (gain < 0.5)
        best_.information *= 0.25;
    }
  }
  if (most_steps_ == 0) return false;
  propose();
  if (!(expected_gain_ > tolerance_)) {
    // If only the trust region holds it back, it has met covariances that are singular.
    converged_ = expected_gain_ <= 0.05 * radius_;
    return false;
  }
  return steps_ < most_steps_;
}

// The damping grows until the step fits the region. A parameter that meets a limit stays there,
// and the others are solved for again.
void Ascent::propose() {
  const Index count = length(model_->free);
  Small down(count), up(count);
  for (Index k = 0; k < count; ++k) {
    const auto& free = model_->free[k];
    down[k] = std::min(free.low - slots_[free.slot], 0.0);
    up[k] = std::max(free.high - slots_[free.slot], 0.0);
  }
  const Small& gradient = best_.gradient;
  const auto solve = [&](double damping) {
    Eigen::Matrix<bool, Eigen::Dynamic, 1, 0, kMostSlots> held(count);
    for (Index k = 0; k < count; ++k) held[k] = (gradient[k] < 0 ? down[k] : up[k]) == 0;
    step_.setZero(count);
    for (bool clipped = true; clipped;) {
      SmallMatrix system = best_.information;
      system.diagonal().array() += damping;
      const Small fixed = held.select(step_, 0.0);
      const Small side = held.select(fixed, gradient - system * fixed);
      for (Index k = 0; k < count; ++k)
        if (held[k]) {
          system.row(k).setZero();
          system.col(k).setZero();
          system(k, k) = 1;
        }
      const Eigen::LLT<SmallMatrix> factor(system);
      if (factor.info() != Eigen::Success) return false;
      step_ = factor.solve(side);
      if (!(step_.lpNorm<Eigen::Infinity>() <= radius_)) return false;
      clipped = false;
      for (Index k = 0; k < count; ++k)
        if (step_[k] < down[k] || step_[k] > up[k]) {
          step_[k] = std::clamp(step_[k], down[k], up[k]);
          held[k] = clipped = true;
        }
    }
    expected_gain_ = step_.dot(gradient - 0.5 * best_.information * step_);
    return expected_gain_ >= 0;
  };
  expected_gain_ = 0;
  if (count == 0) return;
  double damping = 1e-9;
  for (; damping < 1e30 && !solve(damping); damping *= 4)
    damping = std::max(damping, 1e-3 * gradient.cwiseAbs().minCoeff() / radius_);
  if (!(damping < 1e30)) expected_gain_ = 0;
  damped_ = damping > 1e-9;
  trial_ = slots_;
  for (Index k = 0; k < count; ++k) {
    const auto& free = model_->free[k];
    const double moved = step_[k] < 0 && step_[k] == down[k] ? free.low
                         : step_[k] > 0 && step_[k] == up[k] ? free.high
                                                             : slots_[free.slot] + step_[k];
    trial_.segment(free.slot, free.count).setConstant(moved);
  }
  bend();
}

// The ridge is curved in the slots, so straight steps would only creep along it.
void Ascent::bend() {
  bend_slope_ = 0;
  const auto& nugget = model_->free.back();
  const double power = model_->ridge_power, start = slots_[nugget.slot], fall = power * step_[0];
  double& end = trial_[nugget.slot];
  if (power == 0 || end == nugget.low) return;
  const double ridge = along_ridge(start, fall);
  end = std::clamp(end + ridge - start - std::expm1(-start) * fall, nugget.low, nugget.high);
  bend_slope_ = power * (std::expm1(-ridge) - std::expm1(-start));
}

bool Ascent::joins(const Small& slots, double log_likelihood) const {
  // In log-likelihood, and in any slot.
  constexpr double kNear = 0.5, kFar = 0.7;
  Small gap = step_;
  for (Index k = 0; k < gap.size(); ++k)
    gap[k] = slots[model_->free[k].slot] - trial_[model_->free[k].slot];
  return gap.lpNorm<Eigen::Infinity>() < kFar && gap.dot(best_.information * gap) < 2 * kNear &&
         best_.log_likelihood + expected_gain_ < log_likelihood + kNear &&
         best_.log_likelihood < log_likelihood;
}

}  // namespace infobound
