#pragma once

#include "flow/coarsen.hpp"
#include "flow/flow.hpp"
#include "flow/network_solver.hpp"

namespace infobound {

// A network as a flow problem. Its solution is the probes, then the network's inputs, and then the
// heads, which are all there only if the solver was asked for them.
class NetworkFlow final : public Flow {
 public:
  // If `lean`, lanes are solved one after another, in the memory of one.
  NetworkFlow(std::shared_ptr<const Coarsen> coarsen, std::shared_ptr<const NetworkSolver> solver,
              bool lean);

  Index cells() const override { return coarsen_->cells; }
  Index given() const override { return network_.inputs - network_.elements - 1; }
  Index outputs() const override { return probes_ + network_.inputs + solver_->head_count(); }
  Index workspace() const override {
    return outputs() +
           (lean_ ? divide_up(outputs() + solver_->workspace(), kLanes) : solver_->workspace());
  }
  void solve(const Real* conductivity, const Real* given, Real* work) const override;

 private:
  std::shared_ptr<const Coarsen> coarsen_;
  std::shared_ptr<const NetworkSolver> solver_;
  const Network& network_;
  Index probes_;
  bool lean_;
};

}  // namespace infobound
