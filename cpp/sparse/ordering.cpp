#include "sparse/ordering.hpp"

#include <Eigen/OrderingMethods>
#include <Eigen/SparseCore>
#include <array>

namespace infobound {
namespace {

constexpr Index kSmallestDissected = 4;

class Dissection {
 public:
  Dissection(const Lists<Id>& neighbours, std::span<const double> coordinates, int dimension)
      : neighbours_(neighbours), region_(neighbours.size(), 0) {
    // Diagonals come first, and so win ties.
    if (dimension == 1) normals_ = {{1, 0, 0}};
    if (dimension == 2) normals_ = {{1, 1, 0}, {1, -1, 0}, {1, 0, 0}, {0, 1, 0}};
    if (dimension == 3)
      normals_ = {{1, 1, 1},  {1, 1, -1}, {1, -1, 1}, {1, -1, -1}, {1, 1, 0},
                  {1, -1, 0}, {1, 0, 0},  {0, 1, 0},  {0, 0, 1}};
    heights_.assign(normals_.size(), Buffer<float>(neighbours.size(), 0));
    for (Index k = 0; k < length(normals_); ++k)
      for (Index node = 0; node < neighbours.size(); ++node)
        for (int axis = 0; axis < dimension; ++axis)
          heights_[k][node] +=
              float(normals_[k][axis] * (coordinates[node * dimension + axis] - coordinates[axis]));
  }

  // Rearranges the nodes as: one half, the other half, the separator.
  void order(std::span<Id> nodes) {
    if (length(nodes) < kSmallestDissected) return;
    const Id region = ++regions_;
    for (Id node : nodes) region_[node] = region;

    Cut best{};
    double least = std::numeric_limits<double>::infinity();
    for (const Buffer<float>& heights : heights_) {
      scratch_.clear();
      const Index stride = 1 + length(nodes) / 2048;
      for (Index k = 0; k < length(nodes); k += stride) scratch_.push_back(heights[nodes[k]]);
      std::nth_element(scratch_.begin(), scratch_.begin() + length(scratch_) / 2, scratch_.end());
      const Cut cut{heights.data(), scratch_[scratch_.size() / 2], region};
      double counts[3] = {};
      for (Id node : nodes) ++counts[side(cut, node)];
      const double cost = (counts[2] + 0.01) / std::sqrt(counts[0] * counts[1]);
      if (cost < least) least = cost, best = cut;
    }
    if (!best.heights) return;

    const auto part = [&](std::span<Id> from, int which) {
      const auto end = std::stable_partition(from.begin(), from.end(),
                                             [&](Id node) { return side(best, node) == which; });
      return from.first(end - from.begin());
    };
    const auto below = part(nodes, 0), above = part(nodes.subspan(below.size()), 1);
    order(below);
    order(above);
  }

 private:
  struct Cut {
    const float* heights;
    float level;
    Id region;
  };

  // 0 below the cut, 1 above it, and 2 in the separator.
  int side(const Cut& cut, Id node) const {
    if (cut.heights[node] < cut.level) return 0;
    for (Id other : neighbours_[node])
      if (cut.heights[other] < cut.level && region_[other] == cut.region) return 2;
    return 1;
  }

  const Lists<Id>& neighbours_;
  std::vector<std::array<double, 3>> normals_;
  std::vector<Buffer<float>> heights_;
  std::vector<float> scratch_;
  Ids region_;
  Id regions_ = 0;
};

}  // namespace

Ids dissection_order(const Lists<Id>& neighbours, std::span<const double> coordinates,
                     int dimension) {
  check(1 <= dimension && dimension <= 3 && length(coordinates) == neighbours.size() * dimension,
        "each node needs one to three coordinates");
  Ids nodes(neighbours.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  Dissection(neighbours, coordinates, dimension).order(nodes);
  return nodes;
}

Ids minimum_degree_order(const Lists<Id>& neighbours) {
  const Index size = neighbours.size();
  if (size == 0) return {};
  std::vector<Eigen::Triplet<float, Id>> entries;
  for (Id node = 0; node < size; ++node) {
    entries.emplace_back(node, node, 1.f);
    for (Id other : neighbours[node]) entries.emplace_back(node, other, 1.f);
  }
  Eigen::SparseMatrix<float, Eigen::ColMajor, Id> pattern(size, size);
  pattern.setFromTriplets(entries.begin(), entries.end());
  Eigen::PermutationMatrix<Eigen::Dynamic, Eigen::Dynamic, Id> order;
  Eigen::AMDOrdering<Id>()(pattern, order);
  return Ids(order.indices().begin(), order.indices().end());
}

}  // namespace infobound
