#include "field/periodic.hpp"

#include <algorithm>

namespace infobound {
namespace {

using Term = PeriodicCovariance::Term;

// The correlation less the constant.
IB_INLINE Real compact(const Term& term, Real square) {
  if (!any_less(square, term.end * term.end)) return 0.0;
  const Real rest = max(0.0, (term.end - sqrt(square)) * (1 / (term.end - term.start)));
  const Real tail = term.height * rest * rest * rest, inside = term.start * term.start;
  if (!any_less(square, inside)) return tail;
  return if_less(square, inside, term.correlation.at_square(square).value - term.constant, tail);
}

void add_term(const Term& term, const Place own, const Place* others, Index count, Real* sums) {
  const double variance = term.variance;
  if (term.start < term.end)
    for (Index k = 0; k < count; ++k)
      sums[k] += variance * compact(term, squared_distance(own, others[k]));
  else
    for (Index k = 0; k < count; ++k)
      sums[k] += variance * term.correlation.at_square(squared_distance(own, others[k])).value;
}

}  // namespace

void PeriodicCovariance::with_cells(
    const Place& place, Index stride,
    const std::function<void(Cell, std::span<const Real>)>& use) const {
  Place wrapped;
  for (int axis = 0; axis < 3; ++axis)
    for (int lane = 0; lane < kLanes; ++lane) {
      const double period = double(shape[axis]), own = place[axis][lane];
      wrapped[axis].set(lane, own - period * std::floor(own / period));
    }
  const auto offset = [&](const Term& term, int axis, Index cell, int way) {
    const double period = double(shape[axis]);
    Real lag = double(cell) - wrapped[axis];
    lag = if_less(lag, 0.0, lag + period, lag);
    lag = cut_axes ? lag - way * period : if_less(lag, period / 2, lag, lag - period);
    const auto& step = term.steps[axis];
    return Place{lag * step[0], lag * step[1], lag * step[2]};
  };
  const auto ways = [&](int axis) { return axis + cut_axes >= 3 ? 2 : 1; };
  double constant = 0;
  for (const Term& term : terms) constant += term.variance * term.constant;

  // Each run of the last axis is placed once, and serves every line.
  constexpr Index kRun = 256;
  std::vector<Place> along;
  Real sums[kRun];
  for (Index left = 0; left < shape[2]; left += kRun * stride) {
    const Index count = std::min(kRun, divide_up(shape[2] - left, stride));
    along.clear();
    for (const Term& term : terms)
      for (int way = 0; way < ways(2); ++way)
        for (Index k = 0; k < count; ++k) along.push_back(offset(term, 2, left + k * stride, way));
    for (Index line = 0; line < shape[0] * shape[1]; ++line) {
      const Cell cell{line / shape[1], line % shape[1], left};
      std::fill_n(sums, count, constant);
      const Place* others = along.data();
      for (const Term& term : terms)
        for (int way = 0; way < ways(2); ++way, others += count)
          for (int corner = 0; corner < ways(0) * ways(1); ++corner) {
            const Place a = offset(term, 0, cell[0], corner / ways(1)),
                        b = offset(term, 1, cell[1], corner % ways(1));
            add_term(term, {-a[0] - b[0], -a[1] - b[1], -a[2] - b[2]}, others, count, sums);
          }
      use(cell, std::span(sums, count));
    }
  }
}

// Moving the point back by one cell in each lane puts neighbouring cells in the lanes.
void PeriodicCovariance::first_row(double* out) const {
  Place place{};
  for (int lane = 0; lane < kLanes; ++lane) place[2].set(lane, -lane);
  with_cells(place, kLanes, [&](Cell cell, std::span<const Real> run) {
    std::memcpy(out + (cell[0] * shape[1] + cell[1]) * shape[2] + cell[2], run.data(),
                std::min(length(run) * kLanes, shape[2] - cell[2]) * sizeof(double));
  });
}

}  // namespace infobound
