// Elementary functions on packs. The coefficients interpolate at Chebyshev nodes, with a
// truncation error below 2e-16.
#pragma once

#include <utility>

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

// The bits of 2^(j / 16), less those of 1 + j / 16.
inline constexpr std::uint64_t kSixteenths[16] = {
    0x0000000000000000, 0xFFFFB5586CF9890F, 0xFFFF72B83C7D517B, 0xFFFF387A6E756238,
    0xFFFF06FE0A31B715, 0xFFFEDEA64C123422, 0xFFFEBFDAD5362A27, 0xFFFEAB07DD485429,
    0xFFFEA09E667F3BCD, 0xFFFEA11473EB0187, 0xFFFEACE5422AA0DB, 0xFFFEC49182A3F090,
    0xFFFEE89F995AD3AD, 0xFFFF199BDD85529C, 0xFFFF5818DCFBA487, 0xFFFFA4AFA2A490DA};

// e^x = scale * (1 + rest * slope). The scale is a power of two or, if `Fine`, of its
// sixteenth root, which halves the polynomial. It is 0 by e^-709.1, and infinite by e^709.8.
template <int N, bool Fine>
struct ExpParts {
  Reals<N> scale, rest, slope;

  IB_INLINE explicit ExpParts(Reals<N> x) {
    constexpr int kPlace = Fine ? 48 : 52;
    constexpr double kLog2E = 1.4426950408889634, kRoundAndBias = 1.5 * (1ULL << kPlace) + 1023;
    constexpr double kSlope[] = {
        0.6931471805599453,     0.24022650695910097,   0.0555041086648216,    0.009618129107606888,
        0.0013333558146416936,  0.0001540353044173605, 1.525273382983612e-05, 1.321544258792169e-06,
        1.0178062445845774e-07, 7.072585949269223e-09, 4.4549605981865186e-10};
    constexpr double kFineSlope[] = {0.6931471805599457,    0.24022650695910075,
                                     0.0555041086566393,    0.009618129106919537,
                                     0.0013333781576784268, 0.00015403723980749256};
    x = min(709.8, max(-709.1, x));
    const Reals<N> rounded = fma(x, kLog2E, kRoundAndBias);
    rest = fma(x, kLog2E, kRoundAndBias - rounded);
    const Words<N> power = as_words(rounded) << kPlace;
    scale = as_reals(power);
    // The table is wrong for subnormal numbers.
    if constexpr (Fine)
      scale = if_less(rounded, kRoundAndBias - 1022, 0.0,
                      as_reals(power + look_up(kSixteenths, as_words(rounded))));
    slope = Fine ? polynomial(rest, kFineSlope) : polynomial(rest, kSlope);
  }
};

template <int N>
IB_INLINE Reals<N> exp(Reals<N> x) {
  const ExpParts<N, native::kQuickLookUp> parts(x);
  return fma(parts.rest, parts.slope, 1.0) * parts.scale;
}

// e^x - 1, for x < 709. It needs a scale that is exact.
template <int N>
IB_INLINE Reals<N> expm1(Reals<N> x) {
  const ExpParts<N, false> parts(x);
  return fma(parts.rest * parts.slope, parts.scale, parts.scale - 1.0);
}

// -2 log x, for a positive, normal x. The factor is free here, and is what a Gaussian radius needs.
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

// Cosine and sine of t right angles, for |t| <= 1/2.
template <int N>
IB_INLINE std::pair<Reals<N>, Reals<N>> cos_sin_of_right_angles(Reals<N> t) {
  constexpr double kCos[] = {1.0,
                             -1.2337005501361513,
                             0.25366950789986475,
                             -0.02086348073494657,
                             0.000919259950041661,
                             -2.520013526428479e-05,
                             4.6552961874867623e-07};
  constexpr double kSin[] = {1.5707963267948966,    -0.6459640975062443,   0.07969262624604301,
                             -0.004681754132340976, 0.0001604411507421909, -3.59864335298231e-06,
                             5.633933781537854e-08};
  const Reals<N> square = t * t;
  return {polynomial(square, kCos), t * polynomial(square, kSin)};
}

}  // namespace infobound
