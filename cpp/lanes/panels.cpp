#include "lanes/panels.hpp"

namespace infobound {

void PanelMatrix::lay_out(const Kept& kept) {
  Index total = 0;
  for (Index top = 0; top < rows_; top += kPanel) {
    const Columns first = kept(top);
    bool banded = top + kPanel <= rows_ && first.end - first.begin >= kPanel;
    for (Index k = 1; banded && k < kPanel; ++k)
      banded = kept(top + k).begin == first.begin + k && kept(top + k).end == first.end + k;
    panels_.push_back({first.begin, kept(std::min(top + kPanel, rows_) - 1).end, total, banded});
    total += (panels_.back().end - panels_.back().begin) * kPanel;
  }
  entries_.resize(total);
}

void PanelMatrix::share_repeats() {
  double* const entries = entries_.data();
  Index last = 0, total = 0;
  for (Panel& panel : panels_) {
    const std::span own(entries + panel.entries, (panel.end - panel.begin) * kPanel);
    if (!std::equal(own.begin(), own.end(), entries + last, entries + total)) {
      if (total < panel.entries) std::copy(own.begin(), own.end(), entries + total);
      last = std::exchange(total, total + length(own));
    }
    panel.entries = last;
  }
}

Index PanelMatrix::lead() const {
  Index most = 0;
  for (Index k = 1; k < length(panels_); ++k) most = std::max(most, k * kPanel - panels_[k].begin);
  return most;
}

namespace {

constexpr int kPanel = PanelMatrix::kPanel;

// Adds one column's entries in rows [first, last] of a panel.
IB_INLINE void add_column(Real* sums, const Real*& in, const double*& entry, int first, int last) {
  __builtin_prefetch(reinterpret_cast<const char*>(entry) + 4096);
  IB_UNROLL
  for (int row = 0; row < kPanel; ++row)
    if (first <= row && row <= last) sums[row] = fma(*in, entry[row], sums[row]);
  ++in, entry += kPanel;
}

// Skips the zeros in the corners of a band's panel.
IB_INLINE void add_band(Real* sums, const Real* in, const double* entry, Index band) {
  IB_UNROLL
  for (int column = 0; column < kPanel; ++column) add_column(sums, in, entry, 0, column);
  for (Index column = kPanel - 1; column < band; ++column) add_column(sums, in, entry, 0, kPanel);
  IB_UNROLL
  for (int column = 1; column < kPanel; ++column) add_column(sums, in, entry, column, kPanel);
}

}  // namespace

void PanelMatrix::multiply(const Real* in, double scale, Real* out) const {
  for (const Panel& panel : panels_) {
    const double* entry = entries_.data() + panel.entries;
    Real sums[kPanel];
    IB_UNROLL
    for (int row = 0; row < kPanel; ++row) sums[row] = scale != 0 ? out[row] * scale : 0.0;
    const Real* from = in + panel.begin;
    if (panel.banded) {
      add_band(sums, from, entry, panel.end - panel.begin - kPanel);
    } else {
      while (from < in + panel.end) add_column(sums, from, entry, 0, kPanel);
    }
    IB_UNROLL
    for (int row = 0; row < kPanel; ++row) *out++ = sums[row];
  }
}

}  // namespace infobound
