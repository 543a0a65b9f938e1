#pragma once

#include <functional>
#include <limits>

namespace infobound {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Optimum {
  double value, tilt;
};

// The one bound solver: the least K(c) / c over least <= c <= most and c > 0, for a convex K that
// may be +infinity. `guess` is any positive number. The value is always one that was attained, so
// an inexact search can only widen a bound. Where K is costly, a `slack` in log c ends it early.
Optimum least_ratio(const std::function<double(double)>& convex, double guess, double least = 0,
                    double most = kInfinity, double slack = 0);

}  // namespace infobound
