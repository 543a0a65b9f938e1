#include "paths/path_model.hpp"

namespace infobound {
namespace {

// Rows that lay a power of two apart would crowd the same lines of the cache.
constexpr Index kWidePacks = 500;

// A larger tile shares the cost of each call among more paths, until it outgrows the cache.
Index tile_packs(const PathPlan& plan) {
  if (!plan.wide) return (plan.dimension < 16 ? 4 : 2) * kBundle;
  return std::clamp<Index>(round_up(2048 / plan.dimension, kBundle), 4 * kBundle, kWidePacks);
}

}  // namespace

PathModel::PathModel(PathPlan plan, Index noises, Index own_rows)
    : plan_(std::move(plan)),
      noises_(noises),
      own_rows_(own_rows),
      stretch_(Noise::kStep * (noises > 2 ? 2 : 4) * (noises == 1 && plan_.stops.empty() ? 2 : 1)),
      function_rows_(plan_.dimension + 1) {
  check(plan_.dimension > 0 && noises > 0, "a path needs a state and some noise");
  packs_ = tile_packs(plan_);
  if (plan_.wide) stretch_ = 2 * Noise::kStep;
  block_ = std::max(kWidePacks, (plan_.wide ? 1 << 17 : 1 << 14) / outputs());
  for (const auto& function : plan_.functions) {
    function_rows_ += function->rows();
    scratch_ = std::max(scratch_, function->scratch());
  }
  check_rows(plan_.stops);
  check_rows({&plan_.running, 1});
}

void PathModel::check_rows(std::span<const Index> rows) const {
  for (Index row : rows) check(0 <= row && row < function_rows_, "a path's role has no row");
}

Index PathModel::workspace() const {
  return block_ * outputs() +
         packs_ * (function_rows_ + kCommonRows + own_rows_ + scratch_ + stretch_ * noises_);
}

const Real* PathModel::run_block(const Stream& stream, std::uint64_t first, Index count,
                                 const double* given, Real* work) const {
  const Index packs = std::min(packs_, round_up(divide_up(count, kLanes), kBundle));
  std::vector<Index> paths(packs * kLanes);
  std::vector<RandomNoise> generators(packs, RandomNoise(stream, first));
  Tile tile{};
  tile.packs = packs, tile.paths = paths.data();
  tile.results = take(work, block_ * outputs());
  std::fill(work, tile.results + workspace(), 0.0);
  tile.rows = take(work, function_rows_ * packs);
  tile.time = tile.rows + plan_.dimension * packs;
  for (Real** row : {&tile.total, &tile.penalty, &tile.chord, &tile.horizon, &tile.steps,
                     &tile.live, &tile.uniform})
    *row = take(work, packs);
  tile.own = take(work, own_rows_ * packs);
  const Index stride = stretch_ * noises_;
  Real* const noise = take(work, stride * packs);

  bool is_first = true;
  for (Index next = 0; next < count || tile.going;) {
    for (Index pack = 0; pack < packs; ++pack) {
      for (int lane = 0; lane < kLanes && next < count; ++lane) {
        if (tile.live[pack][lane] != 0) continue;
        tile.uniform[pack].set(lane, generators[pack].restart(lane, first + next));
        start(tile, pack * kLanes + lane, given + next * this->given());
        paths[pack * kLanes + lane] = next++;
      }
      if (any_less(0.0, tile.live[pack])) draw(generators[pack], noise + pack * stride, stride);
    }
    for (Index k = 0; k < stretch_ && tile.going; ++k, is_first = false) {
      Real* rows = tile.time + packs;
      for (const auto& function : plan_.functions)
        function->evaluate(tile.rows, tile.live, packs, is_first,
                           take(rows, function->rows() * packs), work);
      step(tile, noise + k * noises_, stride);
    }
    for (Index pack = 0; pack < packs; ++pack)
      if (const Real bad = if_less(health(tile, pack), 1.0, Real(0.0), tile.live[pack]);
          any_less(0.0, bad))
        end(tile, pack, if_less(0.0, bad, Real(kNotFinite), kGoing));
  }
  return tile.results;
}

void PathModel::start(Tile& tile, Index slot, const double* given) const {
  const Index pack = slot / kLanes, lane = slot % kLanes;
  for (Index i = 0; i < plan_.dimension; ++i) tile.at(i, pack).set(lane, given[i]);
  for (Real* row : {tile.time, tile.total, tile.penalty, tile.chord, tile.steps})
    row[pack].set(lane, 0);
  for (Index i = 0; i < own_rows_; ++i) tile.own[i * tile.packs + pack].set(lane, 0);
  tile.horizon[pack].set(lane, given[plan_.dimension]);
  tile.live[pack].set(lane, 1);
  ++tile.going;
}

// Zero, or NaN where the state or the total is not finite.
Real PathModel::health(const Tile& tile, Index pack) const {
  Real found = tile.total[pack] * 0.0;
  for (Index i = 0; i <= plan_.dimension; ++i) found = fma(tile.at(i, pack), 0.0, found);
  return found;
}

void PathModel::end(Tile& tile, Index pack, Real outcome) const {
  outcome =
      if_less(health(tile, pack), 1.0, outcome, if_less(kGoing, outcome, Real(kNotFinite), kGoing));
  for (int lane = 0; lane < kLanes; ++lane) {
    if (outcome[lane] == kGoing || tile.live[pack][lane] == 0) continue;
    if (outcome[lane] > 0) settle(tile, pack, lane, Index(outcome[lane]) - 1);
    const Index path = tile.paths[pack * kLanes + lane];
    Real* out = tile.results + path / kLanes * outputs();
    for (Index i = 0; i <= plan_.dimension; ++i) out++->set(path % kLanes, tile.at(i, pack)[lane]);
    for (const Real& sum : {tile.total[pack], tile.penalty[pack], tile.chord[pack], outcome})
      out++->set(path % kLanes, sum[lane]);
    tile.live[pack].set(lane, 0);
    --tile.going;
  }
}

}  // namespace infobound
