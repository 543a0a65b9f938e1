#include "lanes/random.hpp"

#include <algorithm>

#include "lanes/math.hpp"

namespace infobound {
namespace {

constexpr std::uint64_t kGolden = 0x9E3779B97F4A7C15;

// A uniform below this is drawn again, given that it is below it. The radius of the normals is
// then not cut off by the 52 bits of one draw, and keeps 40 bits however far out it lies.
constexpr double kTail = 0x1p-12;

template <class T>
IB_INLINE T split_mix(T z) {
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL;
  return z ^ (z >> 31);
}

IB_INLINE Word rotate(Word x, int bits) { return (x << bits) | (x >> (64 - bits)); }

IB_INLINE Words<kBundle> xoshiro(std::array<Word, 4>& s) {
  Words<kBundle> result;
  IB_UNROLL
  for (int k = 0; k < kBundle; ++k) {
    result.v[k] = (s[0] + s[3]).v[0];
    const Word odd = s[1] ^ s[3], even = s[0] ^ s[2];
    s = {s[0] ^ odd, s[1] ^ even, even ^ (s[1] << 17), rotate(odd, 45)};
  }
  return result;
}

// The low 52 bits, as a number in [1, 2).
template <int N>
IB_INLINE Reals<N> one_to_two(Words<N> word) {
  return as_reals((word & kMantissaBits) | kBitsOfOne);
}

// Takes [1, 2) to the midpoints of 2^52 equal parts of (0, 1).
constexpr double kAlmostOne = 1 - 0x1p-53;

}  // namespace

RandomNoise::RandomNoise(const Stream& stream, std::uint64_t first_sample) : stream_(stream) {
  Word lanes = 0;
  for (int lane = 0; lane < kLanes; ++lane) lanes.set(lane, lane);
  seed(samples_ = lanes + first_sample, 0);
}

void RandomNoise::seed(Word position, std::uint64_t flip) {
  position *= kGolden;
  const auto word = [&](int k) { return split_mix(position + (stream_.key[k] ^ flip)); };
  for (int k = 0; k < 4; ++k) state_[k] = word(k);
  tail_state_ = word(4);
}

double RandomNoise::restart(int lane, std::uint64_t sample) {
  const auto word = [&](int k) { return split_mix(sample * kGolden + stream_.key[k]); };
  for (int k = 0; k < 4; ++k) state_[k].set(lane, word(k));
  tail_state_.set(lane, word(4));
  return one_to_two(Word(split_mix(word(4))))[0] - kAlmostOne;
}

Bundle RandomNoise::uniforms() { return one_to_two(xoshiro(state_)) - kAlmostOne; }

void RandomNoise::fill_shared(Real* out, Index count) {
  RandomNoise outer = *this;
  outer.seed(samples_ / stream_.inner, ~0ULL);
  outer.fill(out, count);
}

__attribute__((noinline)) void RandomNoise::redraw_tails(Real* uniforms) {
  for (int k = 0; k < kBundle; ++k)
    for (int lane = 0; lane < kLanes && any_less(uniforms[k], kTail); ++lane) {
      double scale = 1, uniform = uniforms[k][lane];
      if (uniform >= kTail) continue;
      for (; uniform < kTail && scale > 0x1p-900; scale *= kTail) {
        tail_state_.set(lane, tail_state_[lane] + kGolden);
        uniform = one_to_two(Word(split_mix(tail_state_[lane])))[0] - kAlmostOne;
      }
      uniforms[k].set(lane, scale * uniform);
    }
}

// One loop's dependent chain would be more than the processor can look past, so there are two.
void RandomNoise::fill(Real* out, Index count) {
  constexpr Index kBatch = 16 * kStep;
  for (; count > 0; count -= kBatch, out += kBatch) {
    Real* const end = out + std::min(count, kBatch);
    auto state = state_;
    for (Real* at = out; at < end; at += kStep) {
      const Bundle uniform = one_to_two(xoshiro(state)) - kAlmostOne;
      uniform.store(at);
      xoshiro(state).store(at + kBundle);
      Real least = uniform.part(0);
      IB_UNROLL
      for (int k = 1; k < kBundle; ++k) least = min(least, uniform.part(k));
      if (any_less(least, kTail)) [[unlikely]]
        redraw_tails(at);
      minus_twice_log(Bundle::load(at)).store(at);
    }
    state_ = state;

    for (Real* at = out; at < end; at += kStep) {
      const Bundle radius = sqrt(Bundle::load(at));
      // The low bits pick an angle within one quadrant, and the top two pick the quadrant.
      const auto word = Words<kBundle>::load(at + kBundle);
      const auto [cos, sin] = cos_sin_of_right_angles(one_to_two(word) - 1.5);
      const Bundle along = as_reals(as_words(cos) ^ ((word + word) & kSignBit));
      (radius * if_top_bit(word, along, sin)).store(at);
      (radius * if_top_bit(word, sin, along)).store(at + kBundle);
    }
  }
}

}  // namespace infobound
