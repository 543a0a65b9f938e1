#pragma once

#include <functional>
#include <vector>

#include "field/sampler.hpp"

namespace infobound {

// An explicit factor: y = L z + white z'. Dense, banded and low-rank L differ only in which
// columns each panel of rows keeps.
class FactorSampler final : public Sampler {
 public:
  static constexpr Index kPanel = 8;

  struct Columns {
    Index begin, end;
  };

  // `entry(row, column)` is asked only within `kept(row)`, whose ends never fall as rows rise.
  FactorSampler(Index rows, Index columns, double white, const std::function<Columns(Index)>& kept,
                const std::function<double(Index, Index)>& entry);

  Index size() const override { return rows_; }
  Index dimension() const override { return columns_ + (white_ > 0 ? padded_rows() : 0); }
  Index workspace() const override { return padded_rows() + columns_; }
  void draw(Noise& noise, Real* work) const override;

 private:
  Index padded_rows() const { return length(panels_) * kPanel; }

  Index rows_, columns_;
  double white_;
  std::vector<Columns> panels_;
  std::vector<double> entries_;  // panel after panel, each by columns
};

}  // namespace infobound
