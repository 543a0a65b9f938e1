// Elementary functions on packs. The coefficients interpolate at Chebyshev nodes, with a
// truncation error below 2e-16.
#pragma once

#include "lanes/pack.hpp"

namespace infobound {

inline constexpr std::uint64_t kSignBit = 1ULL << 63, kMantissaBits = (1ULL << 52) - 1,
                               kBitsOfOne = 1023ULL << 52;

template <int N, int Terms>
IB_INLINE Reals<N> polynomial(Reals<N> x, const double (&coefficients)[Terms]) {
  Reals<N> value = coefficients[Terms - 1];
  IB_UNROLL
  for (int i = Terms - 2; i >= 0; --i) value = fma(value, x, coefficients[i]);
  return value;
}

inline constexpr double kLog2E = 1.4426950408889634;

// e^x = scale * (1 + rest * slope). The scale is a power of two, which is 0 by e^-709.1, and
// infinite by e^709.8.
template <int N>
struct ExpParts {
  Reals<N> scale, rest, slope;

  IB_INLINE explicit ExpParts(Reals<N> x) {
    constexpr double kRoundAndBias = 0x1.8p52 + 1023;
    constexpr double kSlope[] = {
        0.6931471805599453,     0.24022650695910097,   0.0555041086648216,    0.009618129107606888,
        0.0013333558146416936,  0.0001540353044173605, 1.525273382983612e-05, 1.321544258792169e-06,
        1.0178062445845774e-07, 7.072585949269223e-09, 4.4549605981865186e-10};
    x = min(709.8, max(-709.1, x));
    const Reals<N> rounded = fma(x, kLog2E, kRoundAndBias);
    rest = fma(x, kLog2E, kRoundAndBias - rounded);
    scale = as_reals(as_words(rounded) << 52);
    slope = polynomial(rest, kSlope);
  }
};

// 2^(j / 16)
alignas(64) inline constexpr double kSixteenths[] = {1.0,
                                                     1.0442737824274138,
                                                     1.0905077326652577,
                                                     1.1387886347566916,
                                                     1.189207115002721,
                                                     1.241857812073484,
                                                     1.2968395546510096,
                                                     1.3542555469368927,
                                                     1.4142135623730951,
                                                     1.4768261459394993,
                                                     1.5422108254079407,
                                                     1.6104903319492543,
                                                     1.681792830507429,
                                                     1.7562521603732995,
                                                     1.8340080864093424,
                                                     1.9152065613971474};

template <int N>
IB_INLINE Reals<N> exp(Reals<N> x) {
  if constexpr (native::kQuickLookUp) {
    // The table halves the polynomial, which is positive everywhere, so a huge x needs no limit.
    constexpr double kRound = 0x1.8p48;
    constexpr double kPower[] = {1.0,
                                 0.6931471805599457,
                                 0.24022650695910075,
                                 0.0555041086566393,
                                 0.009618129106919537,
                                 0.0013333781576784268,
                                 0.00015403723980749256};
    const Reals<N> rounded = fma(x, kLog2E, kRound), power = rounded - kRound;
    return scaled(
        polynomial(fma(x, kLog2E, -power), kPower) * look_up(kSixteenths, as_words(rounded)),
        power);
  } else {
    const ExpParts<N> parts(x);
    return fma(parts.rest, parts.slope, 1.0) * parts.scale;
  }
}

// e^x - 1, for x < 709.
template <int N>
IB_INLINE Reals<N> expm1(Reals<N> x) {
  const ExpParts<N> parts(x);
  return fma(parts.rest * parts.slope, parts.scale, parts.scale - 1.0);
}

// -2 log x, for a positive, normal x.
template <int N>
IB_INLINE Reals<N> minus_twice_log(Reals<N> x) {
  constexpr std::uint64_t kBitsOfRootHalf = 0x3FE6A09E667F3BCD, kBitsOfTwoTo52 = 1075ULL << 52;
  constexpr double kAtanh[] = {-4.000000000000001, -1.333333333331057,  -0.8000000012354611,
                               -0.571428320319513, -0.4444686984281641, -0.36243844007787284,
                               -0.3367562713779729};
  const Words<N> shifted = as_words(x) + (kBitsOfOne - kBitsOfRootHalf);
  const Reals<N> exponent = as_reals((shifted >> 52) | kBitsOfTwoTo52) - (0x1p52 + 1023);
  const Reals<N> mantissa = as_reals((shifted & kMantissaBits) + kBitsOfRootHalf);
  const Reals<N> s = (mantissa - 1.0) / (mantissa + 1.0);
  return fma(s, polynomial(s * s, kAtanh), exponent * -1.3862943611198906);
}

}  // namespace infobound
