#pragma once

#include "field/sampler.hpp"
#include "lanes/panels.hpp"

namespace infobound {

// An explicit factor, which may be dense, banded or of low rank: y = factor z + white z'.
class FactorSampler final : public Sampler {
 public:
  FactorSampler(PanelMatrix factor, double white)
      : factor_(std::move(factor)),
        white_(white),
        lead_(white > 0 ? factor_.padded_rows() : factor_.lead()) {}

  Index size() const override { return factor_.rows(); }
  Index dimension() const override { return columns() + (white_ > 0 ? factor_.padded_rows() : 0); }
  Index workspace() const override { return std::max(factor_.padded_rows(), lead_ + columns()); }

  void draw(Noise& noise, Real* work) const override {
    static_assert(PanelMatrix::kPanel % Noise::kStep == 0);
    Real* const normals = work + lead_;
    noise.fill(normals, columns());
    if (white_ > 0) noise.fill(work, factor_.padded_rows());
    factor_.multiply(normals, white_, work);
  }

 private:
  Index columns() const { return round_up(factor_.columns(), Noise::kStep); }

  PanelMatrix factor_;
  double white_;
  Index lead_;  // of the normals, in the workspace
};

}  // namespace infobound
