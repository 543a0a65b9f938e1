#include "flow/network.hpp"

#include "sparse/ordering.hpp"
#include "sparse/symbolic.hpp"

namespace infobound {

void Network::finish() {
  constexpr const char* kMismatch = "the network's parts do not fit together";
  check(0 <= free && free <= nodes && elements < inputs && from.size() == to.size() &&
            !cases.empty() && conductance.has_shape(length(from), inputs) &&
            length(coordinates) == free * dimension,
        kMismatch);
  for (const Case& each : cases)
    check(each.fixed_heads.has_shape(nodes - free, inputs) && each.loads.has_shape(free, inputs),
          kMismatch);
  links.reserve(from.size());
  for (Id edge = 0; edge < length(from); ++edge) {
    const auto [early, late] = std::minmax(from[edge], to[edge]);
    check(0 <= early && early < late && late < nodes, kMismatch);
    if (early < free) (late < free ? links : grounds).push_back({early, late, edge});
  }
}

const Ids& Network::elimination_order() const {
  std::call_once(ordered_, [&] {
    const Lists<Id> neighbours = neighbours_of(free, links);
    order_ = dissection_order(neighbours, coordinates, dimension);
    // On a large grid dissection always wins.
    if (regular && free > 20000) return;
    Ids other = minimum_degree_order(neighbours);
    if (FrontTree(neighbours, other).cost < FrontTree(neighbours, order_).cost)
      order_ = std::move(other);
  });
  return order_;
}

}  // namespace infobound
