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

// Where the FFT expects each frequency, given that its last axis has `half` of them.
Ids positions_in(const Fft& fft, Index half) {
  Ids positions(fft.size());
  for (Index k = 0; k < half; ++k) positions[k] = Id(fft.position(k));
  for (Index row = half; row < fft.size(); row += half) {
    const Id start = Id(fft.position(row));
    for (Index k = 0; k < half; ++k) positions[row + k] = start + positions[k];
  }
  return positions;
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
  least_resolved_ = 1e-7 * std::sqrt(std::ranges::max(spectrum) / double(normals_));

  // With Y the real field's spectrum and w = e^{i angle}, the pairs' spectrum is
  // C(k) = (1 + iw) Y(k) + (1 - iw) Y(k + half), and Y(-k) is the conjugate of Y(k).
  const std::vector<Index> halved = halve_last(padded);
  const Index half = half_ = halved.back();
  const Ids positions = positions_in(fft_, half);
  std::vector<Rotation> rotations(half);
  for (Index column = 0; column < half; ++column) {
    const double angle = std::numbers::pi * double(column) / double(half);
    rotations[column] = {std::cos(angle), std::sin(angle)};
  }
  pairs_.reserve(fft_.size() / 2);
  for (Index k = 0, column = 0, minus_row = 0; k < fft_.size(); ++k, ++column) {
    if (column == half) column = 0, minus_row = mirror(k, halved);
    const Index minus_k = minus_row + (column ? half - column : 0);
    if (minus_k < k) continue;
    const Index full = 2 * k - column;
    const double low = spectrum[full] / double(normals_);
    const double high = spectrum[full + half] / double(normals_);
    check(low >= 0 && high >= 0, "the spectrum must not be negative");
    const auto [cos, sin] = rotations[column];
    if (minus_k == k) {
      const bool at_zero = column == 0;
      const double own = std::sqrt(low + high);
      singles_.push_back(at_zero ? Single{positions[k], own,
                                          2 * ratio_or_zero(std::sqrt(low) * std::sqrt(high), own),
                                          ratio_or_zero(low - high, own)}
                                 : Single{positions[k], own, own, 0});
      continue;
    }
    const double own = std::sqrt((1 - sin) * low + (1 + sin) * high);
    const double rest =
        own > 0 ? 2 * std::sqrt(low) * std::sqrt(high) / own : std::sqrt(2 * (low + high));
    pairs_.push_back(
        {positions[k], positions[minus_k], own, rest, ratio_or_zero(cos * (low - high), own)});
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

CirculantSampler::Inverse::Inverse(const CirculantSampler& sampler)
    : sampler_(sampler),
      positions_(positions_in(sampler.fft_, sampler.half_)),
      frequencies_(positions_.size()),
      data_(positions_.size()) {
  for (Id k = 0; k < length(positions_); ++k) frequencies_[positions_[k]] = k;
}

Real CirculantSampler::Inverse::run(Real* normals) {
  // A second transform in the same direction leaves size * C(-k) at k.
  sampler_.fft_.run(data_.data());

  Real error = 0.0;
  const double scale = 1 / double(length(data_));
  const auto solve = [&](Real value, Real known, double deviation) {
    value = fma(value, scale, -known);
    const bool resolved = deviation > sampler_.least_resolved_;
    if (!resolved) error += max(value, -value);
    return *normals++ = value * (resolved ? 1 / deviation : 0);
  };
  for (const Pair pair : sampler_.pairs_) {
    const Complex own = data_[frequencies_[pair.mirror_at]], other = data_[frequencies_[pair.at]];
    const Real first = solve(own.re, 0.0, pair.own), second = solve(own.im, 0.0, pair.own);
    solve(other.re, second * pair.shared, pair.rest);
    solve(other.im, first * pair.shared, pair.rest);
  }
  for (const Single& single : sampler_.singles_) {
    const Complex own = data_[frequencies_[single.at]];
    solve(own.im, solve(own.re, 0.0, single.own) * single.shared, single.rest);
  }
  std::fill_n(normals, sampler_.dimension() - sampler_.normals_, 0.0);
  return error;
}

}  // namespace infobound
