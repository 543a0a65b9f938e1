#include "tally/tally.hpp"

#include <algorithm>
#include <bit>

#include "lanes/math.hpp"

namespace infobound {
namespace {

constexpr int kMostShift = 52;

// Adding zero turns -0 into +0.
IB_INLINE std::uint64_t pattern_of(double value) {
  const auto bits = std::bit_cast<std::int64_t>(value + 0.0);
  return bits ^ ((bits >> 63) | kSignBit);
}

double value_of(std::uint64_t pattern) {
  return std::bit_cast<double>(pattern & kSignBit ? pattern ^ kSignBit : ~pattern);
}

IB_INLINE Tally::Bin bin_of(std::uint64_t pattern) {
  const std::uint64_t mantissa = pattern & kMantissaBits;
  const Wide<2> square = Wide<1>{mantissa} * mantissa;
  const Wide<3> cube = square * mantissa;
  return {pattern,
          pattern,
          {1},
          {mantissa},
          {square.limb[0], square.limb[1]},
          {cube.limb[0], cube.limb[1], cube.limb[2]}};
}

Cluster cluster_of(const Tally::Bin& bin) {
  const double count = bin.count.rounded(), width = double(bin.high - bin.low);
  Cluster cluster{count, value_of(bin.low), value_of(bin.high), {}};
  if (width == 0) return cluster;
  // A Taylor shift moves the sums' origin to the bin's least value, exactly.
  Wide<4> sums[4] = {};
  sums[0] += bin.count, sums[1] += bin.sum, sums[2] += bin.squares, sums[3] += bin.cubes;
  for (int round = 1; round <= 3; ++round)
    for (int power = 3; power >= round; --power)
      sums[power] += -(sums[power - 1] * (bin.low & kMantissaBits));
  double scale = count;
  for (int power = 1; power <= 3; ++power)
    cluster.moments[power - 1] = sums[power].rounded() / (scale *= width);
  return cluster;
}

}  // namespace

IB_INLINE void Tally::Bin::absorb(const Bin& other) {
  low = std::min(low, other.low);
  high = std::max(high, other.high);
  count += other.count;
  sum += other.sum;
  squares += other.squares;
  cubes += other.cubes;
}

IB_INLINE void Tally::End::meet(End other) {
  if (other.pattern < pattern) [[likely]]
    return;
  *this = {other.pattern, other.ties + (other.pattern == pattern ? ties : 0)};
}

Tally::Tally(int shift, std::span<const Bin> bins, Ties ties) : shift_(shift) {
  constexpr const char* kDamaged = "the saved tally is damaged";
  check(0 <= shift && shift <= kMostShift && length(bins) <= kBins, kDamaged);
  for (const Bin& bin : bins) {
    const Cluster cluster = cluster_of(bin);
    check(cluster.weight > 0 && std::isfinite(cluster.low) && bin.low <= bin.high &&
              bin.low >> shift == bin.high >> shift &&
              *std::max_element(cluster.moments, cluster.moments + 3) < 1 + 1e-12,
          kDamaged);
    insert(bin);
    ends_[0].meet({~bin.low, ties[0]});
    ends_[1].meet({bin.high, ties[1]});
  }
  check(bins.empty() || (ties[0] > 0 && ties[1] > 0), kDamaged);
}

IB_INLINE std::uint16_t& Tally::slot_of(std::uint64_t pattern) {
  constexpr int kSlotBits = std::bit_width<std::uint64_t>(8 * kBins - 1);
  const std::uint64_t key = pattern >> shift_;
  for (std::uint64_t at = key * 0x9E3779B97F4A7C15 >> (64 - kSlotBits);; ++at) {
    std::uint16_t& slot = slots_[at % (8 * kBins)];
    if (!slot || bins_[slot - 1].low >> shift_ == key) return slot;
  }
}

void Tally::insert(const Bin& bin) {
  std::uint16_t& slot = slot_of(bin.low);
  if (slot) return bins_[slot - 1].absorb(bin);
  bins_.push_back(bin);
  slot = static_cast<std::uint16_t>(bins_.size());
  if (length(bins_) == 2 * kBins) regroup(shift_);
}

// Finding a batch's bins first lets their loads overlap, free of the stores that follow.
void Tally::add(std::span<const double> values) {
  constexpr Index kBatch = 64;
  std::uint64_t patterns[kBatch];
  std::uint16_t found[kBatch];
  for (Index start = 0; start < length(values); start += kBatch) {
    const Index count = std::min(kBatch, length(values) - start);
    std::uint64_t least = ~0ULL, greatest = 0;
    for (Index k = 0; k < count; ++k) {
      patterns[k] = pattern_of(values[start + k]);
      least = std::min(least, patterns[k]), greatest = std::max(greatest, patterns[k]);
    }
    if (~least >= ends_[0].pattern || greatest >= ends_[1].pattern)
      for (Index k = 0; k < count; ++k)
        ends_[0].meet({~patterns[k], 1}), ends_[1].meet({patterns[k], 1});
    for (Index k = 0; k < count; ++k) found[k] = slot_of(patterns[k]);
    Bin* const bins = bins_.data();
    Index fresh = 0;
    for (Index k = 0; k < count; ++k) {
      if (found[k]) [[likely]] {
        bins[found[k] - 1].absorb(bin_of(patterns[k]));
      } else {
        patterns[fresh++] = patterns[k];
      }
    }
    for (Index k = 0; k < fresh; ++k) insert(bin_of(patterns[k]));
  }
}

void Tally::merge(const Tally& other) {
  check(&other != this, "a tally cannot merge with itself");
  for (int end : {0, 1}) ends_[end].meet(other.ends_[end]);
  if (other.shift_ > shift_) regroup(other.shift_);
  for (const Bin& bin : other.bins_) insert(bin);
}

void Tally::regroup(int least_shift) {
  const auto rising = [](const Bin& a, const Bin& b) { return a.low < b.low; };
  const auto unsorted = std::is_sorted_until(bins_.begin(), bins_.end(), rising);
  if (unsorted == bins_.end() && least_shift == shift_ && length(bins_) <= kBins) return;
  std::sort(unsorted, bins_.end(), rising);
  std::inplace_merge(bins_.begin(), unsorted, bins_.end(), rising);

  // Neighbours join once the shift reaches the highest bit in which they differ.
  Index joining[65] = {};
  for (Index k = 1; k < length(bins_); ++k)
    ++joining[std::bit_width(bins_[k - 1].low ^ bins_[k].low)];
  Index left = length(bins_);
  for (shift_ = 0; (left -= joining[shift_]) > kBins || shift_ < least_shift;) ++shift_;

  std::fill(slots_.begin(), slots_.end(), 0);
  Index kept = 0;
  for (const Bin& bin : bins_) {
    std::uint16_t& slot = slot_of(bin.low);
    if (slot) {
      bins_[slot - 1].absorb(bin);
    } else {
      bins_[kept++] = bin;
      slot = static_cast<std::uint16_t>(kept);
    }
  }
  bins_.resize(kept);
}

std::vector<Cluster> Tally::clusters() const {
  std::vector<Cluster> result(bins_.size());
  std::transform(bins_.begin(), bins_.end(), result.begin(), cluster_of);
  return result;
}

}  // namespace infobound
