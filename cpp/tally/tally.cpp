#include "tally/tally.hpp"

#include <algorithm>
#include <bit>
#include <bitset>
#include <numeric>

#include "lanes/math.hpp"

namespace infobound {
namespace {

constexpr int kMostShift = 52;

constexpr Index kMostBins = Tally::kBins + Tally::kBins / 4, kSlots = 8 * Tally::kBins, kBatch = 64;

template <std::uint64_t Slots = kSlots, class Key>
IB_INLINE Key first_slot(Key key) {
  return key * 0x9E3779B97F4A7C15 >> (64 - std::countr_zero(Slots));
}

// Adding zero turns -0 into +0.
IB_INLINE Word pattern_of(Real value) {
  const Word bits = as_words(value + 0.0);
  return bits ^ as_words(if_top_bit(bits, as_reals(Word(~0ULL)), as_reals(Word(kSignBit))));
}

double value_of(std::uint64_t pattern) {
  return std::bit_cast<double>(pattern & kSignBit ? pattern ^ kSignBit : ~pattern);
}

template <int Limbs>
Wide<Limbs + 1> joined(const std::uint64_t* limbs) {
  Wide<Limbs + 1> total{};
  if constexpr (Limbs > 1) total = joined<Limbs - 1>(limbs + 1) * (1ULL << Recent::kLimbBits);
  return total += Wide<1>{limbs[0]};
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

struct Tally::Batch {
  Recent lines[kBatch];
  std::uint64_t patterns[kBatch], slots[kBatch];
};

IB_INLINE void Tally::Bin::add_sums(const Bin& other) {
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
    insert({bin.low, bin.high}, 0, &bin);
    ends_[0].meet({~bin.low, ties[0]});
    ends_[1].meet({bin.high, ties[1]});
  }
  check(bins.empty() || (ties[0] > 0 && ties[1] > 0), kDamaged);
}

IB_INLINE void Tally::insert(const Recent& recent, std::uint16_t count, const Bin* sums) {
  std::uint64_t at = first_slot(recent.high >> shift_);
  while (slots_[at] && (recent_[slots_[at]].high ^ recent.high) >> shift_) at = (at + 1) % kSlots;
  if (const Index place = slots_[at]) {
    if (recent_counts_[place] + count > Recent::kMost) carry(place);
    recent_[place].absorb(recent);
    recent_counts_[place] += count;
  } else {
    // Growing step by step would touch twice the memory.
    if (places_ == length(recent_)) {
      recent_.resize(places_ < kBatch ? kBatch : kMostBins + kBatch);
      recent_counts_.resize(recent_.size());
    }
    slots_[at] = static_cast<std::uint16_t>(places_);
    recent_[places_] = recent, recent_counts_[places_++] = count;
  }
  if (sums && sums->count.limb[0]) older(slots_[at]).add_sums(*sums);
}

void Tally::insert_copies(std::uint64_t pattern, std::uint64_t copies) {
  if (!copies) return;
  Recent lines[kLanes];
  Recent::of(pattern, lines, copies);
  insert(lines[0], static_cast<std::uint16_t>(copies), nullptr);
}

Tally::Bin& Tally::older(Index place) {
  if (place >= length(older_)) older_.reserve(recent_.size()), older_.resize(places_);
  return older_[place];
}

IB_INLINE Tally::Bin Tally::whole(Index place) const {
  const Recent& recent = recent_[place];
  Bin bin{~recent.complement_of_low, recent.high,
          {recent_counts_[place]},   joined<1>(&recent.sum),
          joined<2>(recent.squares), joined<3>(recent.cubes)};
  if (place < length(older_)) bin.add_sums(older_[place]);
  return bin;
}

void Tally::carry(Index place) {
  const Bin bin = whole(place);
  older(place) = bin;
  recent_[place] = {bin.low, bin.high};
  recent_counts_[place] = 0;
}

// Each end of the patterns, with no ties if it falls short of the tally's own.
IB_INLINE std::array<Tally::End, 2> Tally::meet_ends(std::span<const std::uint64_t> patterns) {
  std::array<End, 2> found;
  for (std::uint64_t pattern : patterns) {
    found[0].pattern = std::max(found[0].pattern, ~pattern);
    found[1].pattern = std::max(found[1].pattern, pattern);
  }
  for (int end : {0, 1}) {
    if (found[end].pattern < ends_[end].pattern) continue;
    const std::uint64_t tied = end ? found[end].pattern : ~found[end].pattern;
    for (std::uint64_t pattern : patterns) found[end].ties += pattern == tied;
    ends_[end].meet(found[end]);
  }
  return found;
}

// Stops at the first value whose bin is full or is not in its first slot, and returns its index.
// With no calls, the loop stays in registers.
__attribute__((noinline)) Index Tally::add_to_open_bins(const Batch& batch, Index first,
                                                        Index count) {
  const std::uint16_t* const slots = slots_.data();
  Recent* const recent = recent_.data();
  std::uint16_t* const counts = recent_counts_.data();
  const std::uint64_t key_bits = ~0ULL << shift_;
  for (Index k = first; k < count; ++k) {
    const std::size_t place = slots[batch.slots[k]];
    const std::uint16_t held = counts[place];
    if ((recent[place].high ^ batch.patterns[k]) & key_bits || held == Recent::kMost) return k;
    counts[place] = held + 1;
    recent[place].absorb(batch.lines[k]);
  }
  return count;
}

void Tally::add(std::span<const double> values) {
  Batch batch;
  for (Index start = 0; start < length(values); start += kBatch) {
    if (places_ >= kMostBins) settle();
    const Index count = std::min(kBatch, length(values) - start);
    for (Index k = 0; k < count; k += kLanes) {
      __builtin_prefetch(reinterpret_cast<const char*>(&values[start + k]) + 2048);
      pattern_of(load_within(values, start + k, 0.0)).store(batch.patterns + k);
    }
    const auto [low, high] = meet_ends({batch.patterns, std::size_t(count)});
    // The values of an event all lie at the ends.
    if (Index(low.ties + high.ties) >= count) {
      insert_copies(~low.pattern, low.ties), insert_copies(high.pattern, count - low.ties);
      continue;
    }
    const int shift = shift_;
    for (Index k = 0; k < count; k += kLanes) {
      const Word pattern = Word::load(batch.patterns + k);
      first_slot(pattern >> shift).store(batch.slots + k);
      Recent::of(pattern, batch.lines + k);
    }
    for (Index k = 0; (k = add_to_open_bins(batch, k, count)) < count; ++k)
      insert(batch.lines[k], 1, nullptr);
  }
}

void Tally::merge(const Tally& other) {
  check(&other != this, "a tally cannot merge with itself");
  for (int end : {0, 1}) ends_[end].meet(other.ends_[end]);
  if (other.shift_ > shift_) regroup(other.shift_);
  for (Index place = 1; place < other.places_; ++place) {
    if (places_ >= kMostBins) settle();
    insert(other.recent_[place], other.recent_counts_[place],
           place < length(other.older_) ? &other.older_[place] : nullptr);
  }
}

// Distinct hashes come from distinct keys, so counting them can only find too few bins.
bool Tally::surely_overflows(int shift) const {
  constexpr Index kMarks = 8 * kSlots;
  std::bitset<kMarks> seen;
  for (const Recent& recent : std::span(recent_).subspan(1, places_ - 1))
    seen[first_slot<kMarks>(recent.high >> shift)] = true;
  return seen.count() > kBins;
}

// In place, since no bin moves to a later place.
void Tally::regroup(int shift) {
  shift_ = shift;
  std::fill(slots_.begin(), slots_.end(), 0);
  const std::vector<Bin> sums = std::exchange(older_, {});
  for (Index place = 1, end = std::exchange(places_, 1); place < end; ++place)
    insert(recent_[place], recent_counts_[place], place < length(sums) ? &sums[place] : nullptr);
}

void Tally::settle() {
  while (places_ > kBins + 1) {
    int too_fine = shift_;
    if (surely_overflows(too_fine + 1))
      for (int step = 32; step > 0; step /= 2)
        if (too_fine + step < kMostShift && surely_overflows(too_fine + step)) too_fine += step;
    regroup(too_fine + 1);
  }
}

std::uint64_t Tally::count() const {
  std::uint64_t total =
      std::accumulate(recent_counts_.begin(), recent_counts_.begin() + places_, 0ULL);
  for (const Bin& bin : older_) total += bin.count.limb[0];
  return total;
}

std::vector<Tally::Bin> Tally::bins() const {
  std::vector<Bin> result(places_ - 1);
  for (Index k = 0; k < length(result); ++k) result[k] = whole(k + 1);
  return result;
}

std::vector<Cluster> Tally::clusters() const {
  std::vector<Cluster> result(places_ - 1);
  for (Index k = 0; k < length(result); ++k) result[k] = cluster_of(whole(k + 1));
  return result;
}

}  // namespace infobound
