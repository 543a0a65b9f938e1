#include "bounds/solver.hpp"

#include <algorithm>
#include <cmath>

#include "lanes/check.hpp"

namespace infobound {
namespace {

struct Point {
  double at, value;  // `at` is log c
};

// Brent's method, from a bracket with its best point in the middle.
template <class Function>
Point refine(const Function& evaluate, Point left, Point best, Point right, double slack) {
  constexpr double kGoldenSection = 0.3819660112501051, kTolerance = 3e-8, kAtEdge = 1e-14;
  Point second = left, third = right;
  if (third.value < second.value) std::swap(second, third);
  double step = right.at - left.at, earlier_step = step;
  for (int iteration = 0; iteration < 200; ++iteration) {
    // At a smooth minimum the value's error is the square of the place's. At the edge of K's
    // domain it is not, so there the search goes on until only rounding is left.
    const double noise = 4e-16 * std::abs(best.value), width = right.at - left.at;
    if (std::max(left.value, right.value) - best.value <= noise) break;
    const bool smooth = std::isfinite(left.value + right.value) &&
                        left.value + right.value - 2 * best.value < 1e-11 * std::abs(best.value);
    const double tolerance =
        std::max(slack, smooth ? kTolerance : kAtEdge * (1 + std::abs(best.at)));
    if (width <= 4 * tolerance) break;

    const double far = (best.at - left.at > right.at - best.at ? left.at : right.at) - best.at;
    const double a = best.at - second.at, b = best.at - third.at;
    const double p = a * (best.value - third.value), q = b * (best.value - second.value);
    const double vertex = (b * q - a * p) / (2 * (p - q));
    const bool trusted = std::abs(vertex) < 0.5 * std::abs(earlier_step) &&
                         best.at + vertex > left.at && best.at + vertex < right.at;
    // Near the minimum the parabola is right to second order, so a short step is the last.
    if (trusted && std::abs(vertex) < kTolerance && std::max(std::abs(a), std::abs(b)) < 1e-3)
      break;
    if (trusted && std::abs(vertex) < slack && std::max(std::abs(a), std::abs(b)) < 0.25) break;
    earlier_step = trusted ? step : far;
    step = trusted ? vertex : kGoldenSection * far;
    if (std::abs(step) < tolerance) step = std::copysign(tolerance, far);

    const Point next = evaluate(best.at + step);
    if (next.value < best.value) {
      (step > 0 ? left : right) = best;
      third = second, second = best, best = next;
    } else {
      (step > 0 ? right : left) = next;
      if (next.value <= second.value) {
        third = second, second = next;
      } else if (next.value <= third.value) {
        third = next;
      }
    }
  }
  return best;
}

}  // namespace

Optimum least_ratio(const std::function<double(double)>& convex, double guess, double least,
                    double most, double slack) {
  check(guess > 0 && least >= 0 && most >= least, "the tilts must be positive and in order");
  if (most == 0) return {kInfinity, 0};
  least = std::max(least, std::min(most, 1e-300));
  most = std::min(most, std::max(least, 1e300));
  const auto tilt_at = [&](double at) { return std::clamp(std::exp(at), least, most); };
  const double first = std::log(least), last = std::log(most);
  const auto evaluate = [&](double at) -> Point {
    if (at < first || at > last) return {at, kInfinity};
    const double tilt = tilt_at(at), value = convex(tilt) / tilt;
    return {at, std::isnan(value) ? kInfinity : value};
  };

  // K is finite on an interval, if anywhere. Look for it on both sides of the guess.
  const double start = std::clamp(std::log(guess), first, last);
  Point best = evaluate(start);
  for (double away = 0.25; best.value == kInfinity && away < 2 * (last - first); away *= 1.5) {
    best = evaluate(std::max(start - away, first));
    if (best.value == kInfinity && least > 1e-300) best = evaluate(std::min(start + away, last));
  }
  if (best.value == kInfinity) return {kInfinity, 0};

  double step = 0.2;
  Point behind = evaluate(best.at - step);
  if (behind.value < best.value) std::swap(behind, best), step = -step;
  Point ahead = evaluate(best.at + step);
  while (ahead.value < best.value) {
    behind = best, best = ahead;
    ahead = evaluate(best.at + (step *= 2));
  }
  if (step < 0) std::swap(behind, ahead);
  best = refine(evaluate, behind, best, ahead, slack);
  return {best.value, tilt_at(best.at)};
}

}  // namespace infobound
