#include "lanes/panels.hpp"

#include <algorithm>

namespace infobound {

PanelMatrix::PanelMatrix(Index rows, Index columns, const std::function<Columns(Index)>& kept,
                         const Entry& entry)
    : rows_(rows), columns_(columns) {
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

void PanelMatrix::multiply(const Real* in, double scale, Real* out) const {
  const double* entry = entries_.data();
  for (const Columns& panel : panels_) {
    Real sums[kPanel];
    IB_UNROLL
    for (int row = 0; row < kPanel; ++row) sums[row] = scale != 0 ? out[row] * scale : 0.0;
    for (Index column = panel.begin; column < panel.end; ++column, entry += kPanel) {
      __builtin_prefetch(reinterpret_cast<const char*>(entry) + 4096);
      IB_UNROLL
      for (int row = 0; row < kPanel; ++row) sums[row] = fma(in[column], entry[row], sums[row]);
    }
    IB_UNROLL
    for (int row = 0; row < kPanel; ++row) *out++ = sums[row];
  }
}

}  // namespace infobound
