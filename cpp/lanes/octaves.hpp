#pragma once

#include <array>
#include <bit>

#include "lanes/pack.hpp"

namespace infobound {

// A polynomial for each of the sixteen octaves below 1. It gives nonsense outside them.
template <int Terms>
class OctavePolynomials {
  static_assert(Terms % 2 == 0);

 public:
  // `term(octave, power)` counts octaves from the lowest.
  template <class Term>
  constexpr explicit OctavePolynomials(const Term& term) {
    for (int octave = 0; octave < 16; ++octave)
      for (int power = 0, row = (1023 - 16 + octave) % 16; power < Terms; ++power)
        terms_[native::kQuickLookUp ? power * 16 + row : row * kStride + power] =
            term(octave, power);
  }

  template <int N>
  IB_INLINE Reals<N> operator()(Reals<N> x) const {
    Words<N> rows = as_words(x) >> 52;
    if constexpr (!native::kQuickLookUp) {
      rows = as_words(x) >> (52 - std::countr_zero(kRowBytes)) & 15 * kRowBytes;
      asm("" : "+m"(rows));  // lanes are read faster from memory than from a register
    }
    Reals<N> value;
    IB_UNROLL
    for (int power = Terms - 2; power >= 0; power -= 2) {
      const auto [low, high] = two_terms(power, rows);
      value = fma(power == Terms - 2 ? high : fma(value, x, high), x, low);
    }
    return value;
  }

 private:
  static constexpr int kStride = std::bit_ceil(unsigned(Terms));
  static constexpr std::uint64_t kRowBytes = kStride * sizeof(double);

  template <int N>
  IB_INLINE std::array<Reals<N>, 2> two_terms(int power, const Words<N>& rows) const {
    if constexpr (native::kQuickLookUp)
      return {look_up(terms_ + power * 16, rows), look_up(terms_ + power * 16 + 16, rows)};
    else
      return load_pairs(terms_ + power, rows);
  }

  alignas(64) double terms_[16 * kStride] = {};
};

}  // namespace infobound
