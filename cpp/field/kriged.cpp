#include "field/kriged.hpp"

#include "sparse/front.hpp"

namespace infobound {

KrigedSampler::KrigedSampler(std::shared_ptr<const Sampler> base, PanelMatrix observe,
                             PanelMatrix spread, std::shared_ptr<const Whitener> between,
                             std::shared_ptr<const double> covariances, Index size, bool shared)
    : base_(std::move(base)),
      between_(std::move(between)),
      observe_(std::move(observe)),
      spread_(std::move(spread)),
      covariances_(std::move(covariances)),
      shared_(shared),
      size_(size),
      normals_(round_up(spread_.columns(), Noise::kStep)) {
  check(observe_.columns() <= base_->size() && spread_.rows() == observe_.rows() &&
            between_->size() == observe_.rows() && 0 < size && size <= base_->size(),
        "the kriging matrices do not fit together");
}

void KrigedSampler::draw(Noise& noise, Real* work) const {
  Real* const residual = work + base_->workspace();
  Real* const normals = residual + observe_.padded_rows();
  base_->draw(noise, work);
  shared_ ? noise.fill_shared(normals, normals_) : noise.fill(normals, normals_);
  observe_.multiply(work + base_->size() - observe_.columns(), 0, residual);
  spread_.multiply(normals, -1, residual);
  between_->solve(residual, normals);
  constexpr int kRows = 8;
  const Index width = observe_.rows();
  for (Index top = 0; top < size_; top += kRows)
    front::with_size<kRows>(size_ - top, [&](auto rows) {
      const double* const entries = covariances_.get() + top * width;
      constexpr int kCount = rows();
      auto sums = Reals<kCount>::load(work + top);
      for (Index k = 0; k < width; ++k) {
        __builtin_prefetch(entries + (width + k) * kRows);
        IB_UNROLL
        for (int r = 0; r < kCount; ++r)
          sums.v[r] = fma(residual[k], entries[r * width + k], sums.part(r)).v[0];
      }
      sums.store(work + top);
    });
}

}  // namespace infobound
