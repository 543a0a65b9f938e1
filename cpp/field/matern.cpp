#include "field/matern.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "lanes/check.hpp"

namespace infobound {
namespace {

// Beyond this smoothness the squared exponential is the same to rounding.
constexpr double kAsGoodAsInfinite = 1e16;

}  // namespace

// The correlation is the mean of e^{-d^2 / 2G}, for G gamma-distributed with shape `smoothness` and
// mean 1. The trapezoidal rule in log G converges geometrically. Unlike the Bessel form it cannot
// overflow, and a positive mixture of squared exponentials is always positive definite.
Matern::Matern(double smoothness) : smoothness_(smoothness) {
  check(smoothness > 0, "the smoothness must be positive");
  if (smoothness == 0.5 || smoothness == 1.5 || smoothness == 2.5 || smoothness > kAsGoodAsInfinite)
    return;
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

double Matern::operator()(double distance) const {
  if (distance == 0) return 1;
  distance = std::min(distance, 1e150);
  if (smoothness_ == 0.5) return std::exp(-distance);
  if (smoothness_ == 1.5) {
    const double x = std::numbers::sqrt3 * distance;
    return (1 + x) * std::exp(-x);
  }
  if (smoothness_ == 2.5) {
    const double x = std::sqrt(5.0) * distance;
    return (1 + x + x * x / 3) * std::exp(-x);
  }
  const double square = distance * distance;
  if (mixture_.empty()) return std::exp(-0.5 * square);
  double total = 0;
  for (const Term& term : mixture_) {
    if (term.rate * square > 45) break;
    total += term.weight * std::exp(-term.rate * square);
  }
  return std::min(total, 1.0);
}

}  // namespace infobound
