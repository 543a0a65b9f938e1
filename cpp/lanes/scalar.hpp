// What packs offer, for a plain double, so that one template serves many samples or just one.
#pragma once

#include <algorithm>

#include "lanes/pack.hpp"

namespace infobound {

IB_INLINE double fma(double a, double b, double c) {
  return native::kFused ? __builtin_fma(a, b, c) : a * b + c;
}
IB_INLINE double sqrt(double a) { return __builtin_sqrt(a); }
IB_INLINE double min(double a, double b) { return a < b ? a : b; }
IB_INLINE double max(double a, double b) { return a > b ? a : b; }
IB_INLINE double if_less(double a, double b, double then, double otherwise) {
  return a < b ? then : otherwise;
}
IB_INLINE bool any_less(double a, double b) { return a < b; }

template <class T>
IB_INLINE T magnitude(T a) {
  return max(a, -a);
}

template <class T>
inline constexpr int kLanesOf = sizeof(T) / sizeof(double);

IB_INLINE double lane_of(double a, int) { return a; }
IB_INLINE double lane_of(const Real& a, int lane) { return a[lane]; }
IB_INLINE void set_lane(double& a, int, double value) { a = value; }
IB_INLINE void set_lane(Real& a, int lane, double value) { a.set(lane, value); }

}  // namespace infobound
