#include "paths/functions.hpp"

#include <limits>

namespace infobound {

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

void CallbackFunction::evaluate(const Real* inputs, const Real* live, Index packs, bool, Real* rows,
                                Real* scratch) const {
  const Index paths = packs * kLanes;
  const double *const from = reinterpret_cast<const double*>(inputs),
                      *const wanted = reinterpret_cast<const double*>(live);
  double *const to = reinterpret_cast<double*>(rows),
                *const in = reinterpret_cast<double*>(scratch), *const out = in + inputs_ * paths;
  Index count = 0;
  for (Index path = 0; path < paths; ++path) {
    for (Index i = 0; i < inputs_; ++i) in[count * inputs_ + i] = from[i * paths + path];
    count += wanted[path] != 0;
  }
  std::fill_n(out, count * outputs_, std::numeric_limits<double>::quiet_NaN());
  if (count) callback_(in, count, out);
  for (Index i = 0; i < outputs_; ++i)
    for (Index path = 0, done = 0; path < paths; ++path)
      to[i * paths + path] = wanted[path] != 0 ? out[done++ * outputs_ + i] : 0;
}

}  // namespace infobound
