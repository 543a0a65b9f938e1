#include "field/observed.hpp"

#include <algorithm>

#include "field/strips.hpp"
#include "lanes/workspaces.hpp"
#include "sparse/front.hpp"

namespace infobound {
namespace {

// For each of R rows of `left`, kLanes sums gain its products with the lanes of `right`.
template <int R>
void add_products(const Real* left, Index left_stride, const Real* right, Index count, Real* sums,
                  Index stride) {
  Real tile[R][kLanes];
  const auto each = [&](const auto& visit) __attribute__((always_inline)) {
    IB_UNROLL
    for (int c = 0; c < kLanes; ++c) {
      IB_UNROLL
      for (int r = 0; r < R; ++r) visit(r, c);
    }
  };
  each([&](int r, int c) { tile[r][c] = sums[r * stride + c]; });
  for (Index k = 0; k < count; ++k) {
    const double* const numbers = reinterpret_cast<const double*>(right + k);
    __builtin_prefetch(reinterpret_cast<const char*>(numbers) + 4096);
    each(
        [&](int r, int c) { tile[r][c] = fma(left[r * left_stride + k], numbers[c], tile[r][c]); });
  }
  each([&](int r, int c) { sums[r * stride + c] = tile[r][c]; });
}

// Adds up weighted sums of the normals that pass through it.
struct WeighedNoise final : Noise {
  WeighedNoise(Noise& source, const Real* first, Index apart, std::span<Real> totals)
      : noise(source), weights(first), stride(apart), sums(totals) {}

  void fill(Real* out, Index count) override {
    noise.fill(out, count);
    for (Index point = 0; point < length(sums); point += kLanes)
      add_products<1>(out, 0, weights + point / kLanes * stride, count, &sums[point], 0);
    weights += count;
  }

  Noise& noise;
  const Real* weights;
  Index stride;
  std::span<Real> sums;
};

}  // namespace

ObservedSampler::ObservedSampler(std::shared_ptr<const CirculantSampler> base,
                                 const PeriodicCovariance& covariance,
                                 PeriodicCovariance::Cell block, std::span<const double> points,
                                 const std::function<void()>& poll)
    : base_(std::move(base)), points_(length(points) / 3), width_(round_up(points_, kLanes)) {
  const Index strips = width_ / kLanes;
  weights_ = Workspaces().take(strips * dimension());
  CirculantSampler::Inverse inverse(*base_);
  const double share = 1 / double(block[0] * block[1] * block[2]);
  const auto take_run = [&](PeriodicCovariance::Cell cell, std::span<const Real> run) {
    const auto& shape = covariance.shape;
    const Index line =
        (cell[0] / block[0] * (shape[1] / block[1]) + cell[1] / block[1]) * (shape[2] / block[2]);
    if (share == 1)
      for (Index k = 0; k < length(run); ++k) inverse[line + cell[2] + k] = run[k];
    else
      for (Index k = 0; k < length(run); ++k)
        inverse[line + (cell[2] + k) / block[2]] += share * run[k];
  };
  for (Index strip = 0; strip < strips; ++strip) {
    poll();
    Place place;
    for (int lane = 0; lane < kLanes; ++lane)
      for (int k = 0; k < 3; ++k)
        place[k].set(lane, points[3 * std::min(strip * kLanes + lane, points_ - 1) + k]);
    if (share < 1) inverse.clear();
    covariance.with_cells(place, 1, take_run);
    const Real errors = inverse.run(&weights_[strip * dimension()]);
    for (int lane = 0; lane < kLanes; ++lane) error_ = std::max(error_, errors[lane]);
  }
}

Eigen::MatrixXd ObservedSampler::covariance() const {
  // This many normals of every strip stay in cache.
  constexpr Index kChunk = 64;
  const Index strips = width_ / kLanes, normals = dimension();
  std::vector<Real> sums(strips * width_, 0.0);
  for (Index at = 0; at < normals; at += kChunk)
    for (Index top = 0; top < strips; top += kStripGroup)
      front::with_size<kStripGroup>(strips - top, [&](auto count) {
        for (Index facing = 0; facing < top + count(); ++facing)
          add_products<count()>(&weights_[top * normals + at], normals,
                                &weights_[facing * normals + at], std::min(kChunk, normals - at),
                                &sums[top * width_ + facing * kLanes], width_);
      });
  Eigen::MatrixXd result(points_, points_);
  for (Index i = 0; i < points_; ++i)
    for (Index j = 0; j <= i; ++j)
      result(i, j) = result(j, i) = sums[i / kLanes * width_ + j][i % kLanes];
  return result;
}

void ObservedSampler::draw(Noise& noise, Real* work) const {
  const std::span<Real> sums(work + base_->workspace(), width_);
  std::ranges::fill(sums, 0.0);
  WeighedNoise weighed(noise, weights_.data(), dimension(), sums);
  base_->draw(weighed, work);
  std::memmove(work + base_->size(), sums.data(), points_ * sizeof(Real));
}

}  // namespace infobound
