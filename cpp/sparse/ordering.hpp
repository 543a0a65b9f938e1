// Orders of elimination that keep a sparse Cholesky factor small. Each lists the nodes in order.
#pragma once

#include "sparse/rows.hpp"

namespace infobound {

// Nested dissection by planes, for nodes with `dimension` coordinates each. Diagonal planes are
// tried too: on a five-point grid they are the shorter cuts, and halve the arithmetic.
Ids dissection_order(const Lists<Id>& neighbours, std::span<const double> coordinates,
                     int dimension);

// Approximate minimum degree, which needs no geometry and so copes with graded meshes.
Ids minimum_degree_order(const Lists<Id>& neighbours);

}  // namespace infobound
