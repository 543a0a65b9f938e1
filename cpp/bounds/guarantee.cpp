#include "bounds/guarantee.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "bounds/betting.hpp"

namespace infobound {
namespace {

constexpr double kRungsPerOctave = 4, kMostOctaves = 990;

}  // namespace

// The risk is spread over the rungs by a Cauchy law. A support of finite width says roughly where
// the useful tilts lie; without one, the law is made wide.
Guarantee::Guarantee(const Law& law, Sampling sampling, int sign, double limit, double span,
                     double order, double risk)
    : law_(law),
      sampling_(sampling),
      sign_(sign),
      limit_(limit),
      beyond_(std::abs(limit - law.end(sign)) / law.unit()),
      log2_centre_(std::log2(law.unit()) + (std::isfinite(span) ? 1 - std::log2(span) : 0)),
      spread_(kRungsPerOctave * (std::isfinite(span) ? 3 : 10)),
      order_(order),
      risk_(risk) {
  check(sign * limit >= sign * law.end(sign) && span > 0 && 0 < risk && risk < 1 &&
            sampling.count > 0,
        "a guarantee needs draws within the support, and a risk between 0 and 1");
}

double Guarantee::tilt_of(int rung) const {
  return std::exp2(log2_centre_ + rung / kRungsPerOctave);
}

double Guarantee::log_mean_weight(int rung) {
  if (const auto found = known_.find(rung); found != known_.end()) return found->second;
  const double tilt = tilt_of(rung);
  Law::Weights own = law_.weights(sign_, tilt, order_, beyond_, true);
  double variance = std::exp(2 * own.log_mean) * own.relative_variance;
  double least = order_ == 1
                     ? -std::expm1(-tilt * beyond_)
                     : -std::expm1(std::log1p(-std::min(tilt * beyond_, 1.0)) / (1 - 1 / order_));
  if (sampling_.squared) {
    const Law::Weights other = sampling_.squared->weights(sign_, tilt, order_, beyond_, true);
    const double other_mean = std::exp(other.log_mean),
                 offset = other_mean - std::exp(own.log_mean);
    const double other_variance = other_mean * other_mean * other.relative_variance;
    variance = std::max(variance, other_variance + offset * offset);
    if (const auto& penalty = sampling_.penalty) {
      own.log_mean += penalty->log_mean;
      variance =
          std::max(std::exp(penalty->log_mean_square) * (other_variance + other_mean * other_mean) -
                       std::exp(2 * own.log_mean),
                   0.0) +
          1e-15;
    }
  }
  const double share =
      std::atan(spread_ / (spread_ * spread_ + double(rung) * rung - 0.25)) / std::numbers::pi;
  // The weights lie in [0, 1], so their shortfalls from one cannot be negative.
  const double shortfall = least_mean({sampling_.count, -std::expm1(own.log_mean), variance, least},
                                      -std::log(risk_ * share));
  return known_[rung] = std::log1p(-shortfall);
}

double Guarantee::operator()(double budget, double tilt) {
  // However the draws fall, an outcome of chance 1 / count may sit unseen at the limit.
  if (budget >= std::log1p(sampling_.count) + (sampling_.penalty ? kMostOctaves : 0) ||
      beyond_ == kInfinity)
    return limit_;
  const auto past_limit = [&](int rung) {
    if (std::abs(log2_centre_ + rung / kRungsPerOctave) > kMostOctaves) return kInfinity;
    return cumulant(log_mean_weight(rung), {budget, order_}) / tilt_of(rung);
  };
  // A limit far beyond the sample calls for a gentler tilt than the estimate's.
  const double reach = beyond_ + std::abs(law_.end(sign_) - law_.mean()) / law_.unit();
  if (!(reach > 0)) return limit_;
  const double steepest = order_ == 1 ? std::log(2 + sampling_.count) : 1;
  tilt = tilt > 0 ? std::min(tilt * law_.unit(), steepest / beyond_) : 0.25 / reach;
  if (tilt == kInfinity) tilt = 1 / reach;
  int rung = static_cast<int>(
      std::round(kRungsPerOctave *
                 (std::clamp(std::log2(tilt), 1 - kMostOctaves, kMostOctaves - 1) - log2_centre_)));

  // Where K is positive the ratio creeps toward zero as the tilt grows, and says nothing. The
  // search is then led down K itself, which is convex, to wherever it turns negative.
  const auto height = [&](int at) {
    const double value = past_limit(at);
    return value < 0 || value == kInfinity ? value : value * tilt_of(at);
  };
  double best = height(rung);
  for (int step : {-1, 1})
    for (double next; (next = height(rung + step)) < best; rung += step) best = next;
  return limit_ + sign_ * law_.unit() * std::min(best, 0.0);
}

}  // namespace infobound
