#include "field/kriged.hpp"

#include <algorithm>

namespace infobound {

KrigedSampler::KrigedSampler(std::shared_ptr<const Sampler> base, std::vector<Index> kept,
                             PanelMatrix observe, PanelMatrix spread, PanelMatrix gain, bool shared)
    : base_(std::move(base)),
      kept_(std::move(kept)),
      observe_(std::move(observe)),
      spread_(std::move(spread)),
      gain_(std::move(gain)),
      shared_(shared),
      normals_(round_up(spread_.columns(), Noise::kStep)),
      residual_at_(std::max(base_->workspace(), gain_.padded_rows())) {
  check(observe_.columns() <= base_->size() && spread_.rows() == observe_.rows() &&
            gain_.columns() == observe_.rows() && gain_.rows() == length(kept_) && !kept_.empty() &&
            std::adjacent_find(kept_.begin(), kept_.end(), std::greater_equal()) == kept_.end() &&
            kept_.front() >= 0 && kept_.back() < base_->size(),
        "the kriging matrices do not fit together");
}

void KrigedSampler::draw(Noise& noise, Real* work) const {
  Real* const residual = work + residual_at_;
  Real* const normals = residual + observe_.padded_rows();
  base_->draw(noise, work);
  shared_ ? noise.fill_shared(normals, normals_) : noise.fill(normals, normals_);
  observe_.multiply(work + base_->size() - observe_.columns(), 0, residual);
  spread_.multiply(normals, -1, residual);
  for (Index i = 0; i < length(kept_); ++i) work[i] = work[kept_[i]];
  std::fill(work + length(kept_), work + gain_.padded_rows(), 0.0);
  gain_.multiply(residual, 1, work);
}

}  // namespace infobound
