#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "lanes/pack.hpp"

namespace infobound {

// A matrix of plain numbers, stored for multiplying vectors of packs. Each panel of rows keeps one
// range of columns, so dense, banded and triangular matrices all fit.
class PanelMatrix {
 public:
  static constexpr Index kPanel = 8;

  struct Columns {
    Index begin, end;
  };
  using Kept = std::function<Columns(Index row)>;

  // `entry(row, column)` is asked only within `kept(row)`, whose ends never fall as rows rise.
  template <class Entry>
  PanelMatrix(Index rows, Index columns, const Kept& kept, const Entry& entry)
      : rows_(rows), columns_(columns) {
    lay_out(kept);
    double* panel = entries_.data();
    for (Index top = 0; top < rows; top += kPanel) {
      const Panel all = panels_[top / kPanel];
      for (Index row = top; row < std::min(top + kPanel, rows); ++row) {
        const Columns own = kept(row);
        for (Index column = own.begin; column < own.end; ++column)
          panel[(column - all.begin) * kPanel + row - top] = entry(row, column);
      }
      panel += (all.end - all.begin) * kPanel;
    }
    share_repeats();
  }
  template <class Entry>
  PanelMatrix(Index rows, Index columns, const Entry& entry)
      : PanelMatrix(rows, columns, [=](Index) { return Columns{0, columns}; }, entry) {}

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  Index padded_rows() const { return length(panels_) * kPanel; }

  // out = scale * out + matrix * in, over padded_rows(). A zero scale ignores what `out` held.
  void multiply(const Real* in, double scale, Real* out) const;
  // With a zero scale, the two may overlap if `in` starts at least this far past `out`.
  Index lead() const;

 private:
  struct Panel {
    Index begin, end;
    Index entries;  // where its own start
    bool banded;    // each row's kPanel or more columns lie one later than the last's
  };

  void lay_out(const Kept& kept);
  // A stationary field's banded factor soon repeats, and one copy of that stays in the cache.
  void share_repeats();

  Index rows_, columns_;
  std::vector<Panel> panels_;
  std::vector<double> entries_;  // panel after panel, each by columns
};

}  // namespace infobound
