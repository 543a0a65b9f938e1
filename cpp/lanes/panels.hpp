#pragma once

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
  using Entry = std::function<double(Index row, Index column)>;

  // `entry` is asked only within `kept(row)`, whose ends never fall as rows rise.
  PanelMatrix(Index rows, Index columns, const std::function<Columns(Index)>& kept,
              const Entry& entry);
  PanelMatrix(Index rows, Index columns, const Entry& entry)
      : PanelMatrix(rows, columns, [=](Index) { return Columns{0, columns}; }, entry) {}

  Index rows() const { return rows_; }
  Index columns() const { return columns_; }
  Index padded_rows() const { return length(panels_) * kPanel; }

  // out = scale * out + matrix * in, over padded_rows(). A zero scale ignores what `out` held.
  void multiply(const Real* in, double scale, Real* out) const;

 private:
  struct Panel {
    Index begin, end;
    bool banded;  // each row's columns start and end one later than the last's
  };

  Index rows_, columns_;
  std::vector<Panel> panels_;
  std::vector<double> entries_;  // panel after panel, each by columns
};

}  // namespace infobound
