#pragma once

#include <mutex>

#include "sparse/rows.hpp"

namespace infobound {

// Linear finite elements, seen as nodes joined by conducting edges.
//
// Everything that varies between samples is linear in their inputs, which are each element's
// conductivity, then the number one, and then any random values.
struct Network {
  // One set of boundary values and rates. Drawdown needs a second one.
  struct Case {
    SparseRows fixed_heads;  // one row for each fixed node
    SparseRows loads;        // one row for each free node
  };

  // The first `free` nodes are the unknowns.
  Index nodes, free, elements, inputs;
  Ids from, to;
  SparseRows conductance;  // one row for each edge
  std::vector<Case> cases;
  int dimension;
  Buffer<double> coordinates;  // of the free nodes, in units of the typical element
  bool regular;                // whether they lie on a grid

  // Checks the above, and sorts the edges into the two lists below.
  void finish();
  // Made on first use.
  const Ids& elimination_order() const;

  Buffer<Link> links;    // between free nodes
  Buffer<Link> grounds;  // from a free node to a fixed one

 private:
  mutable std::once_flag ordered_;
  mutable Ids order_;
};

}  // namespace infobound
