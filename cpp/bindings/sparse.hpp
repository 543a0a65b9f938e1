#pragma once

#include "bindings/bindings.hpp"
#include "sparse/rows.hpp"

namespace infobound {

// A compressed sparse row matrix: starts, columns and values.
using SparseArrays = std::tuple<IdArray, IdArray, Array>;

template <class T, int kFlags>
Buffer<T> buffer_of(const py::array_t<T, kFlags>& array) {
  return Buffer<T>(array.data(), array.data() + array.size());
}

inline SparseRows rows_of(const SparseArrays& rows) {
  const auto& [starts, columns, values] = rows;
  check(starts.size() > 0, "a sparse matrix needs its rows' starts");
  return {{buffer_of(starts), buffer_of(columns)}, buffer_of(values)};
}

}  // namespace infobound
