#pragma once

#include <array>
#include <numbers>
#include <optional>
#include <span>
#include <vector>

#include "lanes/math.hpp"

namespace infobound {

// A point or an offset, padded with zeros to three dimensions, in each lane.
using Place = std::array<Real, 3>;

// The dot product of a - b and c - d.
IB_INLINE Real offsets_dot(const Place& a, const Place& b, const Place& c, const Place& d) {
  return fma(a[0] - b[0], c[0] - d[0],
             fma(a[1] - b[1], c[1] - d[1], (a[2] - b[2]) * (c[2] - d[2])));
}
IB_INLINE Real squared_distance(const Place& a, const Place& b) { return offsets_dot(a, b, a, b); }

// A correlation, as a function of the distance d measured in lengths.
class Correlation {
 public:
  // Matern's, or with no smoothness the spherical one. Smoothness 1/2 is the exponential e^{-d},
  // and infinite smoothness is the squared exponential e^{-d^2/2}.
  explicit Correlation(std::optional<double> smoothness);

  // The slope is by d^2. At zero, where it may be infinite, it is merely large.
  struct Value {
    Real value, slope;
  };
  IB_INLINE Value at_square(Real square) const {
    square = min(1e300, square);
    const Real d = sqrt(square);
    switch (form_) {
      case Form::kSpherical: {
        const Real rest = max(0.0, 1.0 - d);
        return {rest * rest * (1.5 - 0.5 * rest), -0.75 * rest * (1.0 + d) / max(1e-100, d)};
      }
      case Form::kHalf: {
        const Real decay = exp(-d);
        return {decay, -0.5 * decay / max(1e-100, d)};
      }
      case Form::kThreeHalves: {
        const Real x = std::numbers::sqrt3 * d, decay = exp(-x);
        return {(1.0 + x) * decay, -1.5 * decay};
      }
      case Form::kFiveHalves: {
        const Real x = 2.23606797749979 * d, decay = exp(-x);
        return {(1.0 + x + x * x * (1.0 / 3)) * decay, (-5.0 / 6) * (1.0 + x) * decay};
      }
      default:
        return mixed(square);
    }
  }

  void at_distances(std::span<const double> distances, double* out) const;
  // out = variance * the correlation of each row point with each column point, by rows.
  void between(std::span<const double> rows, std::span<const double> columns, Index dimension,
               double variance, double* out) const;

 private:
  Value mixed(Real square) const;

  enum class Form { kSpherical, kHalf, kThreeHalves, kFiveHalves, kMixture } form_;
  // The sum of weight * e^{-rate d^2}, with rates rising.
  struct Term {
    double weight, rate;
  };
  std::vector<Term> mixture_;
};

}  // namespace infobound
