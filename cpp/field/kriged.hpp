#pragma once

#include <memory>

#include "field/sampler.hpp"
#include "lanes/panels.hpp"

namespace infobound {

// Conditioning by kriging the residual: y = f[kept] + gain (spread z - observe f), for a draw f of
// the base sampler and further normals z.
//
// For measurements, z is the part of them that f leaves undecided. For a hybrid bound, z decides
// the doubted summaries of the field, and is `shared` between the inner samples of one outer draw.
class KrigedSampler final : public Sampler {
 public:
  // `kept` rises. If `observe` has fewer columns than f has values, it takes the last ones.
  KrigedSampler(std::shared_ptr<const Sampler> base, std::vector<Index> kept, PanelMatrix observe,
                PanelMatrix spread, PanelMatrix gain, bool shared);

  Index size() const override { return length(kept_); }
  Index dimension() const override { return base_->dimension() + normals_; }
  Index workspace() const override { return residual_at_ + observe_.padded_rows() + normals_; }
  void draw(Noise& noise, Real* work) const override;

 private:
  std::shared_ptr<const Sampler> base_;
  std::vector<Index> kept_;
  PanelMatrix observe_, spread_, gain_;
  bool shared_;
  Index normals_, residual_at_;
};

}  // namespace infobound
