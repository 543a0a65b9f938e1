#include "field/cholesky.hpp"

#include <algorithm>
#include <numeric>

#include "field/narrow.hpp"

namespace infobound {
namespace {

Eigen::MatrixXd fetch(const Blocks& blocks, Index top, Index bottom, Index left, Index right) {
  Eigen::MatrixXd block = blocks(top, bottom, left, right);
  check(block.rows() == bottom - top && block.cols() == right - left && block.allFinite(),
        "a block of the covariance matrix has the wrong shape or is not finite");
  return block;
}

struct PivotedFactor {
  std::vector<Eigen::MatrixXd> columns;
  std::vector<Index> pivots;
};

// Late pivots are tiny and often tied, so rounding decides them. Taking the first of near ties, in
// plain loops whose result does not depend on the vector width, makes every instruction set choose
// the same factor.
std::optional<PivotedFactor> pivoted_factor(const Blocks& blocks, Eigen::VectorXd diagonal,
                                            double tolerance, Index most_rank) {
  const Index size = diagonal.size();
  double* const residual = diagonal.data();
  PivotedFactor factor;
  for (;;) {
    const double greatest = diagonal.maxCoeff();
    if (!(greatest > tolerance)) return factor;
    const Index pivot =
        std::find_if(residual, residual + size, [&](double r) { return r >= 0.999 * greatest; }) -
        residual;
    if (length(factor.pivots) >= most_rank) return std::nullopt;
    Eigen::MatrixXd column = fetch(blocks, 0, size, pivot, pivot + 1);
    double* __restrict const entries = column.data();
    for (const Eigen::MatrixXd& earlier : factor.columns) {
      const double* const from = earlier.data();
      const double weight = from[pivot];
      for (Index row = 0; row < size; ++row) entries[row] -= weight * from[row];
    }
    const double scale = 1 / std::sqrt(residual[pivot]);
    for (Index row = 0; row < size; ++row) {
      entries[row] *= scale;
      residual[row] -= entries[row] * entries[row];
    }
    residual[pivot] = 0;
    factor.columns.push_back(std::move(column));
    factor.pivots.push_back(pivot);
  }
}

// The sum of the squares of the factor's inverse times some columns, where `entry(row, column)` is
// zero above the diagonal. It leaves out the diagonal unless `whole`.
template <class Entry>
double whitened_squares(const Triangle& factor, Index size, Index columns, const Entry& entry,
                        bool whole) {
  const Index width = round_up(size, kLanes);
  std::vector<Real> packs(divide_up(columns, kLanes) * width, 0.0);
  std::vector<Strip> strips;
  for (Index left = 0; left < columns; left += kLanes)
    strips.push_back({&packs[left / kLanes * width], left});
  const auto at = [&](Index row, Index column) -> double& {
    return reinterpret_cast<double*>(strips[column / kLanes].columns + row)[column % kLanes];
  };
  for (Index column = 0; column < columns; ++column)
    for (Index row = column; row < size; ++row) at(row, column) = entry(row, column);
  solve_strips(factor.strips(), strips);
  for (Index k = 0; !whole && k < columns; ++k) at(k, k) = 0;
  Real squares = 0.0;
  for (const Real& pack : packs) squares = fma(pack, pack, squares);
  return sum(squares);
}

}  // namespace

Triangle::Triangle(Index size, Index band) : band_(band), strips_(divide_up(size, kLanes)) {
  Index total = 0;
  for (Index s = 0; s < length(strips_); ++s) total += (s + 1) * kLanes - stored_from(s);
  packs_.resize(total);
  Real* next = packs_.data();
  for (Index s = 0; s < length(strips_); ++s)
    strips_[s] = {take(next, (s + 1) * kLanes - stored_from(s)) - stored_from(s),
                  stored_from(s + kStripGroup - 1)};
}

Index Triangle::stored_from(Index strip) const {
  return std::max<Index>(0, strip - (kStripGroup - 1) - divide_up(band_, kLanes)) * kLanes;
}

void Triangle::set(Index top, const Eigen::MatrixXd& block) {
  const Index bottom = top + block.rows(), left = bottom - block.cols();
  for (Index first = top; first < bottom; first += kLanes)
    for (Index column = stored_from(first / kLanes); column < first + kLanes; ++column) {
      Real& pack = strips_[first / kLanes].columns[column];
      const Index end = std::min({first + kLanes, bottom, column + band_ + 1});
      if (end == first + kLanes) {
        pack = Real::load(&block(first - top, column - left));
        continue;
      }
      pack = 0.0;
      for (Index row = std::max(first, column); row < end; ++row)
        pack.set(row - first, block(row - top, column - left));
      if (column >= bottom) pack.set(column - first, 1);
    }
}

bool Triangle::factor(Index top, Index bottom, double least_pivot) {
  eliminate_strips(strips().first(divide_up(bottom, kLanes)), round_up(bottom, kLanes),
                   top / kLanes);
  for (Index row = top; row < bottom; ++row)
    if (const double root = (*this)(row, row); !(root > 0 && root * root >= least_pivot))
      return false;
  return true;
}

std::unique_ptr<Sampler> banded_cholesky(const Blocks& blocks, Index size, Index band,
                                         double least_pivot) {
  constexpr Index kRows = 96;
  Triangle lower(size, band);
  for (Index top = 0; top < size; top += kRows) {
    const Index bottom = std::min(top + kRows, size);
    lower.set(top, fetch(blocks, top, bottom, std::max<Index>(0, top - band), bottom));
    if (!lower.factor(top, bottom, least_pivot)) return nullptr;
  }
  if (band < NarrowSampler::kMostWidth) return std::make_unique<NarrowSampler>(size, band, lower);
  const auto kept = [&](Index row) {
    return PanelMatrix::Columns{std::max<Index>(0, row - band), row + 1};
  };
  return std::make_unique<FactorSampler>(PanelMatrix(size, size, kept, lower), 0.0);
}

std::unique_ptr<FactorSampler> pivoted_cholesky(const Blocks& blocks, Eigen::VectorXd diagonal,
                                                double nugget, double tolerance, Index most_rank) {
  const Index size = diagonal.size();
  const auto factor = pivoted_factor(blocks, std::move(diagonal), tolerance, most_rank);
  if (!factor) return nullptr;
  const auto entry = [&](Index row, Index column) { return factor->columns[column](row); };
  return std::make_unique<FactorSampler>(PanelMatrix(size, length(factor->columns), entry),
                                         std::sqrt(nugget));
}

std::optional<double> relative_entropy(const Eigen::MatrixXd& other, const Eigen::MatrixXd& base,
                                       std::span<const double> shift, double worst) {
  const Index size = length(shift);
  const auto factored = [&](const Eigen::MatrixXd& matrix) -> std::optional<Triangle> {
    check(size > 0 && matrix.rows() == size && matrix.cols() == size,
          "the covariances do not match");
    Triangle factor(size, size);
    factor.set(0, matrix);
    if (!factor.factor(0, size, 0)) return std::nullopt;
    // A 1-norm is at most the root of the size times the trace.
    const double inverse_trace = whitened_squares(factor, size, size, std::equal_to(), true);
    if (!(double(size) * matrix.trace() * inverse_trace < worst)) return std::nullopt;
    return factor;
  };
  const auto above = factored(other), below = factored(base);
  if (!above || !below) return std::nullopt;
  double total =
      whitened_squares(*below, size, size, *above, false) +
      whitened_squares(*below, size, 1, [&](Index row, Index) { return shift[row]; }, true);
  for (Index k = 0; k < size; ++k) {
    const double ratio = (*above)(k, k) / (*below)(k, k), excess = ratio - 1;
    total += excess * excess + 2 * (excess - std::log(ratio));
  }
  if (!std::isfinite(total)) return std::nullopt;
  return std::max(0.5 * total, 0.0);
}

Whitener::Whitener(const Eigen::MatrixXd& covariance, double tolerance)
    : pivots_(covariance.rows()), forward_(length(pivots_), length(pivots_)), backward_(0, 0) {
  const Index size = covariance.rows();
  check(covariance.cols() == size, "the covariance must be square");
  std::iota(pivots_.begin(), pivots_.end(), 0);
  forward_.set(0, covariance);
  // Pivoting is far slower, and is needed only near a singular matrix.
  if (size == 0 ||
      forward_.factor(0, size, std::max(1e-4 * covariance.diagonal().maxCoeff(), tolerance))) {
    spread_ = Eigen::MatrixXd::NullaryExpr(size, size, [&](Index row, Index column) {
      return row < column ? 0 : forward_(row, column);
    });
  } else {
    const auto column_of = [&](Index, Index, Index column, Index) {
      return Eigen::MatrixXd(covariance.col(column));
    };
    const PivotedFactor found = *pivoted_factor(column_of, covariance.diagonal(), tolerance, size);
    pivots_ = found.pivots;
    spread_.resize(size, length(pivots_));
    for (Index k = 0; k < length(pivots_); ++k) spread_.col(k) = found.columns[k];
  }
  const Index rank = length(pivots_);
  Eigen::MatrixXd square = spread_(pivots_, Eigen::placeholders::all);
  square.diagonal() = square.diagonal().cwiseInverse();
  (forward_ = Triangle(rank, rank)).set(0, square);
  (backward_ = Triangle(rank, rank)).set(0, square.transpose().reverse());
}

void Whitener::solve(std::span<const Strip> group, bool and_back) const {
  solve_strips(forward_.strips(), group);
  if (!and_back) return;
  for (const Strip& strip : group) std::reverse(strip.columns, strip.columns + length(pivots_));
  solve_strips(backward_.strips(), group);
}

void Whitener::solve(Real* values, Real* work) const {
  const Index rank = length(pivots_);
  for (Index k = 0; k < round_up(rank, kLanes); ++k) work[k] = k < rank ? values[pivots_[k]] : 0.0;
  solve(std::array{Strip{work, 0}}, true);
  std::fill_n(values, size(), 0.0);
  for (Index k = 0; k < rank; ++k) values[pivots_[k]] = work[rank - 1 - k];
}

void Whitener::whiten(const double* with_field, Index count, bool and_back,
                      const std::function<void(Index, Index, const Real*)>& use) const {
  const Index rank = length(pivots_), width = round_up(rank, kLanes);
  std::vector<Real> packs(kStripGroup * width, 0.0);
  for (Index top = 0; top < count; top += kStripGroup * kLanes) {
    const auto values_from = [&](Index first) { return std::min<Index>(kLanes, count - first); };
    Strip strips[kStripGroup];
    Index used = 0;
    for (Index first = top; used < kStripGroup && first < count; first += kLanes, ++used) {
      strips[used] = {packs.data() + used * width, 0};
      for (Index k = 0; k < rank; ++k) {
        const double* const from = with_field + pivots_[k] * count + first;
        Real& pack = strips[used].columns[k];
        if (values_from(first) == kLanes)
          pack = Real::load(from);
        else
          for (Index lane = 0; lane < values_from(first); ++lane) pack.set(lane, from[lane]);
      }
    }
    solve(std::span(strips, used), and_back);
    for (Index s = 0; s < used; ++s)
      use(top + s * kLanes, values_from(top + s * kLanes), strips[s].columns);
  }
}

void Whitener::gain(const double* with_field, Index count, double* out) const {
  const Index rank = length(pivots_);
  whiten(with_field, count, true, [&](Index first, Index values, const Real* reversed) {
    for (Index lane = 0; lane < values; ++lane) {
      double* const row = out + (first + lane) * size();
      if (rank < size()) std::fill_n(row, size(), 0.0);
      for (Index k = 0; k < rank; ++k) row[pivots_[k]] = reversed[rank - 1 - k][lane];
    }
  });
}

void Whitener::explained(const double* with_field, Index count, double* out) const {
  whiten(with_field, count, false, [&](Index first, Index values, const Real* white) {
    Real squares = 0.0;
    for (Index k = 0; k < length(pivots_); ++k) squares = fma(white[k], white[k], squares);
    for (Index lane = 0; lane < values; ++lane) out[first + lane] = squares[lane];
  });
}

}  // namespace infobound
