// Standard normal variates that depend only on (stream, sample index).
#pragma once

#include <array>

#include "lanes/pack.hpp"

namespace infobound {

// A source of standard normals, with one sample in each lane.
class Noise {
 public:
  static constexpr Index kStep = kBundle;

  virtual ~Noise() = default;
  // Writes the next `count` variates, a multiple of kStep.
  virtual void fill(Real* out, Index count) = 0;
  // The same, for variates that the inner samples of one outer draw share. Call it at most once.
  virtual void fill_shared(Real* out, Index count) { fill(out, count); }
  // The index of the sample in the first lane.
  virtual std::uint64_t first_sample() const { return 0; }
};

// Names the random numbers of a run.
struct Stream {
  std::array<std::uint64_t, 5> key;
  std::uint64_t inner;  // sample i belongs to outer draw i / inner
};

// Marsaglia's exact-approximation method: a polynomial in one uniform gives all but one normal in
// 6,500, and rejection supplies what its law lacks. Each sample has a xoshiro256+ generator
// (Blackman and Vigna), seeded from position `sample` of SplitMix64 sequences. Its lowest bits,
// which are its weakest, are the last place of a uniform.
class RandomNoise final : public Noise {
 public:
  RandomNoise(const Stream& stream, std::uint64_t first_sample);
  void fill(Real* out, Index count) override;
  void fill_shared(Real* out, Index count) override;
  std::uint64_t first_sample() const override { return samples_[0]; }
  // The midpoints of 2^52 equal parts of (0, 1).
  Bundle uniforms();
  // Starts one lane on another sample, and returns a uniform variate of that sample's own.
  double restart(int lane, std::uint64_t sample);

 private:
  void seed(Word position, std::uint64_t flip);
  void redraw(Real* out, Index count);

  const Stream& stream_;
  Word samples_;
  std::array<Word, 4> state_;
  Word tail_state_;
};

}  // namespace infobound
