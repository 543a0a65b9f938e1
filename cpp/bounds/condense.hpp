#pragma once

#include <array>

#include "bounds/law.hpp"

namespace infobound {

// The law of finite values whose extremes are `low` and `high`; `weights` is empty or positive.
//
// A large sample is condensed in one pass, into clusters whose width is at most 1/64 of their
// distance from the nearer extreme. Bounds then move outward by about 1e-8 of their width or less,
// whatever the tilt. The result does not depend on `threads`.
Law law_of(std::span<const double> values, std::span<const double> weights, double low, double high,
           int threads);

// The law of clusters in rising order, with `ties` values at the least and at the greatest.
Law law_of(std::span<const Cluster> clusters, std::array<double, 2> ties);

}  // namespace infobound
