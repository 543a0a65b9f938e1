#include "tally/scan.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "lanes/pack.hpp"

namespace infobound {
namespace {

// Tests the sum of the products of neighbours. Then does the same for sums of `stretch` values.
bool neighbours_alike(std::span<const double> values, Scan summary, Index stretch) {
  constexpr double kDeviations = 5, kEvidence = 14;
  if (values.size() < 16 || !(summary.high - summary.low > 1e-300)) return false;
  const double centre = summary.mean, scale = 1 / (summary.high - summary.low);
  std::vector<double> totals((length(values) - 1) / stretch);
  Real products = 0.0, squares = 0.0, spread = 0.0;
  const auto visit = [&](Real here, Real next, Real& own_products, Real& own_squares,
                         Real& own_spread) {
    own_products = fma(here, next, own_products);
    own_squares = fma(here * next, here * next, own_squares);
    own_spread = fma(here, here, own_spread);
  };
  const double* at = values.data();
  for (double& total : totals) {
    Real part = 0.0, own_products = 0.0, own_squares = 0.0, own_spread = 0.0;
    for (const double* end = at + stretch; at < end; at += kLanes) {
      const Real here = (Real::load(at) - centre) * scale;
      part += here;
      visit(here, (Real::load(at + 1) - centre) * scale, own_products, own_squares, own_spread);
    }
    total = sum(part);
    products += own_products, squares += own_squares, spread += own_spread;
  }
  for (Real here = 0.0; at + 1 < values.data() + values.size(); ++at) {
    here.set(0, (at[0] - centre) * scale);
    visit(here, (at[1] - centre) * scale, products, squares, spread);
  }
  const double likeness = sum(products), size = sum(squares), count = double(values.size());
  // Beside the root of its terms' squares, the sum cannot be inflated by a few outliers.
  if (likeness > kDeviations * std::sqrt(size)) return true;
  // That misses a few bursts of a rare event, which Bennett's tail bound catches.
  const double last = (values.back() - centre) * scale, energy = sum(spread) + last * last;
  const double variance = energy * energy / count, excess = size / variance;
  if (likeness > 0 && excess > 4 &&
      likeness * likeness / size * ((1 + 1 / excess) * std::log1p(excess) - 1) > kEvidence)
    return true;
  return !totals.empty() && neighbours_alike(totals, scan(totals), 8);
}

}  // namespace

Scan scan(std::span<const double> values) {
  check(!values.empty(), "there are no values");
  const double share = 1 / double(values.size());
  const Index whole = length(values) / Bundle::kSize * Bundle::kSize;
  Bundle lows = values[0], highs = lows, means = 0.0;
  Words<kBundle> marks = 0;
  for (Index i = 0; i < whole; i += Bundle::kSize) {
    const Bundle x = Bundle::load(&values[i]);
    lows = min(lows, x);
    highs = max(highs, x);
    means = fma(x, 0.5 * share, means);  // halved, so that only NaN or infinity can spoil it
    marks += as_words(x) ^ (as_words(x) >> 29);
  }
  Scan result{values[0], values[0], sum(means), true, sum(marks)};
  for (int lane = 0; lane < Bundle::kSize; ++lane) {
    result.low = std::min(result.low, lows[lane]);
    result.high = std::max(result.high, highs[lane]);
  }
  for (double x : values.subspan(whole)) {
    result.low = std::min(result.low, x);
    result.high = std::max(result.high, x);
    result.mean += x * (0.5 * share);
    result.fingerprint += std::bit_cast<std::uint64_t>(x) ^ (std::bit_cast<std::uint64_t>(x) >> 29);
  }
  result.finite = std::isfinite(result.mean);
  result.mean *= 2;
  return result;
}

bool serially_correlated(std::span<const double> values, const Scan& summary) {
  return neighbours_alike(values, summary, length(values) < 4096 ? 8 : 64) &&
         !std::is_sorted(values.begin(), values.end()) &&
         !std::is_sorted(values.rbegin(), values.rend());
}

}  // namespace infobound
