#include "field/correlation.hpp"

#include <algorithm>
#include <cmath>

#include "lanes/check.hpp"

namespace infobound {
namespace {

// Beyond this smoothness the squared exponential is the same to rounding.
constexpr double kAsGoodAsInfinite = 1e16;

}  // namespace

// Matern's correlation is the mean of e^{-d^2 / 2G}, for G gamma-distributed with shape
// `smoothness` and mean 1. The trapezoidal rule in log G converges geometrically. Unlike the Bessel
// form it cannot overflow, and a positive mixture of squared exponentials is always positive
// definite.
Correlation::Correlation(std::optional<double> given) {
  const double smoothness = given.value_or(1);
  check(smoothness > 0, "the smoothness must be positive");
  form_ = !given              ? Form::kSpherical
          : smoothness == 0.5 ? Form::kHalf
          : smoothness == 1.5 ? Form::kThreeHalves
          : smoothness == 2.5 ? Form::kFiveHalves
                              : Form::kMixture;
  if (form_ != Form::kMixture) return;
  if (smoothness > kAsGoodAsInfinite) {
    mixture_ = {{1, 0.5}};
    return;
  }
  constexpr double kNegligible = -40, kLeastLog = -200;
  const double step = 1 / std::sqrt(25 + 2.5 * smoothness);
  const auto log_weight = [&](Index node) {
    return smoothness * (double(node) * step - std::expm1(double(node) * step));
  };
  Index node = 0;
  while (log_weight(node) > kNegligible) ++node;
  double total = 0;
  for (--node; log_weight(node) > kNegligible && double(node) * step > kLeastLog; --node) {
    mixture_.push_back({std::exp(log_weight(node)), 0.5 * std::exp(-double(node) * step)});
    total += mixture_.back().weight;
  }
  // The remaining weights fall geometrically, and matter only at distance zero.
  if (log_weight(node) > kNegligible)
    total -= std::exp(log_weight(node)) / std::expm1(-smoothness * step);
  for (Term& term : mixture_) term.weight /= total;
}

Correlation::Value Correlation::mixed(Real square) const {
  constexpr double kNegligible = 45;
  Real value = 0.0, slope = 0.0;
  for (const Term& term : mixture_) {
    // Each lane drops the same terms whatever the others hold.
    const Real exponent = square * term.rate;
    if (!any_less(if_less(0.0, exponent, exponent, kNegligible), kNegligible)) break;
    const Real part = if_less(exponent, kNegligible, exp(-exponent) * term.weight, 0.0);
    value += part;
    slope -= part * term.rate;
  }
  return {if_less(0.0, square, min(1.0, value), 1.0), slope};
}

void Correlation::at_distances(std::span<const double> distances, double* out) const {
  const Index count = length(distances), whole = count / kLanes * kLanes;
  const auto at = [&](Real d) { return at_square(d * d).value; };
  for (Index i = 0; i < whole; i += kLanes) at(Real::load(&distances[i])).store(out + i);
  for (Index i = whole; i < count; ++i) out[i] = at(distances[i])[0];
}

void Correlation::between(std::span<const double> rows, std::span<const double> columns,
                          Index dimension, double variance, double* out) const {
  const Index width = length(columns) / dimension, whole = width / kLanes;
  std::vector<Place> packed(whole + 1, Place{});
  for (Index j = 0; j < width; ++j)
    for (Index k = 0; k < dimension; ++k)
      packed[j / kLanes][k].set(j % kLanes, columns[j * dimension + k]);
  for (Index i = 0; i < length(rows); i += dimension, out += width) {
    Place own{};
    std::copy_n(&rows[i], dimension, own.begin());
    const auto at = [&](Index pack) {
      return variance * at_square(squared_distance(own, packed[pack])).value;
    };
    for (Index pack = 0; pack < whole; ++pack) at(pack).store(out + pack * kLanes);
    const Real rest = at(whole);
    for (Index j = whole * kLanes; j < width; ++j) out[j] = rest[j % kLanes];
  }
}

}  // namespace infobound
