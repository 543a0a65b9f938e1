#pragma once

#include <memory>

#include "field/cholesky.hpp"
#include "lanes/panels.hpp"

namespace infobound {

// Conditioning by kriging the residual: y = f + covariances between^-1 (spread z - observe f), for
// a draw f of the base sampler and further normals z.
//
// For measurements, z is the part of them that f leaves undecided. For a hybrid bound, z decides
// the doubted summaries of the field, and is `shared` between the inner samples of one outer draw.
class KrigedSampler final : public Sampler {
 public:
  // y has `size` values, and takes the first ones of f. `covariances` has a row for each, and is
  // too large to copy. If `observe` has fewer columns than f has values, it takes the last ones.
  KrigedSampler(std::shared_ptr<const Sampler> base, PanelMatrix observe, PanelMatrix spread,
                std::shared_ptr<const Whitener> between, std::shared_ptr<const double> covariances,
                Index size, bool shared);

  Index size() const override { return size_; }
  Index dimension() const override { return base_->dimension() + normals_; }
  Index workspace() const override {
    return base_->workspace() + 2 * observe_.padded_rows() + normals_;
  }
  void draw(Noise& noise, Real* work) const override;

 private:
  std::shared_ptr<const Sampler> base_;
  std::shared_ptr<const Whitener> between_;
  PanelMatrix observe_, spread_;
  std::shared_ptr<const double> covariances_;
  bool shared_;
  Index size_, normals_;
};

}  // namespace infobound
