#include "flow/tracker.hpp"

#include <bit>
#include <limits>
#include <set>

#include <Eigen/LU>

namespace infobound {
namespace {

constexpr double kNegligible = 1e-11;

}  // namespace

// Through one simplex, held to `pinned` of its faces, in barycentric coordinates.
struct Tracker::Move {
  Id simplex = -1;
  int pinned = 4;
  double descent = 0;
  Eigen::Vector4d weights, rates;
};

void Tracker::finish(Index nodes, Index element_count) {
  const auto below = [](const Ids& ids, Index size) {
    return std::ranges::all_of(ids, [&](Id id) { return 0 <= id && id < size; });
  };
  check(1 <= dimension && dimension <= 3 && length(points) == nodes * dimension &&
            length(exits) == nodes && length(corners) == length(elements) * (dimension + 1) &&
            length(porosity) == element_count && length(vertical) == element_count &&
            below(corners, nodes) && below(elements, element_count),
        "the tracker's parts do not fit together");
  around = Lists<Id>::gather(nodes, [&](const auto& put) {
    for (Index k = 0; k < length(corners); ++k) put(corners[k], Id(k / (dimension + 1)));
  });
}

void Tracker::consider(Id simplex, const Place& place, Strided heads, Strided conductivity,
                       Move& best) const {
  const Id* const nodes = &corners[Index{simplex} * (dimension + 1)];
  Eigen::Vector4d weights = Eigen::Vector4d::Zero(), drops = Eigen::Vector4d::Zero();
  unsigned empty = (2u << dimension) - 1;
  for (int k = 0; k < place.count; ++k) {
    const Index corner = std::find(nodes, nodes + dimension + 1, place.nodes[k]) - nodes;
    if (corner > dimension) return;
    weights[corner] = place.weights[k];
    empty &= ~(1u << corner);
  }

  Eigen::Matrix3d sides = Eigen::Matrix3d::Identity();
  double level = 0;
  for (int k = 1; k <= dimension; ++k) {
    for (int axis = 0; axis < dimension; ++axis)
      sides(axis, k - 1) =
          points[Index{nodes[k]} * dimension + axis] - points[Index{nodes[0]} * dimension + axis];
    drops[k] = heads[nodes[0]] - heads[nodes[k]];
    level = std::max(level, std::abs(heads[nodes[k]]));
  }
  if (drops.cwiseAbs().maxCoeff() <= 1e-15 * level) return;
  Eigen::Matrix<double, 4, 3> gradients = Eigen::Matrix<double, 4, 3>::Zero();
  gradients.middleRows(1, dimension) = sides.inverse().topRows(dimension);
  gradients.row(0) = -gradients.colwise().sum();
  const Id element = elements[simplex];
  const Eigen::Vector3d shape(1, 1, vertical[element]);
  const Eigen::Matrix4d mobility = gradients * shape.asDiagonal() * gradients.transpose();
  const double speed = conductivity[element] / porosity[element];
  const double noise = kNegligible * (mobility * drops).cwiseAbs().maxCoeff();

  // Tries every set of the faces that the particle lies on, as faces to be held to.
  for (unsigned pinned = empty;; pinned = (pinned - 1) & empty) {
    if (const int count = std::popcount(pinned); count <= best.pinned && count < dimension) {
      Eigen::Matrix4d held = mobility;
      for (int k = 0; k <= dimension; ++k)
        if (pinned >> k & 1) held -= (held.col(k) * held.row(k) / held(k, k)).eval();
      Eigen::Vector4d rates = held * drops;
      bool inside = true;
      for (int k = 0; k <= dimension; ++k) {
        if (pinned >> k & 1 || std::abs(rates[k]) <= noise) rates[k] = 0;
        inside &= !(empty >> k & 1) || rates[k] >= 0;
      }
      const double descent = speed * rates.dot(drops);
      if (inside && rates.minCoeff() < 0 && descent > (count < best.pinned ? 0 : best.descent))
        best = {simplex, count, descent, weights, speed * rates};
    }
    if (!pinned) break;
  }
}

// Obtuse elements can leave a false pit in the heads. Filling it finds where it spills over, and
// the particle goes there in no time, which errs early. It is -1 if there is no way out nearby.
Id Tracker::way_out(Id pit, Strided heads) const {
  std::set<std::pair<double, Id>> shore{{heads[pit], pit}};
  std::set<Id> seen{pit};
  while (!shore.empty() && seen.size() < 4096) {
    const auto [level, node] = shore.extract(shore.begin()).value();
    if (level < heads[pit] - kNegligible * std::abs(heads[pit]) || exits[node] == kOpenBoundary)
      return node;
    for (Id simplex : around[node])
      for (int k = 0; k <= dimension; ++k)
        if (const Id next = corners[Index{simplex} * (dimension + 1) + k]; seen.insert(next).second)
          shore.emplace(heads[next], next);
  }
  return -1;
}

double Tracker::time(Place place, const Buffer<char>& target, bool captures, Strided heads,
                     Strided conductivity) const {
  double elapsed = 0;
  for (Index step = 0; step < 1000 + 20 * length(elements); ++step) {
    const auto everywhere = [&](const auto& holds) {
      return std::all_of(place.nodes.begin(), place.nodes.begin() + place.count, holds);
    };
    const auto open = [&](Id node) { return exits[node] == kOpenBoundary; };
    Move move;
    for (Id simplex : around[place.nodes[0]]) consider(simplex, place, heads, conductivity, move);
    if (captures && move.simplex >= 0)
      for (int k = 0; k <= dimension; ++k)
        if (target[corners[Index{move.simplex} * (dimension + 1) + k]]) return elapsed;
    if (move.simplex < 0 && everywhere([&](Id node) { return exits[node] == kNone; }))
      if (const Id node = way_out(place.nodes[0], heads); node >= 0) {
        place = {1, {node}, {1.0}};
        if (!open(node)) continue;
      }
    // Water that could only slide along an open boundary leaves through it.
    bool leaving = move.pinned > 0 && everywhere(open);
    for (int k = 0; move.simplex >= 0 && k <= dimension; ++k)
      leaving &= move.rates[k] <= 0 || open(corners[Index{move.simplex} * (dimension + 1) + k]);
    if (move.simplex < 0 || leaving)
      return everywhere([&](Id node) { return target[node]; })
                 ? elapsed
                 : std::numeric_limits<double>::infinity();

    double duration = std::numeric_limits<double>::infinity();
    for (int k = 0; k <= dimension; ++k)
      if (move.rates[k] < 0) duration = std::min(duration, move.weights[k] / -move.rates[k]);
    elapsed += duration;
    const Eigen::Vector4d weights = move.weights + duration * move.rates;
    place.count = 0;
    for (int k = 0; k <= dimension; ++k)
      if (weights[k] > kNegligible) {
        place.nodes[place.count] = corners[Index{move.simplex} * (dimension + 1) + k];
        place.weights[place.count++] = weights[k];
      }
    if (place.count == 0) break;
  }
  return std::numeric_limits<double>::quiet_NaN();
}

}  // namespace infobound
