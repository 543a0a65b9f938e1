#pragma once

#include "lanes/math.hpp"

namespace infobound {

// A discretised flow problem, solved for one conductivity field in each lane. It is immutable, so
// threads can share it.
class Flow {
 public:
  virtual ~Flow() = default;

  virtual Index cells() const = 0;
  // How many random boundary values and rates a sample takes.
  virtual Index given() const = 0;
  // The length of a solution.
  virtual Index outputs() const = 0;
  // Packs that `solve` needs: at least outputs().
  virtual Index workspace() const = 0;
  // Leaves the solution at the start of `work`. A lane that cannot be solved is not finite.
  virtual void solve(const Real* conductivity, const Real* given, Real* work) const = 0;
  // The same, for the conductivity e^(field + mean). Both are padded to whole bundles, and the
  // field is overwritten.
  virtual void solve_logs(Real* field, const double* mean, const Real* given, Real* work) const {
    exponentiate<1>(field, mean);
    solve(field, given, work);
  }

 protected:
  template <int Sign>
  void exponentiate(Real* field, const double* mean) const {
    for (Index cell = 0, count = cells(); cell < count; cell += kBundle) {
      Bundle logs;
      IB_UNROLL
      for (int k = 0; k < kBundle; ++k) logs.v[k] = (field[cell + k] + mean[cell + k]).v[0];
      exp(Sign > 0 ? logs : -logs).store(field + cell);
    }
  }
};

}  // namespace infobound
