// SIMD packs: the only file that knows the instruction set.
//
// The build turns off automatic contraction, so a fused multiply-add happens only where `fma` is
// written. A lane's result thus never depends on how the compiler arranged the loop around it.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "lanes/check.hpp"

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define IB_INLINE inline __attribute__((always_inline))
#define IB_UNROLL _Pragma("GCC unroll 16")

namespace infobound {

#if defined(__AVX512F__)
inline constexpr int kLanes = 8, kRegisters = 32;
#elif defined(__AVX2__)
inline constexpr int kLanes = 4, kRegisters = 16;
#elif defined(__aarch64__)
inline constexpr int kLanes = 2, kRegisters = 32;
#else
inline constexpr int kLanes = 2, kRegisters = 16;
#endif

// How many registers a long dependent chain needs side by side to hide its latency.
inline constexpr int kBundle = 4;

namespace native {

template <class T>
struct VectorOf {
  typedef T type __attribute__((vector_size(8 * kLanes)));
};
using Real = VectorOf<double>::type;
using Word = VectorOf<std::uint64_t>::type;

#if defined(__AVX2__) || defined(__aarch64__)
inline constexpr bool kFused = true;
#else
inline constexpr bool kFused = false;
#endif

IB_INLINE Real fma(Real a, Real b, Real c) {
#if defined(__AVX512F__)
  return _mm512_fmadd_pd(a, b, c);
#elif defined(__AVX2__)
  return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f64(c, a, b);
#else
  return a * b + c;
#endif
}

IB_INLINE Real sqrt(Real a) {
  IB_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) a[lane] = __builtin_sqrt(a[lane]);
  return a;
}

// Both give b where either is NaN.
#if defined(__AVX512F__)
IB_INLINE Real min(Real a, Real b) { return _mm512_min_pd(a, b); }
IB_INLINE Real max(Real a, Real b) { return _mm512_max_pd(a, b); }
#elif defined(__AVX2__)
IB_INLINE Real min(Real a, Real b) { return _mm256_min_pd(a, b); }
IB_INLINE Real max(Real a, Real b) { return _mm256_max_pd(a, b); }
#else
IB_INLINE Real min(Real a, Real b) { return a < b ? a : b; }
IB_INLINE Real max(Real a, Real b) { return a > b ? a : b; }
#endif

IB_INLINE bool any_less(Real a, Real b) {
#if defined(__AVX512F__)
  return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ);
#elif defined(__AVX2__)
  return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LT_OQ));
#else
  return (a[0] < b[0]) | (a[1] < b[1]);
#endif
}

// The product of the low halves.
IB_INLINE Word half_product(Word a, Word b) {
#if defined(__AVX512F__)
  return Word(_mm512_mul_epu32(__m512i(a), __m512i(b)));
#elif defined(__AVX2__)
  return Word(_mm256_mul_epu32(__m256i(a), __m256i(b)));
#elif defined(__SSE2__)
  return Word(_mm_mul_epu32(__m128i(a), __m128i(b)));
#else
  return (a & 0xFFFFFFFF) * (b & 0xFFFFFFFF);
#endif
}

// Whether registers can serve as a table. Only then are there `look_up` and `scaled`.
#if defined(__AVX512F__)
inline constexpr bool kQuickLookUp = true;

// Of sixteen entries, those that the low four bits pick.
IB_INLINE Real look_up(const double* entries, Word index) {
  return _mm512_permutex2var_pd(_mm512_loadu_pd(entries), __m512i(index),
                                _mm512_loadu_pd(entries + 8));
}

// x 2^floor(power), or 0 where that power is subnormal, which would be very slow.
IB_INLINE Real scaled(Real x, Real power) {
  return _mm512_maskz_scalef_pd(_mm512_cmp_pd_mask(power, _mm512_set1_pd(-1022), _CMP_NLT_UQ), x,
                                power);
}
#else
inline constexpr bool kQuickLookUp = false;
#endif

// Lane k of the result is lane source(k) of a and b laid end to end.
template <auto source, class Vector, int... Lane>
IB_INLINE Vector shuffle(Vector a, Vector b, std::integer_sequence<int, Lane...>) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, source(Lane)...);
#else
  return __builtin_shuffle(a, b, Word{source(Lane)...});
#endif
}

