#include "lanes/random.hpp"

#include <algorithm>
#include <numbers>

#include "lanes/math.hpp"
#include "lanes/normal_pieces.hpp"
#include "lanes/octaves.hpp"

namespace infobound {
namespace {

constexpr std::uint64_t kGolden = 0x9E3779B97F4A7C15;

template <class T>
IB_INLINE T split_mix(T z) {
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL;
  return z ^ (z >> 31);
}

IB_INLINE Word rotate(Word x, int bits) { return (x << bits) | (x >> (64 - bits)); }

template <int N>
IB_INLINE Words<N> xoshiro(std::array<Word, 4>& s) {
  Words<N> result;
  IB_UNROLL
  for (int k = 0; k < N; ++k) {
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

double uniform_of(std::uint64_t word) { return (double(word & kMantissaBits) + 0.5) * 0x1p-52; }

constexpr OctavePolynomials<6> kSize([](int octave, int power) {
  return kNormalPieces[octave].terms[power];
});

double size_density(double x) {
  return std::numbers::sqrt2 * std::numbers::inv_sqrtpi * std::exp(-0.5 * x * x);
}

// The part of a normal variate's size that the pieces leave out: their excess, and the tail. It is
// drawn by rejection, from under a box on each piece and a Rayleigh tail.
template <class Uniform>
double left_out_size(const Uniform& uniform) {
  static const auto kEnds = [] {
    std::array<double, 17> ends;
    double total = ends[0] = size_density(kTailStart) / kTailStart, width = kLeastPiece;
    for (int k = 0; k < 16; ++k, width *= 2)
      ends[k + 1] = total += kNormalPieces[k].most_excess * width;
    return ends;
  }();
  for (;;) {
    const double pick = uniform() * kEnds.back();
    int k = -1;
    for (int end = 0; end < 16; ++end) k += kEnds[end] < pick;
    if (k < 0) {
      // Starting afresh at each 2^-12 keeps the bits of one draw from cutting the tail off.
      double scale = 1, rest;
      while ((rest = uniform()) < 0x1p-12 && scale > 0x1p-900) scale *= 0x1p-12;
      const double x = std::sqrt(kTailStart * kTailStart - 2 * std::log(scale * rest));
      if (uniform() * x < kTailStart) return x;
      continue;
    }
    const auto& [terms, most_excess] = kNormalPieces[k];
    const double v = kLeastPiece * double(1 << k) * (1 + uniform());
    double x = 0, slope = 0;
    for (int term = 5; term >= 0; --term) slope = slope * v + x, x = x * v + terms[term];
    if (uniform() * most_excess < -slope * size_density(x) - 1 && v < 1 - kLeftOut) return x;
  }
}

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
  return uniform_of(split_mix(word(4)));
}

Bundle RandomNoise::uniforms() { return one_to_two(xoshiro<kBundle>(state_)) - kAlmostOne; }

void RandomNoise::fill_shared(Real* out, Index count) {
  RandomNoise outer = *this;
  outer.seed(samples_ / stream_.inner, ~0ULL);
  outer.fill(out, count);
}

// Runs the generator over a batch again, to find the normals that no piece gave.
__attribute__((noinline)) void RandomNoise::redraw(Real* out, Index count) {
  auto state = state_;
  for (Index k = 0; k < count; ++k) {
    const Real v = one_to_two(xoshiro<1>(state)) - (1 + kLeftOut);
    if (!any_less(v, kLeastPiece)) continue;
    for (int lane = 0; lane < kLanes; ++lane) {
      if (v[lane] >= kLeastPiece) continue;
      std::uint64_t position = tail_state_[lane];
      const auto uniform = [&] { return uniform_of(split_mix(position += kGolden)); };
      const double size = left_out_size(uniform);
      out[k].set(lane, uniform() < 0.5 ? -size : size);
      tail_state_.set(lane, position);
    }
  }
}

void RandomNoise::fill(Real* out, Index count) {
  constexpr Index kBatch = 32;
  for (; count > 0; count -= kBatch, out += kBatch) {
    const Index batch = std::min(count, kBatch);
    auto state = state_;
    Reals<2> least = 1.0;
    for (Index k = 0; k < batch; k += 2) {
      const Words<2> word = xoshiro<2>(state);
      const Reals<2> v = one_to_two(word) - (1 + kLeftOut);
      least = min(least, v);
      (as_words(kSize(v)) ^ (word & kSignBit)).store(out + k);
    }
    if (any_less(least, kLeastPiece)) [[unlikely]]
      redraw(out, batch);
    state_ = state;
  }
}

}  // namespace infobound
