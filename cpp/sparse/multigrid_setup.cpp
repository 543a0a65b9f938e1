#include <utility>

#include "sparse/multigrid.hpp"

namespace infobound {

Multigrid::Multigrid(Index nodes, std::span<const Link> links, std::span<const Link> grounds,
                     const double* typical, int most_iterations)
    : levels_(1), grounds_(grounds.begin(), grounds.end()), most_iterations_(most_iterations) {
  // Parallel links share a slot.
  const auto by_later = Lists<Link>::gather(nodes, [&](const auto& put) {
    for (const Link& link : links) {
      const auto [early, late] = std::minmax(link.first, link.second);
      put(late, Link{late, early, link.weight});
    }
  });
  Lists<Id>& earlier = levels_[0].earlier;
  links_.reserve(links.size());
  for (Id node = 0; node < nodes; ++node) {
    for (const Link& link : by_later[node]) {
      const auto known = std::find(earlier.items.begin() + earlier.starts.back(),
                                   earlier.items.end(), link.second);
      links_.push_back({node, Id(known - earlier.items.begin()), link.weight});
      if (known == earlier.items.end()) earlier.items.push_back(link.second);
    }
    earlier.close();
  }

  Buffer<double> values(levels_[0].value_count()), sums(2 * nodes + 2);
  Ids marks(4 * nodes + 2);
  assemble(typical, Values(levels_[0], values.data()));
  for (;;) {
    Level& level = levels_.back();
    level.neighbours = Lists<Neighbour>::gather(level.size(), [&](const auto& put) {
      for (Id node = 0, slot = 0; node < level.size(); ++node)
        for (Id other : level.earlier[node])
          put(node, Neighbour{other, slot}), put(other, Neighbour{node, slot}), ++slot;
    });
    level.next = Coarsening(level.neighbours, Values(level, values.data()).links);
    level.at = values_size_;
    values_size_ += level.value_count();
    if (level.next.count == 0 || level.next.count == level.size()) break;
    level.served = Lists<Neighbour>::gather(level.next.count, [&](const auto& put) {
      for (Id node = 0, slot = 0; node < level.size(); ++node)
        for (Id source : level.next.sources[node]) put(source, Neighbour{node, slot++});
    });

    values.resize(level.value_count());
    interpolate(level, Values(level, values.data()), marks.data());
    Level coarse;
    Buffer<double> coarse_values(kVectors * Index{level.next.count});
    galerkin(level, Values(level, values.data()), sums.data(), marks.data(),
             [&](Id row, Id column, double entry) {
               if (row == column) {
                 coarse_values[row] = entry;
                 coarse.earlier.close();
               } else {
                 coarse_values.push_back(-entry);
                 coarse.earlier.items.push_back(column);
               }
             });
    values = std::move(coarse_values);
    levels_.push_back(std::move(coarse));
  }
}

template <class T>
void Multigrid::assemble(const T* weights, Values<T> finest) const {
  const Ids& earlier = levels_[0].earlier.items;
  std::fill_n(finest.diagonal, nodes(), 0.0);
  std::fill_n(finest.links, earlier.size(), 0.0);
  for (const Link& link : links_) {
    const T weight = weights[link.weight];
    finest.links[link.second] += weight;
    finest.diagonal[link.first] += weight;
    finest.diagonal[earlier[link.second]] += weight;
  }
  for (const Link& ground : grounds_) finest.diagonal[ground.first] += weights[ground.weight];
}

// A fine node takes a weighted mean of its sources and the ground. A link to any other node is
// shared out as that node's own links to those sources are. Only positive weights count, so the
// result is bounded however far a sample is from the typical weights.
template <class T>
void Multigrid::interpolate(const Level& level, Values<T> values, Id* marks) {
  // Links below this share of the diagonal are not worth sharing out.
  constexpr double kWeak = 0.01, kTiny = 1e-300;
  const Coarsening& next = level.next;
  Id* const slot_of = marks;
  Neighbour* const common = reinterpret_cast<Neighbour*>(marks + level.size());
  std::fill_n(slot_of, level.size(), -1);
  for (Id node = 0; node < level.size(); ++node) {
    const Id begin = next.sources.starts[node], end = next.sources.starts[node + 1];
    if (next.coarse[node] >= 0) {
      values.shares[begin] = 1.0;
      continue;
    }
    T ground = values.diagonal[node];
    const T weak = kWeak * ground;
    Id slot = begin;
    for (Neighbour other : level.neighbours[node]) {
      ground -= values.links[other.slot];
      if (slot < end && next.coarse[other.node] == next.sources.items[slot]) {
        values.shares[slot] = max(values.links[other.slot], 0.0);
        slot_of[other.node] = slot++;
      }
    }
    for (Neighbour other : level.neighbours[node]) {
      const T link = values.links[other.slot];
      if (slot_of[other.node] >= begin || !any_less(weak, link)) continue;
      Id count = 0;
      for (Neighbour onward : level.neighbours[other.node]) {
        common[count] = {slot_of[onward.node], onward.slot};
        count += slot_of[onward.node] >= begin;
      }
      if (count == 0) continue;
      T total = kTiny;
      for (Id k = 0; k < count; ++k) total += max(values.links[common[k].slot], 0.0);
      const T weight = if_less(weak, link, link, T(0.0)), inverse = 1.0 / total;
      for (Id k = 0; k < count; ++k)
        values.shares[common[k].node] +=
            weight * (max(values.links[common[k].slot], 0.0) * inverse);
    }
    T total = max(ground, kTiny);
    for (slot = begin; slot < end; ++slot) total += values.shares[slot];
    const T inverse = 1.0 / total;
    for (slot = begin; slot < end; ++slot) values.shares[slot] *= inverse;
  }
}

// Calls put(row, column, entry) for the lower triangle of P'AP, each row ending on its diagonal.
// The order depends only on the pattern.
template <class T, class Put>
void Multigrid::galerkin(const Level& level, Values<T> values, T* sums, Id* marks, const Put& put) {
  // A sparse accumulator, compact so that it stays in the first cache. It has no branches.
  struct Row {
    T* sums;
    Id *slots, *places;
    Id count = 0, offset = 0;  // slots below `offset` belong to earlier rows

    IB_INLINE void add(Id place, T a, T b) {
      const bool fresh = slots[place] < offset;
      const Id slot = fresh ? count : slots[place] - offset;
      slots[place] = slot + offset, places[slot] = place;
      sums[count] = 0.0;
      sums[slot] = fma(a, b, sums[slot]);
      count += fresh;
    }
    void clear(Index size) {
      offset += std::exchange(count, 0);
      if (offset > 1 << 30) std::fill_n(slots, size, -1), offset = 0;
    }
  };
  const Index size = level.size(), both = size + level.next.count;
  std::fill_n(marks, both, -1);
  Row fine{sums, marks, marks + both},
      coarse{sums + size + 1, marks + size, marks + both + size + 1};
  const Lists<Id>& sources = level.next.sources;
  for (Id row = 0; row < level.next.count; ++row) {
    for (Neighbour served : level.served[row]) {
      const T share = values.shares[served.slot];
      fine.add(served.node, share, values.diagonal[served.node]);
      for (Neighbour other : level.neighbours[served.node])
        fine.add(other.node, -share, values.links[other.slot]);
    }
    for (Id k = 0; k < fine.count; ++k) {
      const Id node = fine.places[k];
      for (Id slot = sources.starts[node]; slot < sources.starts[node + 1]; ++slot)
        if (sources.items[slot] <= row)
          coarse.add(sources.items[slot], fine.sums[k], values.shares[slot]);
    }
    for (Id k = 0; k < coarse.count; ++k)
      if (coarse.places[k] < row) put(row, coarse.places[k], coarse.sums[k]);
    put(row, row, coarse.sums[coarse.slots[row] - coarse.offset]);
    fine.clear(size), coarse.clear(level.next.count);
  }
}

template <class T>
void Multigrid::prepare(const T* weights, T* work) const {
  T* const ground = work + values_size_;
  T* const sums = ground + nodes();
  Id* const marks = reinterpret_cast<Id*>(sums + 2 * nodes() + 2);
  std::fill_n(ground, nodes(), 0.0);
  for (const Link& link : grounds_) ground[link.first] += weights[link.weight];
  assemble(weights, Values(levels_[0], work));
  for (Index depth = 0; depth < length(levels_); ++depth) {
    const Level& level = levels_[depth];
    const Values values(level, work + level.at);
    for (Index node = 0; node < level.size(); ++node)
      values.reciprocal[node] = 1.0 / values.diagonal[node];
    if (depth + 1 == length(levels_)) break;
    Values coarse(levels_[depth + 1], work + levels_[depth + 1].at);
    interpolate(level, values, marks);
    galerkin(level, values, sums, marks, [&](Id row, Id column, T entry) {
      (row == column ? coarse.diagonal[row] : *coarse.links++) = row == column ? entry : -entry;
    });
  }
}

template void Multigrid::prepare(const Real*, Real*) const;
template void Multigrid::prepare(const double*, double*) const;

}  // namespace infobound
