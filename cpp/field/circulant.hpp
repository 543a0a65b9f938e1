#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "field/sampler.hpp"
#include "lanes/fft.hpp"
#include "lanes/memory.hpp"

namespace infobound {

// Circulant embedding (Dietrich and Newsam, 1997) of a stationary field on a grid.
//
// Neighbours along the last axis are paired into complex numbers, and the spectrum of those is
// drawn directly. One real field thus costs one normal per point and a complex FFT of half size.
class CirculantSampler final : public Sampler {
 public:
  // `spectrum` holds the embedding's eigenvalues, none negative, row-major on `padded`, whose last
  // extent is even.
  CirculantSampler(std::vector<Index> shape, std::vector<Index> padded,
                   std::span<const double> spectrum);

  Index size() const override { return length(row_starts_) * row_length_; }
  Index dimension() const override { return round_up(normals_, Noise::kStep); }
  Index workspace() const override { return round_up(2 * fft_.size(), kBundle); }
  void draw(Noise& noise, Real* work) const override;

  // From periodic fields back to the normals that give them.
  class Inverse {
   public:
    explicit Inverse(const CirculantSampler& sampler);
    // The field's value at a cell of the periodic grid, in row-major order.
    Real& operator[](Index cell) {
      Complex& pair = data_[positions_[cell / 2]];
      return cell % 2 ? pair.im : pair.re;
    }
    void clear() { std::ranges::fill(data_, Complex{0.0, 0.0}); }
    // Uses up the field. Frequencies whose variance is lost in rounding are left out, which moves
    // no value by more than the result.
    Real run(Real* normals);

   private:
    const CirculantSampler& sampler_;
    Ids positions_, frequencies_;
    Buffer<Complex> data_;
  };

 private:
  // Frequencies k and -k are correlated: C(k) = own Z, and C(-k) = i shared conj(Z) + rest Z'.
  struct Pair {
    std::int32_t at, mirror_at;
    double own, rest, shared;
  };
  // Where k = -k, the same holds between the real and the imaginary part.
  struct Single {
    Index at;
    double own, rest, shared;
  };

  Fft fft_;
  std::vector<Pair> pairs_;
  std::vector<Single> singles_;
  std::vector<Index> row_starts_;
  Index row_length_, normals_, half_;
  double least_resolved_;
};

}  // namespace infobound