// The two kinds of shuffle that every instruction set does in one step.
template <int Odd>
constexpr int within_pairs(int lane) {
  return lane / 2 * 2 + Odd + lane % 2 * kLanes;
}
template <int Odd>
constexpr int whole_pairs(int lane) {
  return lane / 2 * 4 + 2 * Odd + lane % 2;
}

}  // namespace native

#define IB_EACH(Result, expression)                     \
  Result result;                                        \
  IB_UNROLL                                             \
  for (int k = 0; k < N; ++k) result.v[k] = expression; \
  return result

#define IB_OPERATOR(op)                                                                  \
  friend IB_INLINE Pack operator op(Pack a, Pack b) { IB_EACH(Pack, a.v[k] op b.v[k]); } \
  IB_INLINE Pack& operator op## = (Pack b) { return *this = *this op b; }

// N registers of kLanes numbers, worked on side by side. A scalar converts by broadcasting.
template <class T, int N>
struct Pack {
  using Native = typename native::VectorOf<T>::type;
  static constexpr int kSize = N * kLanes;
  Native v[N];

  Pack() = default;
  IB_INLINE Pack(T scalar) {
    IB_UNROLL
    for (int k = 0; k < N; ++k) v[k] = scalar - Native{};
  }

  // kSize consecutive numbers, with any alignment.
  static IB_INLINE Pack load(const void* from) {
    Pack result;
    IB_UNROLL
    for (int k = 0; k < N; ++k)
      std::memcpy(&result.v[k], static_cast<const char*>(from) + k * sizeof(Native),
                  sizeof(Native));
    return result;
  }
  IB_INLINE void store(void* to) const {
    IB_UNROLL
    for (int k = 0; k < N; ++k)
      std::memcpy(static_cast<char*>(to) + k * sizeof(Native), &v[k], sizeof(Native));
  }

  IB_INLINE T operator[](Index lane) const { return v[lane / kLanes][lane % kLanes]; }
  IB_INLINE void set(Index lane, T value) { v[lane / kLanes][lane % kLanes] = value; }
  IB_INLINE Pack<T, 1> part(int k) const { return Pack<T, 1>::load(&v[k]); }

  IB_OPERATOR(+)
  IB_OPERATOR(-)
  IB_OPERATOR(*)
  IB_OPERATOR(/)
  IB_OPERATOR(&)
  IB_OPERATOR(|)
  IB_OPERATOR(^)
  friend IB_INLINE Pack operator-(Pack a) { IB_EACH(Pack, -a.v[k]); }
  friend IB_INLINE Pack operator<<(Pack a, int bits) { IB_EACH(Pack, a.v[k] << bits); }
  friend IB_INLINE Pack operator>>(Pack a, int bits) { IB_EACH(Pack, a.v[k] >> bits); }

  friend IB_INLINE Pack fma(Pack a, Pack b, Pack c) {
    IB_EACH(Pack, native::fma(a.v[k], b.v[k], c.v[k]));
  }
  friend IB_INLINE Pack sqrt(Pack a) { IB_EACH(Pack, native::sqrt(a.v[k])); }
  friend IB_INLINE Pack min(Pack a, Pack b) { IB_EACH(Pack, native::min(a.v[k], b.v[k])); }
  friend IB_INLINE Pack max(Pack a, Pack b) { IB_EACH(Pack, native::max(a.v[k], b.v[k])); }
  // Lane by lane: a < b ? then : otherwise.
  friend IB_INLINE Pack if_less(Pack a, Pack b, Pack then, Pack otherwise) {
    IB_EACH(Pack, a.v[k] < b.v[k] ? then.v[k] : otherwise.v[k]);
  }
  friend IB_INLINE bool any_less(Pack a, Pack b) {
    bool found = false;
    IB_UNROLL
    for (int k = 0; k < N; ++k) found |= native::any_less(a.v[k], b.v[k]);
    return found;
  }
  friend IB_INLINE T sum(Pack a) {
    Native total = a.v[0];
    for (int k = 1; k < N; ++k) total += a.v[k];
    T result = 0;
    for (int lane = 0; lane < kLanes; ++lane) result += total[lane];
    return result;
  }
};

template <int N>
using Reals = Pack<double, N>;
template <int N>
using Words = Pack<std::uint64_t, N>;
using Real = Reals<1>;
using Word = Words<1>;
using Bundle = Reals<kBundle>;

