#include "field/circulant.hpp"

#include <algorithm>
#include <numbers>

namespace infobound {
namespace {

std::vector<Index> halve_last(std::vector<Index> shape) {
  check(!shape.empty() && shape.back() % 2 == 0, "the embedding's last extent must be even");
  shape.back() /= 2;
  return shape;
}

// The row-major index of minus a frequency.
Index mirror(Index frequency, const std::vector<Index>& shape) {
  Index result = 0, stride = 1;
  for (auto extent = shape.rbegin(); extent != shape.rend(); ++extent) {
    result += (*extent - frequency / stride % *extent) % *extent * stride;
    stride *= *extent;
  }
  return result;
}

double ratio_or_zero(double above, double below) { return below > 0 ? above / below : 0; }

}  // namespace

CirculantSampler::CirculantSampler(std::vector<Index> shape, std::vector<Index> padded,
                                   std::span<const double> spectrum)
    : fft_(halve_last(padded)), row_starts_{0}, normals_(2 * fft_.size()) {
  check(shape.size() == padded.size() && length(spectrum) == normals_ && normals_ < Index{1} << 31,
        "the spectrum does not match the embedding");
  for (Index axis = 0, stride = normals_; axis < length(shape); ++axis) {
    check(0 < shape[axis] && shape[axis] <= padded[axis], "the embedding must hold the grid");
    stride /= padded[axis];
    if (axis + 1 == length(shape)) break;
    std::vector<Index> starts;
    for (Index start : row_starts_)
      for (Index i = 0; i < shape[axis]; ++i) starts.push_back(start + i * stride);
    row_starts_ = std::move(starts);
  }
  row_length_ = shape.back();

  // With Y the real field's spectrum and w = e^{i angle}, the pairs' spectrum is
  // C(k) = (1 + iw) Y(k) + (1 - iw) Y(k + half), and Y(-k) is the conjugate of Y(k).
  const std::vector<Index> halved = halve_last(padded);
  const Index half = halved.back();
  for (Index k = 0; k < fft_.size(); ++k) {
    const Index minus_k = mirror(k, halved);
    if (minus_k < k) continue;
    const Index full = k / half * 2 * half + k % half;
    const double low = spectrum[full] / double(normals_);
    const double high = spectrum[full + half] / double(normals_);
    check(low >= 0 && high >= 0, "the spectrum must not be negative");
    const double angle = std::numbers::pi * double(k % half) / double(half);
    const double sin = std::sin(angle), cos = std::cos(angle);
    if (minus_k == k) {
      const bool at_zero = k % half == 0;
      const double own = std::sqrt(low + high);
      singles_.push_back(at_zero ? Single{fft_.position(k), own,
                                          2 * ratio_or_zero(std::sqrt(low) * std::sqrt(high), own),
                                          ratio_or_zero(low - high, own)}
                                 : Single{fft_.position(k), own, own, 0});
      continue;
    }
    const double own = std::sqrt((1 - sin) * low + (1 + sin) * high);
    const double rest =
        own > 0 ? 2 * std::sqrt(low) * std::sqrt(high) / own : std::sqrt(2 * (low + high));
    pairs_.push_back({static_cast<std::int32_t>(fft_.position(k)),
                      static_cast<std::int32_t>(fft_.position(minus_k)), own, rest,
                      ratio_or_zero(cos * (low - high), own)});
  }
}

void CirculantSampler::draw(Noise& noise, Real* work) const {
  constexpr Index kChunk = 16;
  Real normals[4 * kChunk];
  Complex* const spectrum = reinterpret_cast<Complex*>(work);

  const Real* z = normals;
  Index left = dimension();
  const auto refill = [&] {
    noise.fill(normals, std::min(left, 4 * kChunk));
    left -= 4 * kChunk;
    z = normals;
  };
  for (Index start = 0; start < length(pairs_); start += kChunk) {
    refill();
    for (Index i = start; i < std::min(start + kChunk, length(pairs_)); ++i, z += 4) {
      const Pair pair = pairs_[i];
      spectrum[pair.at] = {z[0] * pair.own, z[1] * pair.own};
      spectrum[pair.mirror_at] = {fma(z[1], pair.shared, z[2] * pair.rest),
                                  fma(z[0], pair.shared, z[3] * pair.rest)};
    }
  }
  if (pairs_.empty()) refill();
  for (const Single& single : singles_) {
    if (z == std::end(normals)) refill();
    spectrum[single.at] = {z[0] * single.own, fma(z[0], single.shared, z[1] * single.rest)};
    z += 2;
  }

  fft_.run(spectrum);
  for (Index row = 1; row < length(row_starts_); ++row)
    std::memmove(work + row * row_length_, work + row_starts_[row], row_length_ * sizeof(Real));
}

}  // namespace infobound
