#include "field/narrow.hpp"

#include "sparse/front.hpp"

namespace infobound {

void NarrowSampler::draw(Noise& noise, Real* work) const {
  front::with_size<kMostWidth>(width_, [&](auto width) {
    constexpr int kWidth = width();
    constexpr Index kChunk = 128;  // stays in the nearest cache
    const double* entry = entries_.data();
    Reals<kWidth> normals = 0.0;  // the latest first
    for (Real *at = work, *const end = work + dimension(); at < end;) {
      const Index count = std::min<Index>(kChunk, end - at);
      noise.fill(at, count);
      for (Index step = 0; step < count; step += Noise::kStep) {
        IB_UNROLL
        for (int row = 0; row < Noise::kStep; ++row, ++at, entry += kWidth) {
          IB_UNROLL
          for (int back = kWidth - 1; back > 0; --back) normals.v[back] = normals.v[back - 1];
          normals.v[0] = at->v[0];
          Real sum = normals.part(0) * entry[0];
          IB_UNROLL
          for (int back = 1; back < kWidth; ++back) sum = fma(normals.part(back), entry[back], sum);
          *at = sum;
        }
      }
    }
  });
}

}  // namespace infobound
