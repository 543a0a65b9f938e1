#include "field/factor.hpp"

#include <algorithm>

namespace infobound {

static_assert(FactorSampler::kPanel % Noise::kStep == 0);

FactorSampler::FactorSampler(Index rows, Index columns, double white,
                             const std::function<Columns(Index)>& kept,
                             const std::function<double(Index, Index)>& entry)
    : rows_(rows), columns_(round_up(columns, Noise::kStep)), white_(white) {
  Index total = 0;
  for (Index top = 0; top < rows; top += kPanel) {
    panels_.push_back({kept(top).begin, kept(std::min(top + kPanel, rows) - 1).end});
    total += (panels_.back().end - panels_.back().begin) * kPanel;
  }
  entries_.resize(total);
  double* panel = entries_.data();
  for (Index top = 0; top < rows; top += kPanel) {
    const Columns all = panels_[top / kPanel];
    for (Index row = top; row < std::min(top + kPanel, rows); ++row) {
      const Columns own = kept(row);
      for (Index column = own.begin; column < own.end; ++column)
        panel[(column - all.begin) * kPanel + row - top] = entry(row, column);
    }
    panel += (all.end - all.begin) * kPanel;
  }
}

void FactorSampler::draw(Noise& noise, Real* work) const {
  Real* const z = work + padded_rows();
  noise.fill(z, columns_);
  if (white_ > 0) noise.fill(work, padded_rows());
  const double* entry = entries_.data();
  for (const Columns& panel : panels_) {
    Real sums[kPanel];
    IB_UNROLL
    for (int row = 0; row < kPanel; ++row) sums[row] = white_ > 0 ? work[row] * white_ : 0.0;
    for (Index column = panel.begin; column < panel.end; ++column, entry += kPanel) {
      IB_UNROLL
      for (int row = 0; row < kPanel; ++row) sums[row] = fma(z[column], entry[row], sums[row]);
    }
    IB_UNROLL
    for (int row = 0; row < kPanel; ++row) *work++ = sums[row];
  }
}

}  // namespace infobound
