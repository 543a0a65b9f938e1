#pragma once

#include "sparse/symbolic.hpp"

namespace infobound {

// Multifrontal Cholesky factorisation (Duff and Reid, 1983) of a bordered matrix [A B; B' 0], for
// T of Real or double.
//
// Eliminating A leaves -B' A^{-1} B in the corner. With a load and a linear goal as columns of B,
// that is the goal's value, and the factor never has to be stored.
class Multifrontal {
 public:
  // Each link adds its weight to two diagonal entries and subtracts it between them. Each of
  // `entries` adds its weight at (first, second), where `first` is eliminated. Nodes from
  // order.size() on are the border.
  Multifrontal(Index nodes, std::span<const Link> links, std::span<const Link> entries,
               const Ids& order, bool solving);

  Index workspace() const {
    return stack_size_[0] + stack_size_[1] + factor_size_ + (solving_ ? length(place_) : 0);
  }

  // The floating-point operations of one `factor`.
  double operations() const {
    double total = 0;
    for (const Front& front : fronts_)
      for (Index k = 0; k < front.pivots; ++k)
        total += double(front.rows - k) * double(front.rows - k);
    return total;
  }

  // Writes the corner as a packed triangle. A matrix that is not positive definite gives NaN.
  template <class T>
  void factor(const T* weights, T* corner, T* work) const;
  // After `factor`, and only if `solving`: A^{-1} times one column of B.
  template <class T>
  void solve(Index column, T* solution, T* work) const;

 private:
  // Fronts live on two stacks, by the parity of their depth, so a child's is never in the way.
  struct Front {
    Id first, pivots, rows;
    Id reach;  // how many of its later rows are pivots of its parent
    Index at, factor_at;
  };
  struct Coupling {
    Id between, first, second, weight;  // places in the front
  };
  struct Entry {
    Id at, weight;
  };

  template <bool kPivotColumns, class T>
  void extend_add(Id child, const T* work, T* front) const;

  Index eliminated_, stack_size_[2] = {}, factor_size_ = 0;
  bool solving_;
  Ids place_;
  std::vector<Front> fronts_;
  Lists<Id> children_;  // the last list holds the roots
  Lists<Id> rest_, in_parent_;
  Lists<Coupling> couplings_;
  Lists<Entry> entries_;
};

}  // namespace infobound
