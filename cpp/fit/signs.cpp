#include "fit/signs.hpp"

#include <algorithm>

#include "lanes/check.hpp"

namespace infobound {

Eigen::VectorXd draw_signs(const Eigen::MatrixXd& precision, Eigen::VectorXd values,
                           const Eigen::MatrixXd& uniforms) {
  const Index size = values.size(), sweeps = uniforms.cols();
  check(precision.rows() == size && precision.cols() == size && uniforms.rows() == size,
        "the precision does not match the values");
  Eigen::VectorXd pull = precision * values;
  for (Index sweep = 0; sweep < sweeps; ++sweep) {
    const double cooled = std::min(1.3 * double(sweep) / double(sweeps), 1.0);
    for (Index i = 0; i < size; ++i) {
      const double gain = 2 * values[i] * (pull[i] - precision(i, i) * values[i]);
      if (uniforms(i, sweep) * (1 + std::exp(-cooled * cooled * gain)) >= 1) continue;
      pull -= 2 * values[i] * precision.col(i);
      values[i] = -values[i];
    }
  }
  return values;
}

}  // namespace infobound