// The numbers from `first` on, with `padding` for those past the end.
template <int N = 1>
IB_INLINE Reals<N> load_within(std::span<const double> values, Index first, double padding) {
  if (first + Reals<N>::kSize <= length(values)) [[likely]]
    return Reals<N>::load(&values[first]);
  double padded[Reals<N>::kSize];
  for (Index k = 0; k < Reals<N>::kSize; ++k)
    padded[k] = first + k < length(values) ? values[first + k] : padding;
  return Reals<N>::load(padded);
}

template <int N>
IB_INLINE Words<N> as_words(Reals<N> a) {
  IB_EACH(Words<N>, reinterpret_cast<Word::Native>(a.v[k]));
}

template <int N>
IB_INLINE Reals<N> as_reals(Words<N> a) {
  IB_EACH(Reals<N>, reinterpret_cast<Real::Native>(a.v[k]));
}

// Lane by lane: `then` where the word's top bit is set.
template <int N>
IB_INLINE Reals<N> if_top_bit(Words<N> word, Reals<N> then, Reals<N> otherwise) {
  using Signed = native::VectorOf<std::int64_t>::type;
  IB_EACH(Reals<N>, reinterpret_cast<Signed>(word.v[k]) < 0 ? then.v[k] : otherwise.v[k]);
}

template <int N>
IB_INLINE Words<N> larger(Words<N> a, Words<N> b) {
  IB_EACH(Words<N>, a.v[k] > b.v[k] ? a.v[k] : b.v[k]);
}

template <int N>
IB_INLINE Words<N> half_product(Words<N> a, Words<N> b) {
  IB_EACH(Words<N>, native::half_product(a.v[k], b.v[k]));
}

#if defined(__AVX512F__)
template <int N>
IB_INLINE Reals<N> look_up(const double* entries, Words<N> index) {
  IB_EACH(Reals<N>, native::look_up(entries, index.v[k]));
}

template <int N>
IB_INLINE Reals<N> scaled(Reals<N> x, Reals<N> power) {
  IB_EACH(Reals<N>, native::scaled(x.v[k], power.v[k]));
}
#else
// The number that lies each lane's offset in bytes past `base`, and the next number.
template <int N>
IB_INLINE std::array<Reals<N>, 2> load_pairs(const double* base, const Words<N>& offsets) {
  Reals<N> first, next;
  IB_UNROLL
  for (int k = 0; k < N; ++k) {
    const auto from = [&](int lane) {
      return reinterpret_cast<const double*>(reinterpret_cast<const char*>(base) +
                                             offsets.v[k][lane]);
    };
#if defined(__AVX2__)
    const __m256d even = _mm256_loadu2_m128d(from(2), from(0)),
                  odd = _mm256_loadu2_m128d(from(3), from(1));
    first.v[k] = _mm256_unpacklo_pd(even, odd), next.v[k] = _mm256_unpackhi_pd(even, odd);
#else
    first.v[k] = Real::Native{from(0)[0], from(1)[0]},
    next.v[k] = Real::Native{from(0)[1], from(1)[1]};
#endif
  }
  return {first, next};
}
#endif

template <class T>
IB_INLINE Pack<T, kLanes> transposed(Pack<T, kLanes> square) {
  constexpr auto kEvery = std::make_integer_sequence<int, kLanes>();
  using namespace native;
  Pack<T, kLanes> old = square;
  IB_UNROLL
  for (int k = 0; k < kLanes; k += 2) {
    square.v[k] = shuffle<within_pairs<0>>(old.v[k], old.v[k + 1], kEvery);
    square.v[k + 1] = shuffle<within_pairs<1>>(old.v[k], old.v[k + 1], kEvery);
  }
  IB_UNROLL
  for (int round = 2; round < kLanes; round *= 2) {
    old = square;
    IB_UNROLL
    for (int k = 0; k < kLanes / 2; ++k) {
      const int first = k / 2 * 4 + k % 2;
      square.v[k] = shuffle<whole_pairs<0>>(old.v[first], old.v[first + 2], kEvery);
      square.v[k + kLanes / 2] = shuffle<whole_pairs<1>>(old.v[first], old.v[first + 2], kEvery);
    }
  }
  return square;
}

#undef IB_OPERATOR
#undef IB_EACH

}  // namespace infobound
