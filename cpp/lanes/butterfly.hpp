// Short discrete Fourier transforms, with exponent sign +, written out at compile time.
#pragma once

#include <array>
#include <numeric>

#include "lanes/pack.hpp"

namespace infobound {

struct Complex {
  Real re, im;

  friend IB_INLINE Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend IB_INLINE Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
};

struct Rotation {
  double cos, sin;
};

IB_INLINE Complex rotate(Complex z, Rotation by) {
  return {fma(z.re, by.cos, -(z.im * by.sin)), fma(z.re, by.sin, z.im * by.cos)};
}

// The rotations by k / R turns, from the exponential series.
template <int R>
inline constexpr auto kRootsOfUnity = [] {
  std::array<Rotation, R> roots{};
  for (int k = 0; k < R; ++k) {
    const long double angle = 6.283185307179586476925L * (2 * k > R ? k - R : k) / R;
    long double sums[4] = {}, term = 1;
    for (int power = 0; power < 40; term *= angle / ++power) sums[power % 4] += term;
    roots[k] = {static_cast<double>(sums[0] - sums[2]), static_cast<double>(sums[1] - sums[3])};
  }
  return roots;
}();

// The factor to split off first: the whole power of a prime where there are several primes.
constexpr int first_factor(int radix) {
  int prime = 2;
  while (radix % prime) ++prime;
  int power = prime;
  while (radix % (power * prime) == 0) power *= prime;
  return power < radix ? power : prime;
}

template <int R>
IB_INLINE void butterfly(Complex (&x)[R]) {
  constexpr int A = first_factor(R), B = R / A;
  if constexpr (R == 2) {
    const Complex first = x[0];
    x[0] = first + x[1];
    x[1] = first - x[1];
  } else if constexpr (B == 1) {
    // An odd prime: cosines act on the sums of mirrored terms, and sines on their differences.
    Complex sums[R / 2], differences[R / 2];
    const Complex first = x[0];
    IB_UNROLL
    for (int j = 0; j < R / 2; ++j) {
      sums[j] = x[j + 1] + x[R - 1 - j];
      differences[j] = x[j + 1] - x[R - 1 - j];
      x[0] = x[0] + sums[j];
    }
    IB_UNROLL
    for (int k = 1; k <= R / 2; ++k) {
      Complex even = first, odd = differences[0];
      const double lead = kRootsOfUnity<R>[k].sin;
      IB_UNROLL
      for (int j = 0; j < R / 2; ++j) {
        const Rotation root = kRootsOfUnity<R>[(j + 1) * k % R];
        even = {fma(sums[j].re, root.cos, even.re), fma(sums[j].im, root.cos, even.im)};
        if (j > 0)
          odd = {fma(differences[j].re, root.sin / lead, odd.re),
                 fma(differences[j].im, root.sin / lead, odd.im)};
      }
      x[k] = {fma(odd.im, -lead, even.re), fma(odd.re, lead, even.im)};
      x[R - k] = {fma(odd.im, lead, even.re), fma(odd.re, -lead, even.im)};
    }
  } else {
    // Coprime factors need no twiddles (Good and Thomas); others do (Cooley and Tukey).
    constexpr bool kCoprime = std::gcd(A, B) == 1;
    Complex rows[A][B], columns[B][A];
    IB_UNROLL
    for (int a = 0; a < A; ++a) {
      IB_UNROLL
      for (int b = 0; b < B; ++b) rows[a][b] = x[kCoprime ? (a * B + b * A) % R : a + A * b];
      butterfly(rows[a]);
    }
    IB_UNROLL
    for (int b = 0; b < B; ++b) {
      IB_UNROLL
      for (int a = 0; a < A; ++a) {
        const Complex z = rows[a][b];
        columns[b][a] = kCoprime || a * b == 0 ? z
                        : 4 * a * b == R       ? Complex{-z.im, z.re}
                                               : rotate(z, kRootsOfUnity<R>[a * b]);
      }
      butterfly(columns[b]);
    }
    IB_UNROLL
    for (int k = 0; k < R; ++k) x[k] = columns[k % B][kCoprime ? k % A : k / B];
  }
}

}  // namespace infobound
