#include "paths/functions.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace infobound {
namespace {

const double* numbers(const Real* packs) { return reinterpret_cast<const double*>(packs); }
double* numbers(Real* packs) { return reinterpret_cast<double*>(packs); }

// The slots in [begin, end) whose flag is `wanted`, of which there are at most `most`.
std::vector<Id> find_slots(const Real* live, double wanted, Index begin, Index end, Index most) {
  std::vector<Id> found(most + 1);
  Index count = 0;
  for (Index pack = begin / kLanes; pack * kLanes < end; ++pack) {
    const Real difference = live[pack] - wanted;
    if (!any_less(difference * difference, 1.0)) continue;
    IB_UNROLL
    for (int lane = 0; lane < kLanes; ++lane) {
      const Index slot = pack * kLanes + lane;
      found[count] = Id(slot);
      count += ((numbers(live)[slot] > 0) == (wanted > 0)) & (begin <= slot) & (slot < end);
    }
  }
  found.resize(count);
  return found;
}

}  // namespace

LinearFunction::LinearFunction(SparseRows matrix, std::vector<double> offset, Index inputs)
    : matrix_(std::move(matrix)), offset_(std::move(offset)) {
  check(matrix_.has_shape(length(offset_), inputs), "the matrix does not match the state");
}

void LinearFunction::evaluate(const Real* inputs, const Real*, Index packs, bool, Real* rows,
                              Real*) const {
  for (Index i = 0; i < length(offset_); ++i)
    for (Index pack = 0; pack < packs; pack += kBundle) {
      Bundle total = offset_[i];
      matrix_.each(i, [&](Id column, double value) {
        total = fma(Bundle::load(inputs + column * packs + pack), value, total);
      });
      total.store(rows + i * packs + pack);
    }
}

void CompiledFunction::evaluate(const Real* inputs, const Real* live, Index packs, bool, Real* rows,
                                Real* scratch) const {
  // Each path's numbers must lie together, as those of a single row already do.
  const Index paths = packs * kLanes, dimension = dimension_, outputs = outputs_;
  Real* const results = outputs == 1 ? rows : scratch + dimension * packs;
  if (dimension > 1)
    for (Index pack = 0; pack < packs; ++pack)
      for (Index i = 0; i < dimension; ++i) {
        const double* const from = numbers(inputs + i * packs + pack);
        double* const to = numbers(scratch + pack * dimension) + i;
        IB_UNROLL
        for (int lane = 0; lane < kLanes; ++lane) to[lane * dimension] = from[lane];
      }
  std::fill_n(results, outputs * packs, std::numeric_limits<double>::quiet_NaN());

  const Pointer call = call_;
  const double *state = numbers(dimension == 1 ? inputs : scratch), *const times = numbers(
                                                                        inputs + dimension * packs);
  double* out = numbers(results);
  for (Index path = 0; path < paths; ++path, state += dimension, out += outputs)
    if (numbers(live)[path] > 0) call(state, times[path], out);

  if (outputs > 1)
    for (Index pack = 0; pack < packs; ++pack)
      for (Index i = 0; i < outputs; ++i) {
        const double* const from = numbers(results + pack * outputs) + i;
        Real row = 0.0;
        IB_UNROLL
        for (int lane = 0; lane < kLanes; ++lane) row.set(lane, from[lane * outputs]);
        rows[i * packs + pack] = row;
      }
}

void BatchFunction::evaluate(const Real* inputs, const Real* live, Index packs, bool, Real* rows,
                             Real*) const {
  const Index slots = packs * kLanes,
              count = Index(sum(std::reduce(live, live + packs, Real(0.0))));
  if (!count) return;
  // Most paths keep their places. Those beyond the first `count` slots borrow the idle ones.
  const std::vector<Id> idle = find_slots(live, 0, 0, count, std::min(count, slots - count)),
                        late = find_slots(live, 1, count, slots, length(idle));

  const auto gather = [&](double* to) {
    for (Index i = 0; i < inputs_; ++i, to += count) {
      const double* const from = numbers(inputs) + i * slots;
      std::copy_n(from, count, to);
      for (Index k = 0; k < length(idle); ++k) to[idle[k]] = from[late[k]];
    }
  };
  callback_(std::cref(gather), count, numbers(rows), slots);
  for (Index i = 0; i < outputs_; ++i) {
    double* const row = numbers(rows) + i * slots;
    for (Index k = 0; k < length(idle); ++k) row[late[k]] = row[idle[k]];
  }
}

}  // namespace infobound
