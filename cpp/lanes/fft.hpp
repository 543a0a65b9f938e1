#pragma once

#include <vector>

#include "lanes/butterfly.hpp"

namespace infobound {

// An in-place, unscaled, inverse complex FFT in any number of dimensions, with one transform in
// each lane. It takes its input scrambled, which is free for a caller who generates that input.
class Fft {
 public:
  // Each extent must have a finite cost.
  explicit Fft(std::vector<Index> shape);

  // Rough cycles per point along an axis; infinite if the extent has a prime factor above 11.
  static double cost(Index extent);

  Index size() const { return size_; }
  // Where `run` expects the frequency with this row-major index.
  Index position(Index frequency) const;
  // Leaves the result in row-major order.
  void run(Complex* data) const { run(data, length(passes_), size_); }

  // Joins `radix` neighbouring transforms of `extent` points, each point `inner` numbers long.
  struct Pass {
    int radix;
    Index extent, inner;
    std::vector<Rotation> twiddles;
    void (*apply)(const Pass&, Complex* data, Index size);
  };

 private:
  void run(Complex* data, Index passes, Index size) const;

  Index size_ = 1;
  std::vector<Pass> passes_;
  std::vector<std::vector<Index>> offsets_;  // by axis, last first, and then by frequency
};

}  // namespace infobound
