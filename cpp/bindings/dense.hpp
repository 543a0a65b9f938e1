#pragma once

#include <Eigen/Core>

#include "bindings/bindings.hpp"

namespace infobound {

inline Eigen::MatrixXd matrix_of(const Array& array) {
  check(array.ndim() == 2, "a matrix needs two axes");
  return Eigen::Map<const Eigen::MatrixXd>(array.data(), array.shape(1), array.shape(0))
      .transpose();
}

inline Eigen::VectorXd vector_of(const Array& array) {
  return Eigen::Map<const Eigen::VectorXd>(array.data(), array.size());
}

inline std::vector<double> copy_of(const Array& array) {
  return {array.data(), array.data() + array.size()};
}

inline Array array_of(const Eigen::MatrixXd& matrix) {
  Array array({matrix.rows(), matrix.cols()});
  Eigen::Map<Eigen::MatrixXd>(array.mutable_data(), matrix.cols(), matrix.rows()) =
      matrix.transpose();
  return array;
}

}  // namespace infobound
