// If the true mean is m, the wealth prod(1 - stake + stake * y / m) has mean one for any stake in
// [0, 1], and so has its average over fixed stakes. By Markov's inequality, an m for which that
// average reaches e^{evidence} can be ruled out (Waudby-Smith and Ramdas, 2024).
//
// The logarithm has a positive third derivative, so among samples with a given mean and variance
// the wealth is least for the two-point one with an atom at the least value. That one is used.
#include "bounds/betting.hpp"

#include <algorithm>

#include "lanes/math.hpp"

namespace infobound {

double least_mean(const Draws& draws, double evidence) {
  constexpr int kStakes = 32, kParts = kStakes / Bundle::kSize;
  constexpr double kFarthest = 500;
  if (!(draws.mean > 0)) return 0;
  // Everything is relative to the sample mean.
  const double variance = draws.variance / draws.mean / draws.mean;
  const double drop = std::clamp(1 - draws.least / draws.mean, 1e-12, 1.0);
  const double low = 1 - drop, high = 1 + variance / drop, total = variance + drop * drop;
  const double at_low = draws.count * variance / total, at_high = draws.count * drop * drop / total;

  // The odds of the stakes fall geometrically from 32 to 1 / count.
  double stakes[kStakes], odds = 32;
  const double ratio = std::pow(32 * std::max(draws.count, 1.0), -1.0 / (kStakes - 1));
  for (double& stake : stakes) stake = odds / (1 + odds), odds *= ratio;

  // The log of the average wealth is convex and increasing in u = log(sample mean / m). From above
  // its root, Newton's method stays above it, where m is ruled out.
  double u = 1.2 * (std::sqrt(2 * evidence * variance / draws.count) + evidence / draws.count);
  double ruled_out = 0;
  for (int iteration = 0; iteration < 100; ++iteration) {
    u = std::min(u, kFarthest);
    const double growth = std::exp(u);
    double logs[kStakes], slopes[kStakes];
    for (int part = 0; part < kParts; ++part) {
      const Bundle stake = Bundle::load(stakes + part * Bundle::kSize), kept = 1.0 - stake;
      const Bundle won_low = stake * (low * growth), won_high = stake * (high * growth);
      (fma(minus_twice_log(kept + won_low), -0.5 * at_low,
           minus_twice_log(kept + won_high) * (-0.5 * at_high)))
          .store(logs + part * Bundle::kSize);
      (at_low * won_low / (kept + won_low) + at_high * won_high / (kept + won_high))
          .store(slopes + part * Bundle::kSize);
    }
    const double top = *std::max_element(logs, logs + kStakes);
    Bundle wealth = 0.0, slope = 0.0;
    for (int part = 0; part < kParts; ++part) {
      const Bundle each = exp(Bundle::load(logs + part * Bundle::kSize) - top);
      wealth += each;
      slope = fma(each, Bundle::load(slopes + part * Bundle::kSize), slope);
    }
    const double excess = top + std::log(sum(wealth) / kStakes) - evidence;
    const double step = excess * sum(wealth) / sum(slope);
    if (!std::isfinite(step) || (excess < 0 && u == kFarthest)) break;
    u -= step;
    ruled_out = u < kFarthest ? draws.mean * std::exp(-u) : 0;
    if (std::abs(step) < 1e-6 * u) break;
  }
  return ruled_out;
}

}  // namespace infobound
