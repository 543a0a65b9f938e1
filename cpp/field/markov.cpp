#include "field/markov.hpp"

#include "sparse/ordering.hpp"
#include "sparse/symbolic.hpp"

#include <Eigen/SparseCholesky>

namespace infobound {

MarkovSampler::MarkovSampler(const SparseRows& precision, double most_entries) {
  const Index size = precision.size();
  check(size > 0 && precision.has_shape(size, size), "the precision matrix must be square");
  node_at_ = minimum_degree_order(precision.columns);
  const FrontTree tree(precision.columns, node_at_);
  double entry_count = 0;
  for (Index f = 0; f < length(tree.fronts); ++f)
    entry_count +=
        tree.fronts[f].pivots * (0.5 * tree.fronts[f].pivots + double(tree.rest[f].size()));
  check(entry_count <= most_entries,
        "the precision matrix's factor would be too large; use fewer cells");

  Ids place(size);
  for (Id k = 0; k < size; ++k) place[node_at_[k]] = k;
  std::vector<Eigen::Triplet<double>> entries;
  for (Id row = 0; row < size; ++row)
    precision.each(row, [&](Id column, double value) {
      entries.emplace_back(place[row], place[column], value);
    });
  Eigen::SparseMatrix<double> matrix(size, size);
  matrix.setFromTriplets(entries.begin(), entries.end());
  const Eigen::SimplicialLLT<Eigen::SparseMatrix<double>, Eigen::Lower, Eigen::NaturalOrdering<int>>
      cholesky(matrix);
  constexpr const char* kSingular =
      "the precision matrix is not positive definite; add to its diagonal";
  check(cholesky.info() == Eigen::Success, kSingular);

  const Eigen::SparseMatrix<double>& factor = cholesky.matrixL().nestedExpression();
  for (Index column = 0; column < size; ++column) {
    Eigen::SparseMatrix<double>::InnerIterator entry(factor, column);
    check(entry.value() * entry.value() > 1e-11 * matrix.coeff(column, column), kSingular);
    reciprocals_.push_back(1 / entry.value());
    while (++entry) {
      later_.columns.items.push_back(node_at_[entry.row()]);
      later_.values.push_back(entry.value());
    }
    later_.columns.close();
  }
}

void MarkovSampler::draw(Noise& noise, Real* work) const {
  Real* const normals = work + dimension();
  noise.fill(normals, dimension());
  for (Index k = size() - 1; k >= 0; --k)
    work[node_at_[k]] = (normals[k] - later_.times(k, work)) * reciprocals_[k];
}

}  // namespace infobound
