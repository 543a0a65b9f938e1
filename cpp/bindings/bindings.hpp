#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <span>

#include "lanes/check.hpp"

namespace infobound {

namespace py = pybind11;

using Array = py::array_t<double, py::array::c_style | py::array::forcecast>;
using WithoutGil = py::call_guard<py::gil_scoped_release>;

inline std::span<const double> view(const Array& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class Work>
auto without_gil(const Work& work) {
  const py::gil_scoped_release release;
  return work();
}

void bind_bounds(py::module_& module);
void bind_field(py::module_& module);
void bind_flow(py::module_& module);
void bind_sampling(py::module_& module);
void bind_tally(py::module_& module);

}  // namespace infobound
