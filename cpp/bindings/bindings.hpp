#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <span>

#include "lanes/memory.hpp"

namespace infobound {

namespace py = pybind11;

using Array = py::array_t<double, py::array::c_style | py::array::forcecast>;
using IdArray = py::array_t<Id, py::array::c_style | py::array::forcecast>;
using WithoutGil = py::call_guard<py::gil_scoped_release>;

template <class T, int kFlags>
std::span<const T> view(const py::array_t<T, kFlags>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

using Steps = std::vector<std::tuple<std::string, Index, Index, double>>;

template <class Record, class Tuple>
std::vector<Record> records_of(const std::vector<Tuple>& tuples) {
  std::vector<Record> records;
  for (const Tuple& each : tuples)
    records.push_back(std::apply([](auto... fields) { return Record{fields...}; }, each));
  return records;
}

template <class Work>
auto without_gil(const Work& work) {
  const py::gil_scoped_release release;
  return work();
}

// Gives Ctrl-C its chance, from work that has let go of the GIL.
inline void check_signals() {
  const py::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

void bind_bounds(py::module_& module);
void bind_field(py::module_& module);
void bind_fit(py::module_& module);
void bind_flow(py::module_& module);
void bind_paths(py::module_& module);
void bind_sampling(py::module_& module);
void bind_tally(py::module_& module);
void bind_text(py::module_& module);

}  // namespace infobound
