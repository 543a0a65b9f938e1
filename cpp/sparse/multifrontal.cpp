#include "sparse/multifrontal.hpp"

#include "sparse/front.hpp"

namespace infobound {

using front::triangle;

Multifrontal::Multifrontal(Index nodes, std::span<const Link> links, std::span<const Link> entries,
                           const Ids& order, bool solving)
    : eliminated_(length(order)), solving_(solving) {
  Buffer<Link> all(links.begin(), links.end());
  std::ranges::copy_if(entries, std::back_inserter(all),
                       [](Link e) { return e.first != e.second; });
  FrontTree tree(neighbours_of(nodes, all), order);
  place_ = std::move(tree.place), rest_ = std::move(tree.rest);
  const Id count = Id(tree.fronts.size());
  children_ = Lists<Id>::gather(count + 1, [&](const auto& put) {
    for (Id f = 0; f < count; ++f)
      put(tree.fronts[f].parent < 0 ? count : tree.fronts[f].parent, f);
  });

  Ids parity(count), front_at(eliminated_);
  for (Id f = count - 1; f >= 0; --f)
    parity[f] = tree.fronts[f].parent >= 0 && !parity[tree.fronts[f].parent];
  Index tops[2] = {};
  for (Id f = 0; f < count; ++f) {
    const auto [first, pivots, parent] = tree.fronts[f];
    const Id rows = pivots + Id(rest_[f].size());
    check(rows < 1 << 15, "the direct solver cannot take this problem; use the multigrid solver");
    fronts_.push_back({first, pivots, rows, 0, tops[parity[f]], factor_size_});
    std::fill_n(front_at.begin() + first, pivots, f);
    stack_size_[parity[f]] = std::max(stack_size_[parity[f]], tops[parity[f]] += triangle(rows));
    if (!children_[f].empty()) tops[!parity[f]] = fronts_[children_[f][0]].at;
    if (solving) factor_size_ += triangle(pivots) + Index{rows - pivots} * pivots;
  }
  for (Id f = 0; f < count; ++f) fronts_[f].at += parity[f] * stack_size_[0];

  const auto row_in = [&](Id f, Id at) -> Id {
    if (f < 0) return at - Id(eliminated_);
    const Front& own = fronts_[f];
    if (at < own.first + own.pivots) return at - own.first;
    return own.pivots + Id(std::ranges::lower_bound(rest_[f], at) - rest_[f].begin());
  };
  for (Id f = 0; f < count; ++f) {
    const Id parent = tree.fronts[f].parent;
    for (Id at : rest_[f]) {
      in_parent_.items.push_back(row_in(parent, at));
      fronts_[f].reach += parent >= 0 && in_parent_.items.back() < fronts_[parent].pivots;
    }
    in_parent_.close();
  }

  // An entry is assembled in the front of its earlier place.
  const auto assign = [&](std::span<const Link> list, const auto& put) {
    for (const Link& link : list) {
      const auto [early, late] = std::minmax(place_[link.first], place_[link.second]);
      const Id f = front_at[early];
      put(f, row_in(f, early), row_in(f, late), link.weight);
    }
  };
  const auto at = [](Id row, Id column) { return Id(triangle(row) + column); };
  couplings_ = Lists<Coupling>::gather(count, [&](const auto& put) {
    assign(links, [&](Id f, Id early, Id late, Id weight) {
      put(f, Coupling{at(late, early), at(early, early), at(late, late), weight});
    });
  });
  entries_ = Lists<Entry>::gather(count, [&](const auto& put) {
    assign(entries,
           [&](Id f, Id early, Id late, Id weight) { put(f, Entry{at(late, early), weight}); });
  });
}

// Adds the part of a child's update that falls in its parent's pivot columns, or the other part.
template <bool kPivotColumns, class T>
IB_INLINE void Multifrontal::extend_add(Id child, const T* work, T* front) const {
  const Front& own = fronts_[child];
  const Id* const rows = in_parent_[child].data();
  const Index count = own.rows - own.pivots, reach = own.reach, begin = kPivotColumns ? 0 : reach;
  const T* from = work + own.at + triangle(own.pivots + begin) + own.pivots;
  for (Index i = begin; i < count; from += own.pivots + ++i) {
    T* const to = front + triangle(rows[i]);
    for (Index j = begin, end = kPivotColumns ? std::min(i + 1, reach) : i + 1; j < end; ++j)
      to[rows[j]] += from[j];
  }
}

template <class T>
void Multifrontal::factor(const T* weights, T* corner, T* work) const {
  T* stored = work + stack_size_[0] + stack_size_[1];
  for (Id f = 0; f < length(fronts_); ++f) {
    const Index rows = fronts_[f].rows, pivots = fronts_[f].pivots;
    T* const own = work + fronts_[f].at;
    const auto each_pivot_entry = [&](const auto& visit) {
      T* row = own;
      for (Index i = 0; i < rows; row += ++i)
        for (Index j = 0, end = std::min(i + 1, pivots); j < end; ++j) visit(row[j]);
    };

    each_pivot_entry([](T& entry) { entry = 0.0; });
    for (const Coupling& link : couplings_[f]) {
      const T weight = weights[link.weight];
      own[link.between] -= weight;
      own[link.first] += weight;
      if (link.second < triangle(pivots)) own[link.second] += weight;
    }
    for (const Entry& entry : entries_[f]) own[entry.at] += weights[entry.weight];
    for (Id child : children_[f]) extend_add<true>(child, work, own);

    front::factor(own, rows, pivots);

    for (const Coupling& link : couplings_[f])
      if (link.second >= triangle(pivots)) own[link.second] += weights[link.weight];
    for (Id child : children_[f]) extend_add<false>(child, work, own);
    if (solving_) each_pivot_entry([&](const T& entry) { *stored++ = entry; });
  }
  std::fill_n(corner, triangle(length(place_) - eliminated_), 0.0);
  for (Id root : children_[length(fronts_)]) extend_add<false>(root, work, corner);
}

// The border's rows of the factor already hold L^{-1} B, so only the backward sweep is left.
template <class T>
void Multifrontal::solve(Index column, T* solution, T* work) const {
  const T* const factor = work + stack_size_[0] + stack_size_[1];
  T* const x = work + stack_size_[0] + stack_size_[1] + factor_size_;
  for (Index at = eliminated_; at < length(place_); ++at)
    x[at] = at - eliminated_ == column ? -1.0 : 0.0;
  for (Id f = Id(fronts_.size()) - 1; f >= 0; --f) {
    const Index pivots = fronts_[f].pivots;
    T* const own = x + fronts_[f].first;
    const T* row = factor + fronts_[f].factor_at + triangle(pivots);
    const auto subtract = [&](Index count, T known) {
      for (Index j = 0; j < count; ++j) own[j] = fma(-known, row[j], own[j]);
    };
    std::fill_n(own, pivots, 0.0);
    for (Id at : rest_[f]) subtract(pivots, x[at]), row += pivots;
    for (Index i = pivots - 1; i >= 0; --i) {
      row = factor + fronts_[f].factor_at + triangle(i);
      subtract(i, own[i] *= row[i]);
    }
  }
  for (Index node = 0; node < eliminated_; ++node) solution[node] = x[place_[node]];
}

template void Multifrontal::factor(const Real*, Real*, Real*) const;
template void Multifrontal::factor(const double*, double*, double*) const;
template void Multifrontal::solve(Index, Real*, Real*) const;
template void Multifrontal::solve(Index, double*, double*) const;

}  // namespace infobound
