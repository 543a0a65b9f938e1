#pragma once

#include "lanes/pack.hpp"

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
};

}  // namespace infobound
