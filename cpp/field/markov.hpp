#pragma once

#include "field/sampler.hpp"
#include "sparse/rows.hpp"

namespace infobound {

// A Gaussian Markov random field: y solves L'y = z, for the sparse Cholesky factor L of the
// precision matrix.
class MarkovSampler final : public Sampler {
 public:
  // Refuses a factor of more than `most_entries` before computing it.
  MarkovSampler(const SparseRows& precision, double most_entries);

  Index size() const override { return length(node_at_); }
  Index dimension() const override { return round_up(size(), Noise::kStep); }
  Index workspace() const override { return 2 * dimension(); }
  void draw(Noise& noise, Real* work) const override;

 private:
  Ids node_at_;
  SparseRows later_;  // the rows of L' without their diagonal
  std::vector<double> reciprocals_;
};

}  // namespace infobound
