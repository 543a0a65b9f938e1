#include "flow/column.hpp"

#include <limits>

namespace infobound {

Column::Column(Index cells, Index coarsen, double size, End left, End right, double source)
    : coarsen_(coarsen), size_(size), source_(source), left_(left), right_(right) {
  check(cells > 0 && coarsen > 0 && cells % coarsen == 0, "coarsen must divide the cell count");
  check(left.fixed || right.fixed, "a column needs a fixed head");
  elements_ = cells / coarsen;
}

// `of(e)` is an element's resistivity, divided by the number of its cells.
template <class Resistivity>
IB_INLINE void Column::integrate(const Resistivity& of, Real* work) const {
  const Index elements = elements_;
  const double step = size_ / double(elements), scale = step * double(coarsen_);
  const double gain = source_ * step, total_gain = source_ * size_;
  Real* const head = work;
  Real least = 1.0;
  const auto checked = [&](Index e) {
    const Real value = of(e);
    least = min(least, value);
    return value;
  };

  // The flux to the right is `entering` at the left end, and grows by `gain` in each element.
  Real entering = left_.fixed ? -right_.value - total_gain : left_.value;
  const auto walk = [&](const auto& resistivity, Index from, Index direction, double start) {
    const double factor = -double(direction) * scale;
    const Real offset = entering * factor, slope = gain * factor;
    Real current = head[from] = start, middle = double(from) + 0.5 * double(direction);
    for (Index k = 0, node = from; k < elements; ++k, middle += double(direction)) {
      current = fma(resistivity(node - (direction < 0)), fma(middle, slope, offset), current);
      head[node += direction] = current;
    }
  };
  if (!left_.fixed) {
    walk(checked, elements, -1, right_.value);
  } else if (!right_.fixed) {
    walk(checked, 0, 1, left_.value);
  } else {
    // The resistivity of element e waits where the head that it decides will go.
    Real total = 0.0, moment = 0.0, middle = 0.5;
    for (Index e = 0; e < elements; ++e, middle += 1.0) {
      total += head[e + 1] = checked(e);
      moment = fma(head[e + 1], middle, moment);
    }
    entering = fma(moment, -gain, (left_.value - right_.value) / scale) / total;
    walk([&](Index e) { return head[e + 1]; }, 0, 1, left_.value);
    head[elements] = right_.value;
  }
  work[elements + 1] = -entering;
  work[elements + 2] = right_.fixed ? entering + total_gain : -right_.value;

  // A conductivity that overflowed would pass for no resistance, so it is made to spoil its lane.
  if (constexpr double kTiny = std::numeric_limits<double>::min(); any_less(least, kTiny))
      [[unlikely]]
    for (Index k = 0; k < outputs(); ++k) work[k] = if_less(least, kTiny, NAN, work[k]);
}

void Column::solve(const Real* conductivity, const Real*, Real* work) const {
  integrate(
      [conductivity, coarsen = coarsen_](Index e) {
        const Real* const cells = conductivity + e * coarsen;
        Real total = cells[0];
        for (Index cell = 1; cell < coarsen; ++cell) total += cells[cell];
        return 1.0 / total;
      },
      work);
}

// With no means to take, e^-y saves a division in each cell.
void Column::solve_logs(Real* field, const double* mean, const Real* given, Real* work) const {
  if (coarsen_ > 1) return Flow::solve_logs(field, mean, given, work);
  exponentiate<-1>(field, mean);
  integrate([field](Index e) { return field[e]; }, work);
}

}  // namespace infobound
