#include "bounds/budget.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "bounds/solver.hpp"

namespace infobound {
namespace {

// log((base + change) / base), accurate whether the change is small or not.
double log_ratio(double moved, double base, double change) {
  return std::abs(change) < 0.5 * base ? std::log1p(change / base)
                                       : std::log(moved) - std::log(base);
}

// The divergence of a coin with chance q from one with chance p.
double divergence(double q, double p, double order) {
  if (q == p) return 0;
  if (p == 0 || p == 1) return kInfinity;
  if (q == 0 || q == 1) return q == 0 ? -std::log1p(-p) : -std::log(p);
  const double heads = log_ratio(q, p, q - p), tails = log_ratio(1 - q, 1 - p, p - q);
  if (order == 1) return q * heads + (1 - q) * tails;
  const double power = order - 1, top = std::max(heads, tails);
  if (power * top < 500)
    return std::log1p(q * std::expm1(power * heads) + (1 - q) * std::expm1(power * tails)) / power;
  return top +
         std::log(q * std::exp(power * (heads - top)) + (1 - q) * std::exp(power * (tails - top))) /
             power;
}

// The first number from `inside` toward the end of [0, 1] for which `beyond` holds, or that end.
// Bisecting the bit patterns resolves the smallest probabilities as well as the largest.
template <class Predicate>
double first_beyond(double inside, int sign, const Predicate& beyond) {
  auto in = std::bit_cast<std::int64_t>(inside + 0.0);
  auto out = std::bit_cast<std::int64_t>(sign > 0 ? 1.0 : 0.0);
  while (std::abs(out - in) > 1) {
    const std::int64_t middle = in + (out - in) / 2;
    (beyond(std::bit_cast<double>(middle)) ? out : in) = middle;
  }
  return std::bit_cast<double>(out);
}

}  // namespace

double event_bound(double probability, Budget budget, int sign) {
  if (budget.size == kInfinity) return sign > 0;
  if (budget.size == 0 || probability == 0 || probability == 1) return probability;
  return first_beyond(probability, sign, [&](double q) {
    return divergence(q, probability, budget.order) > budget.size;
  });
}

double event_origin(double target, Budget budget, int sign) {
  if (budget.size == 0) return target;
  return first_beyond(target, sign,
                      [&](double p) { return divergence(target, p, budget.order) > budget.size; });
}

}  // namespace infobound
