#pragma once

#include <algorithm>
#include <numeric>
#include <span>

#include "lanes/memory.hpp"
#include "lanes/scalar.hpp"

namespace infobound {

// Lists of items, one after another.
template <class Item>
struct Lists {
  Ids starts{0};
  Buffer<Item> items;

  // `each(put)` calls put(list, item) for every item. It is run twice.
  template <class Each>
  static Lists gather(Index count, const Each& each) {
    Lists result;
    result.starts.assign(count + 2, 0);
    Index total = 0;
    each([&](Index list, const Item&) { ++result.starts[list + 2], ++total; });
    check(total < Index{1} << 31, "the sparse problem has too many entries; use a coarser grid");
    std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
    result.items.resize(total);
    each([&](Index list, const Item& item) { result.items[result.starts[list + 1]++] = item; });
    result.starts.pop_back();
    return result;
  }

  Index size() const { return length(starts) - 1; }
  IB_INLINE std::span<const Item> operator[](Index list) const {
    return {items.data() + starts[list], items.data() + starts[list + 1]};
  }
  // Ends the list that items have been pushed onto.
  void close() {
    check(length(items) < Index{1} << 31,
          "the sparse problem has too many entries; use a coarser grid");
    starts.push_back(static_cast<Id>(items.size()));
  }
};

// A sparse matrix of plain numbers, by rows.
struct SparseRows {
  Lists<Id> columns;
  Buffer<double> values;

  Index size() const { return columns.size(); }
  bool empty(Index row) const { return columns[row].empty(); }

  template <class T>
  IB_INLINE T times(Index row, const T* vector) const {
    T total = 0.0;
    for (Id k = columns.starts[row]; k < columns.starts[row + 1]; ++k)
      total = fma(vector[columns.items[k]], values[k], total);
    return total;
  }

  // Calls visit(column, value) along a row.
  template <class Visit>
  IB_INLINE void each(Index row, const Visit& visit) const {
    for (Id k = columns.starts[row]; k < columns.starts[row + 1]; ++k)
      visit(columns.items[k], values[k]);
  }

  bool has_shape(Index rows, Index width) const {
    return size() == rows && columns.starts[0] == 0 && columns.starts.back() == length(values) &&
           values.size() == columns.items.size() && std::ranges::is_sorted(columns.starts) &&
           std::ranges::all_of(columns.items,
                               [&](Id column) { return 0 <= column && column < width; });
  }
};

// A weighted link between two unknowns. Its weight is entry `weight` of some array of values.
struct Link {
  Id first, second, weight;
};

// Each node's neighbours.
inline Lists<Id> neighbours_of(Index nodes, std::span<const Link> links) {
  return Lists<Id>::gather(nodes, [&](const auto& put) {
    for (const Link& link : links) put(link.first, link.second), put(link.second, link.first);
  });
}

}  // namespace infobound
