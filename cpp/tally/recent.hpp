#pragma once

#include "lanes/math.hpp"

namespace infobound {

// The latest values of a bin, in one cache line that a vector operation updates. Power sums of the
// mantissas are kept in limbs that are 52 bits apart, so no carry need pass between them.
struct alignas(64) Recent {
  static constexpr int kMost = 1024;  // a value adds less than 2^54 to a limb
  static constexpr int kLimbBits = 52, kWords = 8;

  std::uint64_t complement_of_low, high;  // order-preserving bit patterns
  std::uint64_t sum, squares[2], cubes[3];

  Recent() = default;
  // With no values yet.
  Recent(std::uint64_t low, std::uint64_t top)
      : complement_of_low(~low), high(top), sum(0), squares{}, cubes{} {}

  // Writes one for each lane's value, taken `copies` times.
  static IB_INLINE void of(Word pattern, Recent* each, std::uint64_t copies = 1) {
    constexpr int kHalf = kLimbBits / 2;
    const auto low = [](Word x) { return x & ((1ULL << kHalf) - 1); };
    const Word mantissa = pattern & kMantissaBits, a = low(mantissa), b = mantissa >> kHalf;
    // The digits of the square are low(first), low(second), low(third) and the rest of third.
    const Word first = half_product(a, a), second = half_product(a + a, b) + (first >> kHalf);
    const Word third = half_product(b, b) + (second >> kHalf);
    const Word digits[] = {low(first), low(second), low(third), third >> kHalf};
    const auto cube = [&](int k) {
      return half_product(digits[k], a) + half_product(digits[k - 1], b);
    };
    Word fields[kWords] = {pattern ^ ~0ULL,
                           pattern,
                           mantissa,
                           digits[0] | (digits[1] << kHalf),
                           third,
                           half_product(digits[0], a) + (low(cube(1)) << kHalf),
                           (cube(1) >> kHalf) + cube(2) + (low(cube(3)) << kHalf),
                           (cube(3) >> kHalf) + half_product(digits[3], b)};
    IB_UNROLL
    for (int k = 2; k < kWords; ++k) fields[k] *= copies;
    IB_UNROLL
    for (int start = 0; start < kWords; start += kLanes) {
      const auto rows = transposed(Words<kLanes>::load(fields + start));
      IB_UNROLL
      for (int lane = 0; lane < kLanes; ++lane)
        rows.part(lane).store(reinterpret_cast<char*>(each + lane) + 8 * start);
    }
  }

  IB_INLINE void absorb(const Recent& other) {
    using Line = Words<kWords / kLanes>;
    static constexpr std::uint64_t kIsExtreme[kWords] = {kSignBit, kSignBit};
    const Line own = Line::load(this), added = Line::load(&other);
    Line total = own + added;
    total.v[0] =
        as_words(if_top_bit(Word::load(kIsExtreme), as_reals(larger(own.part(0), added.part(0))),
                            as_reals(total.part(0))))
            .v[0];
    total.store(this);
  }
};

}  // namespace infobound
