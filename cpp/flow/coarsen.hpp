#pragma once

#include "lanes/memory.hpp"
#include "lanes/pack.hpp"

namespace infobound {

// Gives each element a mean of its cells' conductivities.
struct Coarsen {
  enum Mean { kArithmetic, kGeometric, kHarmonic };

  Index cells, width;  // `width` cells in each element
  Ids members;         // element after element
  Mean mean;

  Index elements() const { return length(members) / width; }
  void validate() const;
  // A lane with a conductivity that is zero or not finite is NaN throughout.
  void apply(const Real* conductivity, Real* means) const;
};

}  // namespace infobound
