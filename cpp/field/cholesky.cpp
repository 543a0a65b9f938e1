#include "field/cholesky.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <optional>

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

}  // namespace

// Works down strips of rows, each holding the columns from the band's edge to the diagonal.
std::unique_ptr<FactorSampler> banded_cholesky(const Blocks& blocks, Index size, Index band,
                                               double least_pivot) {
  const Index tile = band <= 128 ? 32 : 128;
  const auto left_edge = [&](Index top) { return std::max<Index>(0, top - round_up(band, tile)); };
  std::vector<Eigen::MatrixXd> strips;
  for (Index top = 0; top < size; top += tile) {
    const Index left = left_edge(top), rows = std::min(tile, size - top);
    Eigen::MatrixXd strip = fetch(blocks, top, top + rows, left, top + rows);
    for (Index column = 0; column < strip.cols(); ++column)
      for (Index row = left + column + band + 1 - top; row < rows; ++row)
        if (row >= 0) strip(row, column) = 0;

    for (Index start = left; start < top; start += tile) {
      const Eigen::MatrixXd& above = strips[start / tile];
      auto block = strip.middleCols(start - left, tile);
      block.noalias() -= strip.leftCols(start - left) *
                         above.middleCols(left - left_edge(start), start - left).transpose();
      above.rightCols(tile)
          .triangularView<Eigen::Lower>()
          .transpose()
          .solveInPlace<Eigen::OnTheRight>(block);
    }
    Eigen::MatrixXd corner = strip.rightCols(rows);
    corner.noalias() -= strip.leftCols(top - left) * strip.leftCols(top - left).transpose();
    const Eigen::LLT<Eigen::MatrixXd> factor(corner);
    if (factor.info() != Eigen::Success ||
        !(factor.matrixLLT().diagonal().array().square() >= least_pivot).all())
      return nullptr;
    strip.rightCols(rows) = factor.matrixL();
    strips.push_back(std::move(strip));
  }
  const auto kept = [&](Index row) {
    return PanelMatrix::Columns{std::max<Index>(0, row - band), row + 1};
  };
  const auto entry = [&](Index row, Index column) {
    return strips[row / tile](row % tile, column - left_edge(row / tile * tile));
  };
  return std::make_unique<FactorSampler>(PanelMatrix(size, size, kept, entry), 0.0);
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

Whitening whiten(const Eigen::MatrixXd& covariance, const Eigen::MatrixXd& with_field,
                 double tolerance) {
  const Index size = covariance.rows();
  check(covariance.cols() == size && with_field.rows() == size, "the covariances do not match");
  // Pivoting is far slower, and is needed only near a singular matrix.
  const Eigen::LLT<Eigen::MatrixXd> plain(covariance);
  if (size > 0 && plain.info() == Eigen::Success &&
      plain.matrixLLT().diagonal().array().square().minCoeff() >
          std::max(1e-4 * covariance.diagonal().maxCoeff(), tolerance))
    return {plain.matrixL(), plain.solve(with_field).transpose()};
  const auto column_of = [&](Index, Index, Index column, Index) {
    return Eigen::MatrixXd(covariance.col(column));
  };
  const auto [columns, pivots] = *pivoted_factor(column_of, covariance.diagonal(), tolerance, size);
  Whitening result{Eigen::MatrixXd(size, length(pivots)),
                   Eigen::MatrixXd::Zero(with_field.cols(), size)};
  for (Index k = 0; k < length(pivots); ++k) result.spread.col(k) = columns[k];
  const Eigen::MatrixXd square = result.spread(pivots, Eigen::placeholders::all);
  Eigen::MatrixXd weights = with_field(pivots, Eigen::placeholders::all);
  square.triangularView<Eigen::Lower>().solveInPlace(weights);
  square.triangularView<Eigen::Lower>().transpose().solveInPlace(weights);
  result.gain(Eigen::placeholders::all, pivots) = weights.transpose();
  return result;
}

}  // namespace infobound
