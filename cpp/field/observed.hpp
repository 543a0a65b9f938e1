#pragma once

#include <Eigen/Core>
#include <functional>
#include <memory>

#include "field/circulant.hpp"
#include "field/periodic.hpp"
#include "lanes/memory.hpp"

namespace infobound {

// A circulant sampler's cells, and then the field's mean at some points given the whole periodic
// field. That mean is a weighted sum of the normals, whose weights take one FFT for each point.
class ObservedSampler final : public Sampler {
 public:
  // The base draws the means over `block` cells of `covariance` along each axis. `points` holds
  // three coordinates for each, as it counts them. `poll` may throw, to interrupt.
  ObservedSampler(std::shared_ptr<const CirculantSampler> base,
                  const PeriodicCovariance& covariance, PeriodicCovariance::Cell block,
                  std::span<const double> points, const std::function<void()>& poll);

  // No covariance with a cell is out by more than this.
  double error() const { return error_; }
  // Between the means at the points.
  Eigen::MatrixXd covariance() const;

  Index size() const override { return base_->size() + points_; }
  Index dimension() const override { return base_->dimension(); }
  Index workspace() const override { return base_->workspace() + round_up(width_, kBundle); }
  void draw(Noise& noise, Real* work) const override;

 private:
  std::shared_ptr<const CirculantSampler> base_;
  Index points_, width_;
  double error_ = 0;
  Buffer<Real> weights_;  // a pack for each normal, for each kLanes points
};

}  // namespace infobound
