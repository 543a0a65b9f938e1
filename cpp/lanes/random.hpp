// Standard normal variates that depend only on (stream, sample index).
#pragma once

#include <array>

#include "lanes/pack.hpp"

namespace infobound {

// A source of standard normals, with one sample in each lane.
class Noise {
 public:
  static constexpr Index kStep = 2 * kBundle;

  virtual ~Noise() = default;
  // Writes the next `count` variates, a multiple of kStep.
  virtual void fill(Real* out, Index count) = 0;
};

// Names the random numbers of a run.
struct Stream {
  using Key = std::array<std::uint64_t, 5>;
  Key key;
};

// Each sample has its own xoshiro256++ generator (Blackman and Vigna), seeded from position
// `sample` of SplitMix64 sequences, and turned into normals by the Box-Muller transform.
class RandomNoise final : public Noise {
 public:
  RandomNoise(const Stream& stream, std::uint64_t first_sample);
  void fill(Real* out, Index count) override;

 private:
  double uniform_in_tail(int lane);

  std::array<Word, 4> state_;
  Word tail_state_;
};

}  // namespace infobound
