#pragma once

#include <Eigen/Core>

namespace infobound {

// Draws the signs of a centred Gaussian vector of this precision, given its sizes, by Gibbs sweeps
// that cool to the true law. Each column of `uniforms` drives one sweep. Returns the vector.
Eigen::VectorXd draw_signs(const Eigen::MatrixXd& precision, Eigen::VectorXd sizes,
                           const Eigen::MatrixXd& uniforms);

}  // namespace infobound
