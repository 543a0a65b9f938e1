#pragma once

#include "sparse/rows.hpp"

namespace infobound {

// A neighbour, and where the weight of the link to it is kept.
struct Neighbour {
  Id node, slot;
};

// Classical coarsening with both passes (Ruge and Stueben, 1987), for links of these weights.
struct Coarsening {
  Coarsening() = default;
  Coarsening(const Lists<Neighbour>& neighbours, const double* weights);

  Ids coarse;  // each node's number on the coarse level, or -1
  Id count = 0;
  // The coarse nodes that each node interpolates from, by their coarse numbers.
  Lists<Id> sources;
};

}  // namespace infobound
