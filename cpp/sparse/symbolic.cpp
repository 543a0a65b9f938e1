#include "sparse/symbolic.hpp"

namespace infobound {
namespace {

// A fixed charge, the moving of a front's entries, and its multiply-adds.
double front_cost(double pivots, double rest) {
  const double rows = pivots + rest;
  return 60 + 1.2 * rows * rows + 0.7 * (rows * rows * rows - rest * rest * rest) / 6;
}

}  // namespace

FrontTree::FrontTree(const Lists<Id>& neighbours, const Ids& order) : place(neighbours.size()) {
  const Id nodes = Id(neighbours.size()), eliminated = Id(order.size());
  std::iota(place.begin(), place.end(), 0);
  for (Id k = 0; k < eliminated; ++k) place[order[k]] = k;

  // Row k of the factor is the union of the tree's paths from k's earlier neighbours up to k.
  Ids parent(eliminated, -1), below(eliminated, 0), seen(eliminated, -1);
  for (Id row = 0; row < nodes; ++row)
    for (Id other : neighbours[row < eliminated ? order[row] : row])
      for (Id k = place[other]; 0 <= k && k < std::min(row, eliminated) && seen[k] != row;
           k = parent[k]) {
        seen[k] = row, ++below[k];
        if (parent[k] < 0 && row < eliminated) parent[k] = row;
      }

  // Each column starts as a front, and is named by its last pivot once it has absorbed children.
  const auto children = Lists<Id>::gather(eliminated, [&](const auto& put) {
    for (Id k = 0; k < eliminated; ++k)
      if (parent[k] >= 0) put(parent[k], k);
  });
  Ids pivots(eliminated, 1), owner(eliminated), sorted;
  std::iota(owner.begin(), owner.end(), 0);
  for (Id k = 0; k < eliminated; ++k) {
    sorted.assign(children[k].begin(), children[k].end());
    std::sort(sorted.begin(), sorted.end(),
              [&](Id a, Id b) { return std::pair(below[a], a) > std::pair(below[b], b); });
    for (Id child : sorted)
      if (front_cost(pivots[k] + pivots[child], below[k]) <
          front_cost(pivots[k], below[k]) + front_cost(pivots[child], below[child]))
        pivots[k] += pivots[child], owner[child] = k;
  }
  for (Id k = eliminated - 1; k >= 0; --k) owner[k] = owner[owner[k]];

  // A postorder of the merged tree. Roots hang from one imaginary front.
  const auto subfronts = Lists<Id>::gather(eliminated + 1, [&](const auto& put) {
    for (Id k = 0; k < eliminated; ++k)
      if (owner[k] == k) put(parent[k] < 0 ? eliminated : owner[parent[k]], k);
  });
  Ids tops, pending(subfronts[eliminated].begin(), subfronts[eliminated].end()),
      front_of(eliminated);
  while (!pending.empty()) {
    tops.push_back(pending.back());
    pending.pop_back();
    pending.insert(pending.end(), subfronts[tops.back()].begin(), subfronts[tops.back()].end());
  }
  std::reverse(tops.begin(), tops.end());
  for (Id f = 0; f < length(tops); ++f) front_of[tops[f]] = f;
  Ids next(tops.size());
  for (Id f = 0, first = 0; f < length(tops); first += pivots[tops[f++]]) {
    const Id top = tops[f];
    fronts.push_back(
        {next[f] = first, pivots[top], parent[top] < 0 ? -1 : front_of[owner[parent[top]]]});
    cost += front_cost(pivots[top], below[top]);
  }
  Ids node_at(eliminated);
  for (Id k = 0; k < eliminated; ++k)
    node_at[place[order[k]] = next[front_of[owner[k]]]++] = order[k];

  seen.assign(nodes, -1);
  for (Id f = 0; f < length(tops); ++f) {
    const Id end = fronts[f].first + fronts[f].pivots;
    const auto touch = [&](Id at) {
      if (at >= end && seen[at] != f) seen[at] = f, rest.items.push_back(at);
    };
    for (Id at = fronts[f].first; at < end; ++at)
      for (Id other : neighbours[node_at[at]]) touch(place[other]);
    for (Id top : subfronts[tops[f]])
      for (Id k = rest.starts[front_of[top]]; k < rest.starts[front_of[top] + 1]; ++k)
        touch(rest.items[k]);
    std::sort(rest.items.begin() + rest.starts.back(), rest.items.end());
    rest.close();
  }
}

}  // namespace infobound
