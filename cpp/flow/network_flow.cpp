#include "flow/network_flow.hpp"

namespace infobound {

NetworkFlow::NetworkFlow(std::shared_ptr<const Coarsen> coarsen,
                         std::shared_ptr<const NetworkSolver> solver, bool lean)
    : coarsen_(std::move(coarsen)),
      solver_(std::move(solver)),
      network_(*solver_->readout().network),
      probes_(length(solver_->readout().probes)),
      lean_(lean) {
  check(coarsen_->elements() == network_.elements, "the elements do not fit the network");
}

void NetworkFlow::solve(const Real* conductivity, const Real* values, Real* work) const {
  Real* const inputs = work + probes_;
  coarsen_->apply(conductivity, inputs);
  inputs[network_.elements] = 1.0;
  std::copy_n(values, given(), inputs + network_.elements + 1);
  const auto solve_in = [&](auto* start) {
    solver_->solve(start + probes_, start + probes_ + network_.inputs, start, start + outputs());
  };
  if (!lean_) return solve_in(work);

  double* const single = reinterpret_cast<double*>(work + outputs());
  for (int lane = 0; lane < kLanes; ++lane) {
    for (Index i = 0; i < network_.inputs; ++i) single[probes_ + i] = inputs[i][lane];
    solve_in(single);
    for (Index i = 0; i < outputs(); ++i) work[i].set(lane, single[i]);
  }
}

}  // namespace infobound
