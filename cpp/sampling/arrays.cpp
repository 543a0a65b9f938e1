#include "sampling/arrays.hpp"

#include <algorithm>
#include <vector>

#include "lanes/parallel.hpp"

namespace infobound {
namespace {

// Spare lanes repeat the last row.
void rows_to_lanes(const double* rows, Index row_count, Index width, Real* packs) {
  for (Index i = 0; i < width; ++i)
    for (Index lane = 0; lane < kLanes; ++lane)
      packs[i].set(lane, rows[std::min(lane, row_count - 1) * width + i]);
}

void lanes_to_rows(const Real* packs, Index row_count, Index width, double* rows) {
  constexpr Index kTile = 64;
  for (Index start = 0; start < width; start += kTile)
    for (Index lane = 0; lane < std::min<Index>(kLanes, row_count); ++lane)
      for (Index i = start; i < std::min(start + kTile, width); ++i)
        rows[lane * width + i] = packs[i][lane];
}

class GivenNoise final : public Noise {
 public:
  explicit GivenNoise(const Real* normals) : next_(normals) {}
  void fill(Real* out, Index count) override {
    std::copy_n(next_, count, out);
    next_ += count;
  }

 private:
  const Real* next_;
};

}  // namespace

void sample_fields(const Sampler& sampler, const Stream& stream, std::uint64_t first, Index count,
                   int threads, double* fields) {
  std::vector<std::vector<Real>> works(std::max(threads, 1));
  const Index size = sampler.size(), block = kLanes * divide_up(4096, sampler.workspace());
  parallel_for(divide_up(count, block), threads, [&](Index item, int thread) {
    std::vector<Real>& work = works[thread];
    work.resize(sampler.workspace());
    for (Index row = item * block; row < std::min((item + 1) * block, count); row += kLanes) {
      RandomNoise noise(stream, first + row);
      sampler.draw(noise, work.data());
      lanes_to_rows(work.data(), count - row, size, fields + row * size);
    }
  });
}

void transform_normals(const Sampler& sampler, const double* normals, Index count, double* fields) {
  std::vector<Real> given(sampler.dimension()), work(sampler.workspace());
  for (Index row = 0; row < count; row += kLanes) {
    rows_to_lanes(normals + row * length(given), count - row, length(given), given.data());
    GivenNoise noise(given.data());
    sampler.draw(noise, work.data());
    lanes_to_rows(work.data(), count - row, sampler.size(), fields + row * sampler.size());
  }
}

void solve_flow(const Flow& flow, const double* conductivity, Index count, double* solutions) {
  std::vector<Real> given(flow.cells()), work(flow.workspace());
  for (Index row = 0; row < count; row += kLanes) {
    rows_to_lanes(conductivity + row * flow.cells(), count - row, flow.cells(), given.data());
    flow.solve(given.data(), work.data());
    lanes_to_rows(work.data(), count - row, flow.outputs(), solutions + row * flow.outputs());
  }
}

}  // namespace infobound
