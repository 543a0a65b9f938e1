#include "bounds/condense.hpp"

#include <algorithm>
#include <bit>

#include "lanes/math.hpp"
#include "lanes/parallel.hpp"

namespace infobound {
namespace {

constexpr Index kLeastToCondense = 4096;

// The bins in each octave of distance, as a power of two. Half as many are accurate enough for a
// sample with light tails, and save a good part of the time unless it is large.
int bin_bits_for(std::span<const double> values, const Law& law) {
  constexpr Index kLarge = 1 << 18, kProbes = 256;
  if (length(values) >= kLarge) return 7;
  double spread = 0;
  for (Index k = 0; k < kProbes; ++k)
    spread += std::abs(values[k] - values[values.size() - 1 - k]) / kProbes;
  return law.end(1) - law.end(-1) < 10 * spread ? 6 : 7;
}

// A bin's sums of weight * t^k for k = 0 to 3, with t the place within the bin.
typedef double Sums __attribute__((vector_size(32)));

// Bins for the distance d from each end, in units. They are the leading bits of d + 2^-depth, and
// so widen geometrically from a floor.
class Histogram {
 public:
  Histogram(int depth, int bin_bits)
      : bin_bits_(bin_bits),
        floor_(std::ldexp(1.0, -depth)),
        per_side_(Index{depth} << bin_bits),
        sums_(2 * per_side_) {}

  template <bool kWeighted>
  void add(std::span<const double> values, const double* weights, const Law& law) {
    constexpr Index kBatch = 128;
    const double low = law.end(-1), high = law.end(1), scale = 1 / law.unit(), floor = floor_;
    const int bin_bits = bin_bits_, low_bits = 52 - bin_bits;
    const std::uint64_t first_bin = std::bit_cast<std::uint64_t>(floor) >> low_bits;
    const Real low_side = as_reals(Word(-first_bin * sizeof(Sums)));
    const Real high_side = as_reals(Word((per_side_ - first_bin) * sizeof(Sums)));
    char* const table = reinterpret_cast<char*>(sums_.data());
    alignas(64) double places[kBatch];
    alignas(64) std::uint64_t offsets[kBatch];

    for (Index start = 0; start < length(values); start += kBatch) {
      const Index count = std::min(kBatch, length(values) - start);
      for (Index i = 0; i < kBatch; i += kLanes) {
        const Real x = load_within(values, start + i, low), above = x - low, below = high - x;
        const Word bits = as_words(fma(min(above, below), scale, floor));
        const Word side = as_words(if_less(below, above, high_side, low_side));
        ((bits >> low_bits << 5) + side).store(offsets + i);
        (as_reals(((bits << bin_bits) & kMantissaBits) | kBitsOfOne) - 1.0).store(places + i);
      }
      constexpr Sums kOnes = {1, 1, 1, 1}, kOdd = {0, 1, 0, 1}, kUpper = {0, 0, 1, 1};
      IB_UNROLL
      for (Index i = 0; i < count; ++i) {
        const Sums t = places[i] - Sums{};
        Sums term = (kOdd > 0 ? t : kOnes) * (kUpper > 0 ? t * t : kOnes);
        if constexpr (kWeighted) term *= weights[start + i];
        *reinterpret_cast<Sums*>(table + offsets[i]) += term;
      }
    }
  }

  void merge(const Histogram& other) {
    for (Index bin = 0; bin < length(sums_); ++bin) sums_[bin] += other.sums_[bin];
  }

  // Whether some value is too near an end to be told from it at this depth.
  bool crowded() const { return sums_[0][1] > 0 || sums_[per_side_][1] > 0; }

  void pour_into(Law& law) const {
    const auto edge = [&](Index bin) {
      return std::bit_cast<double>(std::bit_cast<std::int64_t>(floor_) +
                                   (bin << (52 - bin_bits_))) -
             floor_;
    };
    for (Index bin = 0; bin < length(sums_); ++bin) {
      const Sums& sums = sums_[bin];
      if (sums[0] == 0) continue;
      const bool high = bin >= per_side_;
      const Index own = bin - high * per_side_;
      const Sums means = sums / sums[0];
      law.add_near(high ? 1 : -1,
                   {sums[0], edge(own), edge(own + 1), {means[1], means[2], means[3]}});
    }
  }

 private:
  int bin_bits_;
  double floor_;
  Index per_side_;
  std::vector<Sums> sums_;
};

// The parts depend only on the size, and are summed in order, so threads change nothing.
Histogram histogram_of(std::span<const double> values, std::span<const double> weights,
                       const Law& law, int depth, Index most_parts, int threads) {
  const Index parts = std::clamp<Index>(length(values) >> 19, 1, most_parts);
  const Index part_size = divide_up(length(values), parts);
  std::vector<Histogram> histograms;
  for (Index part = 0; part < parts; ++part)
    histograms.emplace_back(depth, bin_bits_for(values, law));
  parallel_for(parts, threads, [&](Index part, int) {
    const Index start = part * part_size;
    const auto own = values.subspan(start, std::min(part_size, length(values) - start));
    if (weights.empty()) return histograms[part].add<false>(own, nullptr, law);
    histograms[part].add<true>(own, &weights[start], law);
  });
  for (Index part = 1; part < parts; ++part) histograms[0].merge(histograms[part]);
  return std::move(histograms[0]);
}

}  // namespace

Law law_of(std::span<const double> values, std::span<const double> weights, double low, double high,
           int threads) {
  check(weights.empty() || weights.size() == values.size(), "there must be one weight per value");
  Law law(low, high);
  if (length(values) < kLeastToCondense) {
    for (Index i = 0; i < length(values); ++i) law.add(values[i], weights.empty() ? 1 : weights[i]);
  } else {
    Histogram histogram = histogram_of(values, weights, law, 32, 16, threads);
    if (histogram.crowded()) histogram = histogram_of(values, weights, law, 900, 1, 1);
    histogram.pour_into(law);
  }
  law.finish();
  return law;
}

Law law_of(std::span<const Cluster> clusters, std::array<double, 2> ties) {
  check(!clusters.empty(), "the tally is empty");
  Law law(clusters.front().low, clusters.back().high);
  for (const Cluster& cluster : clusters) law.add(cluster);
  law.finish();
  for (int sign : {-1, 1}) law.set_weight_at_end(sign, ties[sign > 0]);
  return law;
}

}  // namespace infobound
