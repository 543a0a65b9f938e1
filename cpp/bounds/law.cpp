#include "bounds/law.hpp"

#include <algorithm>

#include "lanes/math.hpp"

namespace infobound {
namespace {

struct Sums {
  double first, second;
};

// The weighted sums of f(distance) and its square.
template <class Function>
IB_INLINE Sums sums_of(const std::vector<double>& distances, const std::vector<double>& weights,
                       const Function& function) {
  Bundle first = 0.0, second = 0.0;
  for (Index i = 0; i < length(weights); i += Bundle::kSize) {
    const Bundle value = function(Bundle::load(&distances[i]));
    const Bundle weighted = value * Bundle::load(&weights[i]);
    first += weighted;
    second = fma(weighted, value, second);
  }
  return {sum(first), sum(second)};
}

}  // namespace

Law::Law(double low, double high) : low_(low), high_(high) {
  check(low <= high && high - low < 0x1p1023,
        "the values span more than double precision can hold; rescale them");
  unit_ = high > low ? std::ldexp(1.0, std::max(std::ilogb(high - low) + 1, -1000)) : 1;
}

void Law::resize(Index size) {
  for (auto* column : {&weights_, &edge_weights_, &sides_[0].distances, &sides_[1].distances})
    column->resize(size);
}

// Neighbouring clusters share a limit, and then share its atom.
IB_INLINE void Law::add_atom(double above_low, double below_high, double weight,
                             double edge_weight) {
  if (weight == 0 && edge_weight == 0) return;
  Index at = atoms_ - 1;
  if (at < 0 || above_low != sides_[0].distances[at] || below_high != sides_[1].distances[at]) {
    if (atoms_ == length(weights_)) resize(2 * atoms_ + 256);
    at = atoms_++;
    sides_[0].distances[at] = above_low;
    sides_[1].distances[at] = below_high;
  }
  weights_[at] += weight;
  edge_weights_[at] += edge_weight;
}

// The Gauss-Lobatto rule: the two limits and one point between, matching three moments. It
// overstates the mean of any function with a positive fourth derivative, such as e^{cx} for either
// sign of c, and by a share of only (c * width)^4 / 2880.
template <class Place>
void Law::add_atoms(const Cluster& cluster, const Place& place) {
  const auto put = [&](double fraction, double share, double edge_share) {
    const auto [above_low, below_high] = place(fraction);
    add_atom(above_low, below_high, cluster.weight * share, cluster.weight * edge_share);
  };
  const auto [first, second, third] = cluster.moments;
  const double inside = first - second, node = (second - third) / inside;
  const bool interior = inside > 0 && node > 0 && node < 1;
  const double middle =
      interior ? std::min({inside, first * (1 - node), (1 - first) * node}) / (node * (1 - node))
               : 0;
  const double top = interior ? std::max(first - middle * node, 0.0) : first;
  put(0, std::max(1 - middle - top, 0.0), 1 - first);
  if (interior) put(node, middle, 0);
  put(1, top, first);
}

void Law::add(double value, double weight) {
  add_atom((value - low_) / unit_, (high_ - value) / unit_, weight, weight);
}

void Law::add(const Cluster& cluster) {
  const double width = cluster.high - cluster.low;
  add_atoms(cluster, [&](double fraction) {
    return std::pair((cluster.low - low_ + fraction * width) / unit_,
                     (high_ - cluster.high + (1 - fraction) * width) / unit_);
  });
}

void Law::add_near(int sign, const Cluster& cluster) {
  const double range = (high_ - low_) / unit_;
  add_atoms(cluster, [&](double fraction) {
    const double near = cluster.low + fraction * (cluster.high - cluster.low);
    return sign > 0 ? std::pair(range - near, near) : std::pair(near, range - near);
  });
}

void Law::finish() {
  resize(round_up(atoms_, Bundle::kSize));
  total_ = sums_of(weights_, weights_, [](Bundle) { return Bundle(1.0); }).first;
  check(total_ > 0 && std::isfinite(total_), "the weights must have a positive, finite sum");
  for (Side& each : sides_) {
    each.mean = sums_of(each.distances, weights_, [](Bundle d) { return d; }).first / total_;
    each.share = sums_of(each.distances, weights_,
                         [](Bundle d) { return if_less(0.0, d, Bundle(0.0), 1.0); })
                     .first /
                 total_;
  }
  const Side& nearer = sides_[sides_[1].mean < sides_[0].mean];
  deviation_ = std::sqrt(
      sums_of(nearer.distances, weights_, [&](Bundle d) { return d - nearer.mean; }).second /
      total_);
}

double Law::mean() const {
  const int sign = sides_[1].mean < sides_[0].mean ? 1 : -1;
  return end(sign) - sign * unit_ * side(sign).mean;
}

Law::Weights Law::weights(int sign, double tilt, double order, double beyond, bool outward) const {
  const Side& own = side(sign);
  // `sums` are of w / e^{log_scale} - offset. Near w = 1 an offset of one avoids cancellation.
  const auto result = [&](Sums sums, double log_scale, bool offset) -> Weights {
    const double mean = sums.first / total_, scaled = offset + mean;
    return {
        log_scale + (offset ? std::log1p(mean) : std::log(mean)),
        std::max(sums.second / total_ / scaled / scaled - (mean / scaled) * (mean / scaled), 0.0)};
  };
  if (order == 1) {
    if (tilt * own.mean < 1)
      return result(
          sums_of(own.distances, weights_, [&](Bundle d) { return expm1((own.mean - d) * tilt); }),
          -tilt * (own.mean + beyond), true);
    return result(sums_of(own.distances, weights_, [&](Bundle d) { return exp(d * -tilt); }),
                  -tilt * beyond, false);
  }
  // This weight is convex but not smooth, so only spreading clusters to their limits is outward.
  const std::vector<double>& shares = outward ? edge_weights_ : weights_;
  if (tilt * beyond >= 1) return {-kInfinity, 0};
  const double power = order / (order - 1), slope = tilt / (1 - tilt * beyond);
  const double log_scale = power * std::log1p(-tilt * beyond);
  const bool offset = power * slope * own.mean < 0.5;
  return result(sums_of(own.distances, shares,
                        [&](Bundle d) {
                          const Bundle fall = d * slope, base = max(1.0 - fall, 1e-300);
                          // The second term restores what rounding took from a base near one.
                          const Bundle log = fma(minus_twice_log(base), -0.5,
                                                 if_less(fall, 0.5, (1.0 - base) - fall, 0.0));
                          return offset ? expm1(log * power) : exp(log * power);
                        }),
                log_scale, offset);
}

Optimum Law::worst_mean(int sign, Budget budget) const {
  if (budget.size == 0) return {mean(), 0};
  const Side& own = side(sign);
  if (budget.size >= -std::log(own.share)) return {end(sign), kInfinity};
  const double guess = std::min(std::sqrt(2 * budget.size) / deviation_, 1e250);
  const Optimum best = least_ratio(
      [&](double tilt) { return cumulant(weights(sign, tilt, budget.order).log_mean, budget); },
      budget.order == 1 ? guess : 1 / (own.mean + 2 / guess), 0, 1e250);
  const double value = end(sign) + sign * unit_ * std::min(best.value, 0.0);
  return {sign > 0 ? std::max(value, mean()) : std::min(value, mean()), best.tilt / unit_};
}

// For order 1 this is the Gibbs variational formula. Otherwise it is Hoelder's inequality for the
// part of the goal within 1 / c of the end, which is also sharp.
double cumulant(double log_mean_weight, Budget budget) {
  const double spent = log_mean_weight + budget.size;
  return budget.order == 1 ? spent : std::expm1(spent * (1 - 1 / budget.order));
}

}  // namespace infobound
