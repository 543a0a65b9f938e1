#include "flow/column.hpp"

namespace infobound {

Column::Column(Index cells, Index coarsen, double size, End left, End right, double source)
    : coarsen_(coarsen), size_(size), source_(source), left_(left), right_(right) {
  check(cells > 0 && coarsen > 0 && cells % coarsen == 0, "coarsen must divide the cell count");
  check(left.fixed || right.fixed, "a column needs a fixed head");
  elements_ = cells / coarsen;
}

void Column::solve(const Real* conductivity, const Real*, Real* work) const {
  const Index elements = elements_, coarsen = coarsen_;
  const double step = size_ / double(elements), scale = step * double(coarsen);
  const double gain = source_ * step, total_gain = source_ * size_;
  // The resistance of element e waits where the head that it decides will go.
  Real* const head = work;
  Real* const resistance = left_.fixed ? work + 1 : work;

  Real greatest = 0.0;
  for (Index e = 0; e < elements; ++e, conductivity += coarsen) {
    Real total = conductivity[0];
    for (Index cell = 1; cell < coarsen; ++cell) total += conductivity[cell];
    greatest = max(greatest, total);
    resistance[e] = scale / total;
  }

  // The flux to the right is `entering` at the left end, and grows by `gain` in each element.
  Real entering = left_.fixed ? -right_.value - total_gain : left_.value;
  if (left_.fixed && right_.fixed) {
    Real total = 0.0, moment = 0.0;
    double middle = 0.5;
    for (Index e = 0; e < elements; ++e, ++middle) {
      total += resistance[e];
      moment = fma(resistance[e], middle, moment);
    }
    entering = fma(moment, -gain, left_.value - right_.value) / total;
  }
  // An infinite conductivity would pass for a resistance of zero, so it is made to spoil its lane.
  entering += greatest * 0.0;

  if (left_.fixed) {
    Real current = head[0] = left_.value, middle = 0.5;
    for (Index e = 0; e < elements; ++e, middle += 1.0)
      head[e + 1] = current -= resistance[e] * fma(middle, gain, entering);
    if (right_.fixed) head[elements] = right_.value;
  } else {
    Real current = head[elements] = right_.value, middle = double(elements) - 0.5;
    for (Index e = elements - 1; e >= 0; --e, middle -= 1.0)
      head[e] = current += resistance[e] * fma(middle, gain, entering);
  }
  work[elements + 1] = -entering;
  work[elements + 2] = right_.fixed ? entering + total_gain : -right_.value;
}

}  // namespace infobound
