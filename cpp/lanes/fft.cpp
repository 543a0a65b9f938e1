#include "lanes/fft.hpp"

#include <limits>
#include <numbers>

namespace infobound {
namespace {

template <int R, bool kTwiddled>
IB_INLINE void join(Complex* data, Index stride, const Rotation* twiddles) {
  Complex x[R];
  IB_UNROLL
  for (int k = 0; k < R; ++k)
    x[k] = kTwiddled && k > 0 ? rotate(data[k * stride], twiddles[k - 1]) : data[k * stride];
  butterfly(x);
  IB_UNROLL
  for (int k = 0; k < R; ++k) data[k * stride] = x[k];
}

template <int R>
void apply(const Fft::Pass& pass, Complex* data, Index size) {
  const Index inner = pass.inner, stride = pass.extent * inner;
  for (Complex* block = data; block < data + size; block += R * stride) {
    const Rotation* twiddles = pass.twiddles.data();
    for (Index i = 0; i < inner; ++i) join<R, false>(block + i, stride, nullptr);
    for (Index start = inner; start < stride; start += inner, twiddles += R - 1)
      for (Index i = start; i < start + inner; ++i) join<R, true>(block + i, stride, twiddles);
  }
}

struct Radix {
  int size;
  double cost;
  decltype(Fft::Pass::apply) function;
};

// Largest first, since the first pass has no twiddles.
constexpr Radix kRadices[] = {{12, 4.2, apply<12>}, {11, 5.6, apply<11>}, {10, 4.2, apply<10>},
                              {9, 4.3, apply<9>},   {8, 4.0, apply<8>},   {7, 4.2, apply<7>},
                              {6, 3.6, apply<6>},   {5, 3.6, apply<5>},   {4, 3.2, apply<4>},
                              {3, 3.1, apply<3>},   {2, 3.0, apply<2>}};

struct Factors {
  double cost;
  std::vector<const Radix*> radices;
};

Factors cheapest_factors(Index extent, const Radix* from = kRadices) {
  if (extent == 1) return {0, {}};
  Factors best{std::numeric_limits<double>::infinity(), {}};
  for (const Radix* radix = from; radix != std::end(kRadices); ++radix) {
    if (extent % radix->size) continue;
    Factors rest = cheapest_factors(extent / radix->size, radix);
    rest.cost += radix->cost;
    rest.radices.insert(rest.radices.begin(), radix);
    if (rest.cost < best.cost) best = std::move(rest);
  }
  return best;
}

}  // namespace

double Fft::cost(Index extent) {
  check(extent > 0, "an FFT needs at least one point");
  return cheapest_factors(extent).cost;
}

Fft::Fft(std::vector<Index> shape) {
  for (auto axis = shape.rbegin(); axis != shape.rend(); ++axis) {
    check(std::isfinite(cost(*axis)), "an FFT's extent must have no prime factor above 11");
    std::vector<Index> offsets{0};
    for (const Radix* radix : cheapest_factors(*axis).radices) {
      const Index extent = length(offsets);
      Pass pass{radix->size, extent, size_, {}, radix->function};
      for (Index point = 1; point < extent; ++point)
        for (int k = 1; k < radix->size; ++k) {
          const double angle =
              2 * std::numbers::pi * double(point * k) / double(extent * pass.radix);
          pass.twiddles.push_back({std::cos(angle), std::sin(angle)});
        }
      std::vector<Index> joined(extent * pass.radix);
      for (Index k = 0; k < length(joined); ++k)
        joined[k] = k % pass.radix * extent * size_ + offsets[k / pass.radix];
      offsets = std::move(joined);
      passes_.push_back(std::move(pass));
    }
    size_ *= *axis;
    offsets_.push_back(std::move(offsets));
  }
}

Index Fft::position(Index frequency) const {
  Index result = 0;
  for (const auto& offsets : offsets_) {
    result += offsets[frequency % length(offsets)];
    frequency /= length(offsets);
  }
  return result;
}

// Depth first, so that each block gets all the passes it can while it is in the nearest cache.
void Fft::run(Complex* data, Index passes, Index size) const {
  constexpr Index kFitsInCache = 24 * 1024 / sizeof(Complex);
  if (size <= kFitsInCache) {
    for (Index k = 0; k < passes; ++k) passes_[k].apply(passes_[k], data, size);
    return;
  }
  const Pass& last = passes_[passes - 1];
  const Index part = size / last.radix;
  for (Index start = 0; start < size; start += part) run(data + start, passes - 1, part);
  last.apply(last, data, size);
}

}  // namespace infobound
