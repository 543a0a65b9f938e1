#include "field/sequential.hpp"

#include <algorithm>
#include <bit>

#include "lanes/parallel.hpp"
#include "sparse/front.hpp"

namespace infobound {
namespace {

// This share of the variance is independent noise, so that points may coincide.
constexpr double kJitter = 1e-10;
constexpr Index kBlock = 32 * kLanes;

// Leaves the nearest candidates first, in their own order. Ties go to the earlier candidate.
void pick_nearest(const double* places, Id point, std::span<const Id> candidates, Index count,
                  std::vector<std::uint64_t>& keys, Id* picked) {
  keys.clear();
  for (Index k = 0; k < length(candidates) && candidates[k] >= 0; ++k) {
    double square = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const double offset =
          places[3 * Index{point} + axis] - places[3 * Index{candidates[k]} + axis];
      square += offset * offset;
    }
    keys.push_back(std::bit_cast<std::uint64_t>(square) >> 16 << 16 | std::uint64_t(k));
  }
  if (length(keys) > count) std::nth_element(keys.begin(), keys.begin() + count, keys.end());
  for (Index k = 0; k < count; ++k)
    picked[k] = k < length(keys) ? candidates[keys[k] & 0xFFFF] : -1;
}

}  // namespace

SequentialSampler::SequentialSampler(std::span<const double> places, std::span<const Id> order,
                                     std::span<const Id> candidates, Index neighbours,
                                     const Correlation& correlation, double variance, double nugget,
                                     Index noisy, int threads)
    : order_(order.begin(), order.end()),
      neighbours_(neighbours),
      noisy_(noisy),
      white_(std::sqrt(nugget)) {
  const Index points = length(order), width = points ? length(candidates) / points : 0;
  const auto within = [&](std::span<const Id> ids, Id least) {
    return std::all_of(ids.begin(), ids.end(), [&](Id id) { return least <= id && id < points; });
  };
  check(length(places) == 3 * points && width < 1 << 16 && neighbours > 0 &&
            neighbours % kBundle == 0 && 0 <= noisy && noisy <= points && within(order, 0) &&
            within(candidates, -1),
        "the neighbours do not match the points");
  parents_.resize(points * neighbours);
  weights_.resize(points * neighbours);
  deviations_.resize(points);

  // Here the lanes hold different points. The front's last row is the point's own.
  parallel_for(divide_up(points, kBlock), threads, [&](Index block, int) {
    std::vector<std::uint64_t> keys;
    std::vector<Place> near(neighbours + 1, Place{});
    Buffer<Real> matrix(front::triangle(neighbours + 1));
    Real* const last = &matrix[front::triangle(neighbours)];
    for (Index first = block * kBlock; first < std::min((block + 1) * kBlock, points);
         first += kLanes) {
      const Index lanes = std::min<Index>(kLanes, points - first);
      for (Index lane = 0; lane < lanes; ++lane) {
        const Index k = first + lane;
        Id* const parents = &parents_[k * neighbours];
        pick_nearest(places.data(), order[k], candidates.subspan(k * width, width), neighbours,
                     keys, parents);
        for (Index i = 0; i <= neighbours; ++i) {
          // A missing neighbour lies so far off that it gets no weight.
          const Index id = i < neighbours ? parents[i] : order[k];
          for (int axis = 0; axis < 3; ++axis)
            near[i][axis].set(lane, id < 0 ? 1e100 * double(i + 1) : places[3 * id + axis]);
          if (id < 0) parents[i] = order[k];
        }
      }
      Real* entry = matrix.data();
      for (Index i = 0; i <= neighbours; ++i) {
        for (Index j = 0; j < i; ++j)
          *entry++ = correlation.at_square(squared_distance(near[i], near[j])).value;
        *entry++ = 1 + kJitter;
      }
      front::corner<front::Step::kFactor>(matrix.data(), 0, neighbours + 1, 0, neighbours + 1);
      for (Index i = neighbours - 1; i >= 0; --i) {
        const Real* const row = &matrix[front::triangle(i)];
        last[i] *= row[i];
        for (Index j = 0; j < i; ++j) last[j] = fma(-last[i], row[j], last[j]);
      }
      for (Index lane = 0; lane < lanes; ++lane) {
        for (Index i = 0; i < neighbours; ++i)
          weights_[(first + lane) * neighbours + i] = last[i][lane];
        deviations_[first + lane] = std::sqrt(variance) / last[neighbours][lane];
        check(std::isfinite(deviations_[first + lane]),
              "the covariance is too smooth to sample sequentially");
      }
    }
  });
}

void SequentialSampler::draw(Noise& noise, Real* work) const {
  noise.fill(work, workspace());
  const Id* parent = parents_.data();
  const double* weight = weights_.data();
  for (Index k = 0; k < size(); ++k) {
    Real& own = work[order_[k]];
    Real sums[kBundle] = {own * deviations_[k], 0.0, 0.0, 0.0};
    for (Index i = 0; i < neighbours_; i += kBundle) {
      IB_UNROLL
      for (Real& sum : sums) sum = fma(work[*parent++], *weight++, sum);
    }
    own = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
  constexpr Index kChunk = 8 * Noise::kStep;
  Real white[kChunk];
  for (Index start = 0; start < noisy_; start += kChunk) {
    const Index count = std::min(kChunk, noisy_ - start);
    noise.fill(white, round_up(count, Noise::kStep));
    for (Index i = 0; i < count; ++i) work[start + i] = fma(white[i], white_, work[start + i]);
  }
}

}  // namespace infobound
