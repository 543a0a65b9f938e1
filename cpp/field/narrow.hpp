#pragma once

#include <vector>

#include "field/sampler.hpp"

namespace infobound {

// A lower triangular factor with so narrow a band that a row's normals stay in registers.
class NarrowSampler final : public Sampler {
 public:
  static constexpr int kMostWidth = 7;

  template <class Entry>
  NarrowSampler(Index size, Index band, const Entry& entry)
      : size_(size), width_(band + 1), entries_(dimension() * width_) {
    for (Index row = 0; row < size; ++row)
      for (Index back = 0; back <= std::min(band, row); ++back)
        entries_[row * width_ + back] = entry(row, row - back);
  }

  Index size() const override { return size_; }
  Index dimension() const override { return round_up(size_, Noise::kStep); }
  Index workspace() const override { return dimension(); }
  void draw(Noise& noise, Real* work) const override;

 private:
  Index size_, width_;
  std::vector<double> entries_;  // row after row, each from the diagonal leftwards
};

}  // namespace infobound
