#pragma once

#include "field/correlation.hpp"
#include "field/sampler.hpp"
#include "lanes/memory.hpp"

namespace infobound {

// Sequential Gaussian simulation (Vecchia, 1988): each point is drawn given only its nearest
// earlier ones. The covariance is approximate, but point i always takes normal i, so fields with
// any covariances share their random numbers.
class SequentialSampler final : public Sampler {
 public:
  // `places` has three coordinates for each point, measured in lengths. Row k of `candidates` holds
  // points that come before order[k], and -1 to fill up; the nearest `neighbours` are used. The
  // first `noisy` points also get independent noise of variance `nugget`.
  SequentialSampler(std::span<const double> places, std::span<const Id> order,
                    std::span<const Id> candidates, Index neighbours,
                    const Correlation& correlation, double variance, double nugget, Index noisy,
                    int threads);

  Index size() const override { return length(order_); }
  Index dimension() const override { return workspace() + round_up(noisy_, Noise::kStep); }
  Index workspace() const override { return round_up(size(), Noise::kStep); }
  void draw(Noise& noise, Real* work) const override;

 private:
  Ids order_, parents_;
  Buffer<double> weights_, deviations_;
  Index neighbours_, noisy_;
  double white_;
};

}  // namespace infobound
