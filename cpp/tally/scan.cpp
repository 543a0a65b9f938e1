#include "tally/scan.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "lanes/pack.hpp"

namespace infobound {
namespace {

// Sums the products of neighbours, and compares that with the root of the sum of their squares,
// which a few outliers cannot inflate. Then does the same for sums of `stretch` values.
bool neighbours_alike(std::span<const double> values, double centre, double scale, Index stretch) {
  constexpr double kClear = 5;
  const Index stretches = (length(values) - 1) / stretch;
  if (length(values) <= kClear * kClear) return false;
  std::vector<double> totals(stretches);
  Real products = 0.0, squares = 0.0;
  const double* at = values.data();
  for (double& total : totals) {
    Real part = 0.0, own_products = 0.0, own_squares = 0.0;
    for (const double* end = at + stretch; at < end; at += kLanes) {
      const Real here = (Real::load(at) - centre) * scale;
      const Real product = here * ((Real::load(at + 1) - centre) * scale);
      part += here;
      own_products += product;
      own_squares = fma(product, product, own_squares);
    }
    total = sum(part);
    products += own_products;
    squares += own_squares;
  }
  double product_total = sum(products), square_total = sum(squares);
  for (; at + 1 < values.data() + values.size(); ++at) {
    const double product = (at[0] - centre) * scale * ((at[1] - centre) * scale);
    product_total += product;
    square_total += product * product;
  }
  return product_total > kClear * std::sqrt(square_total) || neighbours_alike(totals, 0, 1, 8);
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
  const double range = summary.high - summary.low;
  if (!(range > 1e-300)) return false;
  return neighbours_alike(values, summary.mean, 1 / range, length(values) < 4096 ? 8 : 64) &&
         !std::is_sorted(values.begin(), values.end()) &&
         !std::is_sorted(values.rbegin(), values.rend());
}

}  // namespace infobound
