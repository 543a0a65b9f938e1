#pragma once

#include "sparse/rows.hpp"

namespace infobound {

// The fronts of a multifrontal Cholesky factorisation, children before their parents.
struct FrontTree {
  struct Front {
    Id first, pivots;  // it eliminates the places first to first + pivots - 1
    Id parent;         // or -1
  };

  // Only the nodes of `order` are eliminated. Any further nodes of `neighbours` are a border, which
  // follows them. Fronts merge wherever that is cheaper, even at the cost of storing zeros.
  FrontTree(const Lists<Id>& neighbours, const Ids& order);

  Ids place;  // of each node in the final order
  std::vector<Front> fronts;
  Lists<Id> rest;   // the later places that each front touches, rising
  double cost = 0;  // rough cycles
};

}  // namespace infobound
