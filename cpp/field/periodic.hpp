#pragma once

#include <functional>

#include "field/correlation.hpp"

namespace infobound {

// A covariance on a periodic grid. Each lag is taken the shorter way round, or, if it is cut, the
// covariance is a constant plus a compact function that is summed over both ways.
struct PeriodicCovariance {
  // Beyond d = start, the correlation falls by `height`, as a cubic, to `constant` at d = end.
  // A term whose start and end are equal is left as it is.
  struct Term {
    Correlation correlation;
    double variance;
    std::array<std::array<double, 3>, 3> steps;  // one cell along each axis, in the term's lengths
    double start, end, height, constant;
  };

  std::vector<Term> terms;
  std::array<Index, 3> shape;  // with leading ones, if there are fewer axes
  int cut_axes;                // none, or all of the grid's own

  // Gives the covariances of a point in each lane, whose place is counted in cells from the first,
  // with every `stride`-th cell along the last axis. They come in runs, each from a stated cell.
  using Cell = std::array<Index, 3>;
  void with_cells(const Place& place, Index stride,
                  const std::function<void(Cell, std::span<const Real>)>& use) const;
  // Writes the covariance of every cell with the first.
  void first_row(double* out) const;
};

}  // namespace infobound
