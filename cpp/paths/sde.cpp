#include "paths/sde.hpp"

#include "lanes/math.hpp"

namespace infobound {

SdeModel::SdeModel(PathPlan plan, std::vector<Index> drift, std::vector<Entry> noise, Index columns,
                   std::vector<Index> gradients, Penalty penalty, double step, bool merged)
    : PathModel(plan, columns * (1 + merged), kOwnRows + 2 * length(plan.stops)),
      drift_(std::move(drift)),
      gradients_(std::move(gradients)),
      noise_(std::move(noise)),
      penalty_(std::move(penalty)),
      columns_(columns),
      step_(step),
      merged_(merged) {
  check(length(drift_) == plan_.dimension && step > 0 &&
            length(gradients_) == plan_.dimension * length(plan_.stops),
        "the parts of the SDE do not match");
  std::vector<Index> rows = gradients_;
  for (const auto& [row, column, scale, factor] : noise_) {
    check(0 <= row && row < plan_.dimension && 0 <= column && column < columns,
          "an entry of the noise lies outside it");
    rows.push_back(factor);
  }
  for (const auto& [above, below] : penalty_.ratios) check_rows({&above, 1}), rows.push_back(below);
  std::erase(rows, -1);
  check_rows(rows);
  check_rows(drift_);
}

// The first stop that each path has met, counted from 1, or else 0.
IB_INLINE Bundle SdeModel::stop_met(const Tile& tile, Index pack) const {
  Bundle met = 0.0;
  Real* const own = tile.own + pack;
  for (Index stop = 0; stop < length(plan_.stops); ++stop) {
    const Bundle gap = tile.bundle(plan_.stops[stop], pack);
    const Bundle product = Bundle::load(own + (kOwnRows + 2 * stop) * tile.packs) * gap;
    const Bundle variance = Bundle::load(own + (kOwnRows + 2 * stop + 1) * tile.packs);
    Bundle hit = if_less(0.0, gap, Bundle(0.0), 1.0);
    // One uniform decides all of a path's bridges: it crosses once their joint chance passes that.
    if (const Bundle near = -40.0 * variance; any_less(product, near)) {
      const Bundle chance = if_less(product, near, exp(min(0.0, product / variance)), 0.0);
      Bundle crossed = Bundle::load(own + kCrossed * tile.packs);
      (crossed = fma(1.0 - crossed, chance, crossed)).store(own + kCrossed * tile.packs);
      hit = if_less(Bundle::load(tile.uniform + pack), crossed, Bundle(1.0), hit);
    }
    met = if_less(0.0, met, met, hit * double(stop + 1));
  }
  return met;
}

IB_INLINE Bundle SdeModel::penalty_rate(const Tile& tile, Index pack) const {
  if (penalty_.ratios.empty()) return penalty_.scale;
  Bundle rate = 0.0;
  for (const auto& [above, below] : penalty_.ratios) {
    Bundle ratio = tile.bundle(above, pack);
    if (below >= 0) ratio = if_less(0.0, ratio * ratio, ratio / tile.bundle(below, pack), ratio);
    rate = penalty_.greatest ? max(rate, ratio * ratio) : fma(ratio, ratio, rate);
  }
  return rate * penalty_.scale;
}

IB_INLINE Bundle SdeModel::gap_variance(const Tile& tile, Index pack, Index stop) const {
  Bundle variance = 0.0, along = 0.0;
  Index current = 0;
  for (const auto& [row, column, scale, factor] : noise_) {
    const Index slope = gradients_[stop * plan_.dimension + row];
    if (slope < 0) continue;
    if (column != current) variance = fma(along, along, variance), along = 0.0, current = column;
    along = fma(tile.bundle(slope, pack), factor < 0 ? scale : scale * tile.bundle(factor, pack),
                along);
  }
  return fma(along, along, variance);
}

void SdeModel::step(Tile& shared, const Real* noise, Index stride) const {
  // A copy stays in registers.
  const Tile tile = shared;
  const Index packs = tile.packs, stops = length(plan_.stops);
  const double step = step_, half = merged_ ? 0.5 : 1, usual_root = std::sqrt(half * step);
  const auto is_idle = [&](Index pack) {
    return tile.going <= packs * kLanes / 2 && !any_less(0.0, Bundle::load(tile.live + pack));
  };
  // In a loop of their own, the bundles' long chains of arithmetic overlap.
  Real* const met = tile.own + kMet * packs;
  for (Index pack = 0; stops && pack < packs; pack += kBundle)
    if (!is_idle(pack)) stop_met(tile, pack).store(met + pack);

  for (Index pack = 0; pack < packs; pack += kBundle) {
    const auto load = [&](const Real* row) { return Bundle::load(row + pack); };
    if (is_idle(pack)) continue;
    const auto add = [&](Real* row, Bundle by, Bundle times) {
      fma(by, times, load(row)).store(row + pack);
    };
    const Bundle time = load(tile.time), horizon = load(tile.horizon), steps = load(tile.steps);
    const Bundle going = if_less(steps, plan_.max_steps, Bundle(kGoing), kUnfinished);
    const Bundle live = end_where(
        shared, pack, if_less(0.0, load(met), load(met), if_less(time, horizon, going, kHorizon)));

    const Bundle left = horizon - time, longest = step * (1 + 1e-9);
    Bundle dt = step * live, next = time + dt, root = usual_root * live;
    if (any_less(left, longest * live)) {
      dt = if_less(left, longest, left * live, dt), next = if_less(left, longest, horizon, next);
      root = sqrt(half * dt);
    }
    next.store(tile.time + pack), (steps + 1.0).store(tile.steps + pack);
    const Bundle running = tile.bundle(plan_.running, pack), penalty = penalty_rate(tile, pack);
    add(tile.total, running, dt);
    if (penalty_.scale != 0) add(tile.penalty, penalty, dt);
    if (stops) {
      dt.store(tile.own + kLastStep * packs + pack);
      running.store(tile.own + kLastRunning * packs + pack);
      penalty.store(tile.own + kLastPenalty * packs + pack);
    }
    for (Index stop = 0; stop < stops; ++stop) {
      Real* const last = tile.own + (kOwnRows + 2 * stop) * packs + pack;
      tile.bundle(plan_.stops[stop], pack).store(last);
      (gap_variance(tile, pack, stop) * (-0.5 * dt)).store(last + packs);
    }

    Real* state = tile.rows;
    for (Index row : drift_) add(take(state, packs), tile.bundle(row, pack), dt);
    Bundle increment = 0.0;
    Index current = -1;
    for (const auto& [row, column, scale, factor] : noise_) {
      if (column != current) {
        IB_UNROLL
        for (int k = 0; k < kBundle; ++k) {
          const Real* const normal = noise + (pack + k) * stride + column;
          increment.v[k] = (merged_ ? normal[0] + normal[columns_] : normal[0]).v[0];
        }
        increment *= root, current = column;
      }
      add(tile.rows + row * packs, factor < 0 ? scale : scale * tile.bundle(factor, pack),
          increment);
    }
  }
}

// On average a path crosses half-way through its last step. It ends on the barrier.
void SdeModel::settle(Tile& tile, Index pack, int lane, Index stop) const {
  if (tile.steps[pack][lane] == 0) return;
  const auto last = [&](Own row) { return tile.own[row * tile.packs + pack][lane]; };
  const auto take_back = [&](Real* row, double rate) {
    if (std::isfinite(rate)) row[pack].set(lane, row[pack][lane] - rate * last(kLastStep) / 2);
  };
  take_back(tile.time, 1), take_back(tile.total, last(kLastRunning));
  take_back(tile.penalty, last(kLastPenalty));

  const auto slope = [&](Index i) {
    const Index row = gradients_[stop * plan_.dimension + i];
    return row < 0 ? 0.0 : tile.at(row, pack)[lane];
  };
  double square = 0;
  for (Index i = 0; i < plan_.dimension; ++i) square += slope(i) * slope(i);
  const double distance = square > 0 ? tile.at(plan_.stops[stop], pack)[lane] / square : 0;
  for (Index i = 0; i < plan_.dimension; ++i)
    tile.at(i, pack).set(lane, tile.at(i, pack)[lane] - distance * slope(i));
}

}  // namespace infobound
