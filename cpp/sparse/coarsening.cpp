#include "sparse/coarsening.hpp"

namespace infobound {
namespace {

// Shares of a node's greatest weight: above the first it depends on a neighbour, and above the
// second the two must share a coarse node. The odd figures keep the exact ratios of a uniform grid
// away from the thresholds, where rounding would decide.
constexpr double kStrong = 0.2371, kVital = 0.7713;

enum Kind : char { kUndecided, kCoarse, kFine };

Lists<Id> strong_links(const Lists<Neighbour>& neighbours, const double* weights, double share) {
  Lists<Id> strong;
  strong.items.reserve(neighbours.items.size());
  for (Index node = 0; node < neighbours.size(); ++node) {
    double greatest = 0;
    for (Neighbour other : neighbours[node]) greatest = std::max(greatest, weights[other.slot]);
    for (Neighbour other : neighbours[node])
      if (weights[other.slot] > share * greatest) strong.items.push_back(other.node);
    strong.close();
  }
  return strong;
}

// Makes coarse, again and again, the undecided node that the most others depend on. Fine ones
// count double. Stale entries are left in the queues and skipped.
std::vector<Kind> first_pass(const Lists<Id>& depends) {
  const Id size = Id(depends.size());
  const auto dependants = Lists<Id>::gather(size, [&](const auto& put) {
    for (Id node = 0; node < size; ++node)
      for (Id other : depends[node]) put(other, node);
  });
  struct Queue {
    Ids nodes;
    Index next = 0;
  };
  std::vector<Kind> kinds(size, kUndecided);
  std::vector<Queue> queues;
  Ids demand(size, 0);
  Id top = 0;
  const auto change = [&](Id node, Id by) {
    if (kinds[node] != kUndecided) return;
    top = std::max(top, demand[node] += by);
    if (top >= length(queues)) queues.resize(top + 1);
    queues[demand[node]].nodes.push_back(node);
  };
  for (Id node = 0; node < size; ++node) change(node, Id(dependants[node].size()));
  while (top > 0) {
    Queue& queue = queues[top];
    if (queue.next == length(queue.nodes)) {
      queue.nodes.clear(), queue.next = 0, --top;
      continue;
    }
    const Id node = queue.nodes[queue.next++];
    if (kinds[node] != kUndecided || demand[node] != top) continue;
    kinds[node] = kCoarse;
    for (Id fine : dependants[node]) {
      if (kinds[fine] != kUndecided) continue;
      kinds[fine] = kFine;
      for (Id other : depends[fine]) change(other, 1);
    }
    for (Id other : depends[node]) change(other, -1);
  }
  std::ranges::replace(kinds, kUndecided, kFine);
  return kinds;
}

// Adds coarse nodes until each fine node shares one with every fine node that is vital to it.
void second_pass(const Lists<Id>& depends, const Lists<Id>& vital, std::vector<Kind>& kinds) {
  Ids serves(kinds.size(), -1);
  for (Id node = 0; node < length(kinds); ++node) {
    if (kinds[node] != kFine) continue;
    for (Id other : depends[node])
      if (kinds[other] == kCoarse) serves[other] = node;
    Id promoted = -1;
    for (Id other : vital[node]) {
      if (kinds[other] != kFine ||
          std::ranges::any_of(depends[other], [&](Id k) { return serves[k] == node; }))
        continue;
      promoted = promoted < 0 ? other : node;
      if (promoted == node) break;
      serves[other] = node;
    }
    if (promoted >= 0) kinds[promoted] = kCoarse;
  }
}

}  // namespace

Coarsening::Coarsening(const Lists<Neighbour>& neighbours, const double* weights) {
  const Lists<Id> depends = strong_links(neighbours, weights, kStrong);
  std::vector<Kind> kinds = first_pass(depends);
  second_pass(depends, strong_links(neighbours, weights, kVital), kinds);
  for (Kind kind : kinds) coarse.push_back(kind == kCoarse ? count++ : -1);
  for (Id node = 0; node < length(kinds); ++node) {
    if (coarse[node] >= 0) {
      sources.items.push_back(coarse[node]);
    } else {
      for (Id other : depends[node])
        if (coarse[other] >= 0) sources.items.push_back(coarse[other]);
    }
    sources.close();
  }
}

}  // namespace infobound
